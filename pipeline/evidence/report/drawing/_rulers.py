"""Axis ranges and their ticks.

Logarithms are taken here and drawn on linear axes: Matplotlib's own log axes are four times slower.
"""

import math
from typing import NamedTuple

import numpy as np
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator

from evostudy.pipeline.evidence.report._numbers import digits_to_tell_apart, format_number
from evostudy.pipeline.evidence.statistics import Floats

_LARGEST = 1e300
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


class Ruler(NamedTuple):
    """A range of places, which on a log ruler are powers of ten."""

    low: float
    high: float
    log: bool = False

    def place(self, values: Floats | float) -> Floats:
        """Values far out of range, infinite ones too, are kept just out of sight."""
        places = np.clip(values, 1 / _LARGEST if self.log else -_LARGEST, _LARGEST)
        span = self.high - self.low
        places = np.log10(places) if self.log else places
        return np.asarray(np.clip(places, self.low - span, self.high + span))

    def ticks(self) -> tuple[list[float], list[str]]:
        bins, steps = (7, [1, 2, 4, 10]) if self.log else (6, [1, 2, 5, 10])
        locator = MaxNLocator(bins, steps=steps, integer=self.log, min_n_ticks=1)
        ticks = locator.tick_values(self.low, self.high)
        places = [float(tick) + 0.0 for tick in ticks if self.low <= tick <= self.high]
        if self.log:
            return places, [f"10{str(round(power)).translate(_SUPERSCRIPTS)}" for power in places]
        digits = digits_to_tell_apart(places) + 1
        return places, [format_number(place, digits) for place in places]

    def mark(self, axis: Axis, label: str) -> None:
        axis.set_view_interval(self.low, self.high, ignore=True)
        axis.axes.set(**{f"autoscale{axis.axis_name}_on": False})  # type: ignore[attr-defined]
        axis.set_ticks(*self.ticks())
        axis.set_label_text(label)


def linear_ruler(values: Floats, margin: float = 0.06) -> Ruler:
    """Covers the finite values."""
    finite = np.clip(values[np.isfinite(values)], -_LARGEST, _LARGEST)
    low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 1.0)
    size = max(abs(low), abs(high))
    spread = high - low > max(1e-12 * size, 1e-200)
    pad = (high - low) * margin if spread else max(size / 20, 1e-200) if size else 1.0
    return Ruler(low - pad, high + pad)


def value_ruler(values: Floats) -> Ruler:
    """Logarithmic if the values are positive and span over three decades.

    The bottom lies a decade below the least value, which is only the best seen and no optimum.
    """
    finite = np.minimum(values[np.isfinite(values)], _LARGEST)
    if len(finite) and 1 / _LARGEST < finite.min() < finite.max() / 1000:
        return Ruler(math.log10(finite.min()) - 1, math.log10(finite.max()) + 0.2, log=True)
    return linear_ruler(values)
