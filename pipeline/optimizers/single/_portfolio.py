"""`auto`: four searches that take turns, for people who do not want to choose."""

import math
from collections.abc import Iterator

import numpy as np

from evostudy.native.compiling import Floats
from evostudy.native.costs import INVALID
from evostudy.native.optimizers.de import evolve
from evostudy.pipeline.optimizers.search import Search
from evostudy.pipeline.optimizers.single._cmaes import usual_population
from evostudy.pipeline.optimizers.single._descent import descend_from

_LEADERS_BONUS = 2.0
_REAL_GAIN = 1e-9
"""A smaller relative gain only repeats the best point, and does not take the lead."""


class Portfolio:
    """One plain CMA-ES descent, then turns that share the budget by weight.

    Each search is a generator that yields its best cost at the end of a turn. The one that last
    improved on the best point counts double. Costs are all that any of them sees.
    """

    def __init__(self, search: Search) -> None:
        self._search = search
        self._usual = usual_population(search.dimension)
        self._rng = np.random.default_rng(search.next_seed())
        lower, upper = search.starting_box()
        self._width = upper - lower

    def run(self) -> None:
        """Search until the budget is spent."""
        search = self._search
        searches = [self._scattered(), self._crowded(), self._coordinatewise(), self._nearby()]
        weights, spent, leader = np.array([1.0, 1.5, 1.0, 0.7]), np.zeros(4), 0
        self._descend(search.starting_points(1)[0], 0.2, self._usual)
        spent[0] = search.evaluations
        while search.remaining:
            owed = weights * np.where(np.arange(len(weights)) == leader, _LEADERS_BONUS, 1.0)
            turn = int(np.argmin(spent / owed))
            evaluations, best = search.evaluations, search.tally["best"]
            if next(searches[turn]) < best - _REAL_GAIN * abs(best):
                leader = turn
            spent[turn] += search.evaluations - evaluations

    def _scattered(self) -> Iterator[float]:
        """Short descents from random points, for basins that share no structure."""
        while True:
            start = self._search.starting_points(1)[0]
            yield self._descend(start, 0.2 * 30 ** -self._rng.random(), self._usual)

    def _crowded(self) -> Iterator[float]:
        """Ever larger populations around the best point, for a trend under many local minima."""
        generations_needed = 40 * math.sqrt(self._search.dimension)
        size = 8 * self._usual
        while True:
            affordable = max(self._usual, self._search.remaining / generations_needed)
            yield self._descend(self._best_so_far(), 0.1, min(size, affordable))
            size = min(2 * size, 512 * self._usual)

    def _coordinatewise(self) -> Iterator[float]:
        """Differential evolution that changes few coordinates, for variables that act alone."""
        search = self._search
        given = search.meter, search.stream, search.lower, search.upper
        crossover, generations = min(0.1, 1 / search.dimension), 10 * search.dimension
        members = search.starting_points(20)
        while True:
            yield evolve(*given, members, (0.4, 0.6), crossover, 0.0, generations)[1]
            if (np.ptp(members, axis=0) < 1e-7 * self._width).all():
                members = search.starting_points(len(members))

    def _nearby(self) -> Iterator[float]:
        """Descents from the best point at many scales, for ruggedness within its basin."""
        while True:
            sigma, size = 0.1 * 30 ** -self._rng.random(), self._usual * 8 ** self._rng.random()
            yield self._descend(self._best_so_far(), sigma, size)

    def _best_so_far(self) -> Floats:
        search = self._search
        return search.best_point if search.tally["best"] < INVALID else search.starting_points(1)[0]

    def _descend(self, start: Floats, sigma: float, size: float) -> float:
        return descend_from(self._search, start, sigma * self._width, int(size))[1]
