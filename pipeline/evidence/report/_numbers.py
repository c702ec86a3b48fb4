"""Numbers rounded for reading. The CSV files keep every digit."""

import math
from collections.abc import Iterable, Mapping

_MOST_DIGITS = 12


def format_number(value: float, digits: int = 4) -> str:
    """Such as `0.25`, `12,000` or `1.5e-7`."""
    rounded = float(f"{value:.{digits}g}") + 0.0
    if 1000 <= abs(rounded) < 1e7 and rounded.is_integer():
        return f"{value:,.0f}"
    if rounded and abs(rounded) < 1e-3:
        mantissa, power = f"{value:.{digits - 1}e}".split("e")
        return f"{mantissa.rstrip('0').rstrip('.')}e{int(power)}"
    mantissa, _, power = f"{value + 0.0:.{digits}g}".partition("e")
    return f"{mantissa}e{int(power)}" if power else mantissa


def digits_to_tell_apart(values: Iterable[float], fewest: int = 4) -> int:
    """The fewest significant digits that keep different values looking different."""
    distinct = {value for value in values if math.isfinite(value)}
    choices = range(fewest, _MOST_DIGITS + 1)
    return max(choices, key=lambda digits: len({f"{value:.{digits}g}" for value in distinct}))


def lowest_as_shown(values: Mapping[str, float]) -> set[str]:
    """The keys of the lowest value, as far as digits can show it; none if all look the same."""
    shown = {key: float(f"{value:.{_MOST_DIGITS}g}") for key, value in values.items()}
    distinct = sorted(set(shown.values()))
    return {key for key, value in shown.items() if len(distinct) > 1 and value == distinct[0]}
