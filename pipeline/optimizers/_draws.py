"""Numbers the draws of a problem whose search data is redrawn as the search goes on."""

from collections.abc import Callable

import numpy as np

from evostudy.native.compiling import Floats
from evostudy.native.draws import split_mix

_FIRST_DRAWS = 2**52
"""Draws travel as floats, which are exact up to twice this."""


class Draws:
    """The current draw of one search, and the draws on which its kept points were scored."""

    def __init__(self, seed: int, every: int, kept: Callable[[], Floats]) -> None:
        """`kept()` gives the rows of cost and point that the search may yet report."""
        self._current = split_mix(~seed % 2**64) % _FIRST_DRAWS
        self._every, self._kept = every, kept
        self._drawn_at = 0
        self._origins: dict[bytes, int] = {}

    def attach(self, points: Floats, evaluations: int) -> Floats:
        """The points with their draw as one more column.

        `evaluations` were made before their batch, so a population is never split between draws.
        """
        if evaluations - self._drawn_at >= self._every:
            self._origins = self.origins()
            self._current, self._drawn_at = self._current + 1, evaluations
        return np.column_stack([points, np.full(len(points), float(self._current))])

    def origins(self) -> dict[bytes, int]:
        """The draw of each kept row, by its bytes."""
        rows = (row.tobytes() for row in self._kept())
        return {row: self._origins.get(row, self._current) for row in rows}
