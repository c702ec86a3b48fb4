"""The bounds of a problem, as a study writes them."""

import math
from collections.abc import Sequence
from typing import Annotated

import msgspec

MAX_DIMENSION = 100_000
_MAX_MAGNITUDE = 1e150
"""Optimizers add and square coordinates, which must not overflow."""

Dimension = Annotated[int, msgspec.Meta(ge=1, le=MAX_DIMENSION)]
Coordinates = float | list[float]
"""A number for each coordinate, or one for all."""
Box = tuple[list[float], list[float]]


def per_coordinate(values: Coordinates, dimension: int) -> list[float]:
    """A list either way."""
    return values if isinstance(values, list) else [values] * dimension


def check_box(
    dimension: int,
    lower: Coordinates,
    upper: Coordinates,
    start: Coordinates | None = None,
    integers: Sequence[int] = (),
) -> None:
    """Raise `ValueError`, naming the coordinate, unless these describe a box to search."""
    if not 1 <= dimension <= MAX_DIMENSION:
        raise ValueError(f"a problem has 1 to {MAX_DIMENSION:,} coordinates, not {dimension:,}")
    for name, values in {"lower": lower, "upper": upper, "start": start}.items():
        if isinstance(values, list) and len(values) != dimension:
            raise ValueError(f"'{name}' has {len(values)} numbers for {dimension} coordinates")
    for index in integers:
        if not 0 <= index < dimension:
            raise ValueError(f"'integers' lists {index}; coordinates are 0 to {dimension - 1}")

    lows, highs = per_coordinate(lower, dimension), per_coordinate(upper, dimension)
    starts = None if start is None else per_coordinate(start, dimension)
    whole = set(integers)
    for index, (low, high) in enumerate(zip(lows, highs, strict=True)):
        if fault := _fault(low, high, starts[index] if starts else None, index in whole):
            raise ValueError(f"coordinate {index} (lower {low}, upper {high}): {fault}")


def _fault(low: float, high: float, start: float | None, integer: bool) -> str | None:
    if not (abs(low) <= _MAX_MAGNITUDE and abs(high) <= _MAX_MAGNITUDE):
        return f"bounds must be finite, and at most {_MAX_MAGNITUDE} in size"
    if low > high:
        return "the bounds are reversed; lower must be below upper"
    if low == high:
        return "lower must be below upper; make a fixed value a constant in the function"
    if integer and math.ceil(low) > high:
        return "no integer lies between the bounds"
    if start is not None and not low <= start <= high:
        return f"the start {start} is outside the bounds"
    if start is not None and integer and start != round(start):
        return f"the start {start} is not an integer"
    return None
