"""Multi-objective differential evolution."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import msgspec

from evostudy.pipeline.optimizers._optimizer import Weight, WeightRange
from evostudy.pipeline.optimizers.sets._methods import FrontMethod, FrontPopulation, next_row
from evostudy.pipeline.settings import Probability

if TYPE_CHECKING:
    from evostudy.pipeline.optimizers.search import Search
    from evostudy.pipeline.optimizers.sets._collection import Members

TwoRates = Annotated[tuple[Probability, ...], msgspec.Meta(min_length=2, max_length=2)]


class Mode(FrontMethod, frozen=True):
    """Constrained multi-objective differential evolution."""

    name = "mode"

    population: FrontPopulation = 100
    """The points in a generation."""
    mutation: Weight | WeightRange = (0.2, 0.8)
    """F, or a range from which each trial draws it."""
    crossover: Probability | TwoRates = (0.1, 0.9)
    """CR, or two rates of which each trial takes one."""

    def populations(self, search: "Search") -> Iterator["Members"]:
        from evostudy.native.optimizers.mode import admit, evolve, new_pool
        from evostudy.pipeline.optimizers.sets._collection import Members

        size = self.population
        pool = points, values, costs = new_pool(size, search.dimension, search.problem.width)
        members = Members(points[size:], values[size:], costs[size:])
        for _ in range(0, max(size, len(search.problem.starts)), size):
            points[:size] = search.starting_points(size)
            admit(search.meter, pool, size)
        yield members
        rates = _pair(self.mutation), _pair(self.crossover)
        while search.remaining:
            evolve(search.meter, search.stream, pool, *rates, next_row(search.evaluations))
            yield members


def _pair(setting: float | tuple[float, ...]) -> tuple[float, float]:
    first, second = setting if isinstance(setting, tuple) else (setting, setting)
    return float(first), float(second)
