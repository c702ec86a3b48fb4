"""Which function fills which columns of a row."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from evostudy.native.compiling import Floats, routine
from evostudy.pipeline.problems.numeric.loaded import as_numbers


class Part(NamedTuple):
    """One of the user's functions and the columns that its result goes to."""

    name: str
    function: Any
    columns: tuple[int, ...]
    pooled: bool = False
    """Whether it returns any number of constraints, which share one column."""


def join_parts(parts: Sequence[Part], width: int) -> Callable[[Floats], Any]:
    """A Python function from a point to its row. Columns that no part fills are zero."""
    if width == 1:
        name, function = parts[0].name, parts[0].function
        # A function may return the same array each time, so only a float can wait for its batch.
        return lambda x: y if isinstance(y := function(x), float) else as_numbers(y, 1, name)[0]

    def evaluate(x: Floats) -> Floats:
        row = np.zeros(width)
        for name, function, columns, pooled in parts:
            numbers = as_numbers(function(x.copy()), None if pooled else len(columns), name)
            row[list(columns)] = pool(numbers) if pooled else numbers
        return row

    return evaluate


@routine
def pool(constraints: Sequence[float]) -> float:
    """The total violation or, if there is none, the constraint that is nearest to zero."""
    excess, nearest = 0.0, -math.inf
    for value in constraints:
        if not value <= 0.0:
            excess += value
        elif value > nearest:
            nearest = value
    return nearest if excess == 0.0 and nearest > -math.inf else excess
