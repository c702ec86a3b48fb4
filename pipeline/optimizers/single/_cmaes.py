"""CMA-ES on our own kernel, and what other methods borrow from it."""

import math
from typing import TYPE_CHECKING, Annotated, Any

import msgspec

from evostudy.pipeline.optimizers._optimizer import UNLIMITED, Optimizer, Population, Share
from evostudy.pipeline.problems import Problem
from evostudy.pipeline.problems.numeric import NumericProblem

if TYPE_CHECKING:
    from evostudy.pipeline.optimizers.search import Search


MAX_COVARIANCE_DIMENSION = 5000
_MAX_DOUBLINGS = 9


class Cmaes(Optimizer, frozen=True):
    """Active CMA-ES, restarted with a growing population (IPOP)."""

    name = "cmaes"

    population: Population | None = None
    """Points in a generation, at first. The default is 4 + 3 ln n."""
    sigma: Share = 0.2
    """The first step size, as a share of the starting box's width."""
    population_growth: Annotated[float, msgspec.Meta(ge=1, le=10)] = 2.0
    """The factor by which each restart enlarges it."""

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


def usual_population(dimension: int) -> int:
    """CMA-ES's default population."""
    return 4 + int(3 * math.log(dimension))


def too_wide_for_covariance(problem: Problem) -> str | None:
    """The misfit of every method that keeps a full covariance matrix."""
    assert isinstance(problem, NumericProblem)
    if (dimension := problem.coordinates) > MAX_COVARIANCE_DIMENSION:
        return (
            f"a covariance matrix takes at most {MAX_COVARIANCE_DIMENSION:,} dimensions, "
            f"not {dimension:,}; crfmnes and pgpe take more"
        )
    return None
