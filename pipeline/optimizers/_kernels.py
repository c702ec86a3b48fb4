"""The optimizers that are our own compiled kernels. Each restarts whenever it has converged."""

import math
from typing import TYPE_CHECKING, Annotated, Any, Literal

import msgspec

from evostudy.pipeline.optimizers._method import MAX_POPULATION_NUMBERS
from evostudy.pipeline.optimizers._optimizer import (
    Optimizer,
    Population,
    Share,
)
from evostudy.pipeline.problems import Problem
from evostudy.pipeline.problems.numeric import NumericProblem
from evostudy.pipeline.settings import Probability

if TYPE_CHECKING:
    from evostudy.pipeline.optimizers.search import Search

Weight = Annotated[float, msgspec.Meta(gt=0, le=2)]
# msgspec 0.23 crashes on a union of a constrained number and a tuple of fixed length.
WeightRange = Annotated[tuple[Weight, ...], msgspec.Meta(min_length=2, max_length=2)]

UNLIMITED = 2**62
MAX_COVARIANCE_DIMENSION = 5000
_MAX_DOUBLINGS = 9


class De(Optimizer, frozen=True):
    """Differential evolution."""

    name = "de"

    population: Population = 31
    strategy: Literal["rand1bin", "randtobest1bin", "best1bin"] = "randtobest1bin"
    mutation: Weight | WeightRange = (0.5, 1.0)
    """F, or a range from which each generation draws it."""
    crossover: Probability = 0.9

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


class Cmaes(Optimizer, frozen=True):
    """Active CMA-ES, restarted with a growing population (IPOP)."""

    name = "cmaes"

    population: Population | None = None
    sigma: Share = 0.2
    """The first step size, as a share of the starting box's width."""
    population_growth: Annotated[float, msgspec.Meta(ge=1, le=10)] = 2.0

    def defaults(self, dimension: int) -> dict[str, Any]:
        return {"population": usual_population(dimension)}

    def misfit(self, problem: Problem) -> str | None:
        return super().misfit(problem) or too_wide_for_covariance(problem)

    def search(self, search: "Search") -> None:
        from evostudy.native.optimizers.cmaes import default_rates, descend

        lower, upper = search.starting_box()
        deviations = self.sigma * (upper - lower)
        size: float = self.population or usual_population(search.dimension)
        largest = max(size, usual_population(search.dimension) << _MAX_DOUBLINGS)
        while search.remaining:
            rates = default_rates(search.dimension, int(size))
            start = search.starting_points(1)[0]
            descend(search.meter, search.stream, start, deviations, rates, math.inf, UNLIMITED)
            size = min(size * self.population_growth, largest)


class RandomSearch(Optimizer, frozen=True):
    """Independent uniform points."""

    name = "random"

    def search(self, search: "Search") -> None:
        from evostudy.native.optimizers.sampling import sample_uniformly

        sample_uniformly(search.meter, search.stream)


class LatinHypercube(Optimizer, frozen=True):
    """One Latin hypercube the size of the budget, or several if that would be over 200 MB."""

    name = "lhs"

    def search(self, search: "Search") -> None:
        from evostudy.native.optimizers.sampling import sample_latin_hypercube

        while search.remaining:
            count = min(search.remaining, 50_000_000 // search.dimension)
            sample_latin_hypercube(search.meter, search.stream, count)


def usual_population(dimension: int) -> int:
    """CMA-ES's default population."""
    return 4 + int(3 * math.log(dimension))


def too_wide_for_covariance(problem: Problem) -> str | None:
    """The misfit of every method that keeps a full covariance matrix."""
    assert isinstance(problem, NumericProblem)
    if (dimension := len(problem.bounds()[0])) > MAX_COVARIANCE_DIMENSION:
        return (
            f"a covariance matrix takes at most {MAX_COVARIANCE_DIMENSION:,} dimensions, "
            f"not {dimension:,}; crfmnes and pgpe take more"
        )
    return None
