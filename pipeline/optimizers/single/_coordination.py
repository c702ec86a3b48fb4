"""Coordinated retry: many short searches, half of them between the results of earlier ones.

The idea is that of Wolz's fcmaes. It suits problems with very many narrow basins, such as
interplanetary trajectories.
"""

import numpy as np

from evostudy.native.compiling import Floats
from evostudy.native.optimizers.de import evolve
from evostudy.native.optimizers.sampling import uniform_points
from evostudy.pipeline.optimizers.search import Search
from evostudy.pipeline.optimizers.single._cmaes import usual_population
from evostudy.pipeline.optimizers.single._descent import descend_from

_DE_POPULATION = 31
_GROWTH_PER_ATTEMPT = 0.003
_MAX_GROWTH = 50
_SAME_BASIN = 0.15
"""The root mean square distance, in widths of the box, below which only the better point stays."""
_SMALLEST_REACH = 1e-3


class Coordinator:
    """Runs attempts of differential evolution and then CMA-ES, and keeps their distinct results."""

    def __init__(self, search: Search, first_evaluations: int, capacity: int) -> None:
        self._search, self._first_evaluations, self._capacity = search, first_evaluations, capacity
        self._rng = np.random.default_rng(search.next_seed())
        self._width = search.upper - search.lower
        self._points, self._costs = np.empty((0, search.dimension)), np.empty(0)

    def run(self) -> None:
        """Search until the budget is spent."""
        attempts = 0
        while self._search.remaining:
            growth = min(1 + _GROWTH_PER_ATTEMPT * attempts, _MAX_GROWTH)
            self._keep(*self._attempt(growth * self._first_evaluations))
            attempts += 1

    def _attempt(self, evaluations: float) -> tuple[Floats, float]:
        search = self._search
        if len(self._costs) >= 4 and self._rng.random() < 0.5:
            lower, upper = self._box_between_results()
            members = uniform_points(search.stream, lower, upper, _DE_POPULATION)
        else:
            lower, upper = search.lower, search.upper
            members = search.starting_points(_DE_POPULATION)
        generations = int(evaluations * self._rng.uniform(0.1, 0.5)) // _DE_POPULATION
        rough = evolve(
            search.meter, search.stream, lower, upper, members, (0.4, 0.8), 0.9, 0.0, generations
        )
        deviations = 0.5 * np.maximum(members.std(axis=0), _SMALLEST_REACH * (upper - lower))
        size = usual_population(search.dimension)
        # Most descents give up far sooner, once they cannot catch up with the best point.
        refined = descend_from(search, rough[0], deviations, size, int(7 * evaluations) // size + 1)
        return min(rough, refined, key=lambda result: result[1])

    def _box_between_results(self) -> tuple[Floats, Floats]:
        """A box around a good result that reaches at least to a worse one."""
        among = max(2, int(len(self._costs) * self._rng.uniform(0.1, 0.6)))
        centre, other = self._points[np.sort(self._rng.choice(among, 2, replace=False))]
        reach = np.abs(centre - other) * self._rng.uniform(1, 3)
        reach = np.maximum(reach, _SMALLEST_REACH * self._width)
        search = self._search
        return np.maximum(centre - reach, search.lower), np.minimum(centre + reach, search.upper)

    def _keep(self, point: Floats, cost: float) -> None:
        near = (((self._points - point) / self._width) ** 2).mean(axis=1) < _SAME_BASIN**2
        if (self._costs[near] > cost).all():
            costs = np.append(self._costs[~near], cost)
            order = np.argsort(costs, stable=True)[: self._capacity]
            self._points, self._costs = np.vstack([self._points[~near], point])[order], costs[order]
