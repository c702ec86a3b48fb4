"""Differential evolution, on our own kernels. Each restarts whenever it has converged."""

import math
from typing import TYPE_CHECKING, Any, Literal

from evostudy.pipeline.optimizers._method import MAX_POPULATION_NUMBERS
from evostudy.pipeline.optimizers._optimizer import (
    UNLIMITED,
    Optimizer,
    Population,
    Weight,
    WeightRange,
)
from evostudy.pipeline.settings import Probability

if TYPE_CHECKING:
    from evostudy.pipeline.optimizers.search import Search


class De(Optimizer, frozen=True):
    """Differential evolution."""

    name = "de"

    population: Population = 31
    """Points in a generation."""
    strategy: Literal["rand1bin", "randtobest1bin", "best1bin"] = "randtobest1bin"
    """`rand1bin`, `best1bin`, or `randtobest1bin`, which is halfway between them."""
    mutation: Weight | WeightRange = (0.5, 1.0)
    """F, or a range from which each generation draws it."""
    crossover: Probability = 0.9
    """CR: the chance that a coordinate comes from the mutant."""

    def search(self, search: "Search") -> None:
        from evostudy.native.optimizers.de import evolve

        low, high = self.mutation if isinstance(self.mutation, tuple) else [self.mutation] * 2
        greed = {"rand1bin": 0.0, "randtobest1bin": 0.5, "best1bin": 1.0}[self.strategy]
        rates = (float(low), float(high)), float(self.crossover), greed
        while search.remaining:
            members = search.starting_points(self.population)
            evolve(
                search.meter, search.stream, search.lower, search.upper, members, *rates, UNLIMITED
            )


class Jso(Optimizer, frozen=True):
    """jSO, a self-adapting differential evolution that paces itself over the whole budget."""

    name = "jso"

    population: Population | None = None
    """At the start; it shrinks to four."""

    def defaults(self, dimension: int) -> dict[str, Any]:
        usual = round(25 * math.log(dimension) * math.sqrt(dimension))
        return {"population": min(max(usual, 20), MAX_POPULATION_NUMBERS // dimension)}

    def search(self, search: "Search") -> None:
        from evostudy.native.optimizers.jso import evolve

        size = self.resolved(search.dimension)["population"]
        while search.remaining:
            evolve(search.meter, search.stream, search.starting_points(size), search.remaining)
