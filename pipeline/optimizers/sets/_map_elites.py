"""MAP-Elites, on a grid or on a centroidal Voronoi tessellation (CVT)."""

import math
from typing import TYPE_CHECKING, Annotated, Any

import msgspec

from evostudy.pipeline.optimizers._optimizer import Population, Share
from evostudy.pipeline.optimizers.sets._methods import SetMethod, next_row
from evostudy.pipeline.problems import Problem
from evostudy.pipeline.problems.numeric import NumericProblem
from evostudy.pipeline.settings import Count

if TYPE_CHECKING:
    from evostudy.pipeline.optimizers.search import Search
    from evostudy.pipeline.optimizers.sets._collection import Collection
    from evostudy.pipeline.problems.numeric.loaded import LoadedProblem

_USUAL_CELLS = 20
_MAX_NICHES = 1_000_000
_MAX_ARCHIVE_NUMBERS = 50_000_000
_LEAST_INTEGER_DEVIATION = 0.2
"""A share of a short range of integers would hardly ever reach the next one."""


class MapElites(SetMethod, frozen=True):
    """The best point for each kind of behaviour."""

    name = "map_elites"

    grid: Annotated[tuple[Count, ...], msgspec.Meta(min_length=1)] | None = None
    """The cells along each descriptor; 20 each if neither this nor `centers` is set."""
    centers: Annotated[int, msgspec.Meta(ge=1, le=20_000)] | None = None
    """The number of niches of a CVT archive."""
    population: Population = 128
    """How many children are evaluated between updates of the archive."""
    initial: Count | None = None
    """How many starting points come first; one population if not set."""
    sigma: Share = 0.02
    """The step in each coordinate, as a share of the starting box's width."""
    line_sigma: Annotated[float, msgspec.Meta(ge=0, le=10)] = 0.2
    """The step towards a second elite, as a share of the way to it."""

    def __post_init__(self) -> None:
        if self.grid and self.centers:
            raise ValueError("give 'grid' for a grid archive or 'centers' for a CVT, not both")

    def defaults(self, dimension: int) -> dict[str, Any]:
        return {"initial": self.population}

    def grid_shape(self, descriptors: int) -> tuple[int, ...]:
        """Empty for a CVT archive."""
        return () if self.centers else self.grid or (_USUAL_CELLS,) * descriptors

    def misfit(self, problem: Problem) -> str | None:
        if misfit := super().misfit(problem):
            return misfit
        assert isinstance(problem, NumericProblem)
        count = len(problem.outputs().descriptors)
        if not count:
            return f"{self.name} needs 'descriptors' with bounds, and the problem has none"
        if self.grid and len(self.grid) != count:
            return f"'grid' has {len(self.grid)} sizes for the problem's {count} descriptors"
        niches = self.centers or math.prod(self.grid_shape(count))
        most = min(_MAX_NICHES, _MAX_ARCHIVE_NUMBERS // problem.coordinates)
        if niches > most:
            return (
                f"an archive of {niches:,} niches is over this problem's limit of {most:,}; "
                "set a smaller 'grid', or 'centers' for a CVT archive"
            )
        return self.scalar_misfit(problem)

    def prepare_for(self, problem: "LoadedProblem") -> None:
        from evostudy.pipeline.optimizers.sets._tessellation import even_centres

        if self.centers:
            even_centres(self.centers, problem.descriptors)

    def collect(self, search: "Search") -> "Collection":
        import numpy as np

        from evostudy.native.optimizers.map_elites import admit, illuminate
        from evostudy.pipeline.optimizers.sets._elites import Elites
        from evostudy.pipeline.optimizers.sets._tessellation import divide

        problem, meter = search.problem, search.meter
        niches = divide(problem, self.grid_shape(problem.descriptors), self.centers)
        elites = Elites(search, niches)
        initial = max(self.initial or self.population, len(problem.starts))
        while search.remaining and search.evaluations < initial:
            count = min(self.population, initial - search.evaluations)
            admit(meter, elites.archive, niches, search.starting_points(count))
            elites.observe()

        lower, upper = search.starting_box()
        deviations, integers = self.sigma * (upper - lower), list(problem.integers)
        deviations[integers] = np.maximum(deviations[integers], _LEAST_INTEGER_DEVIATION)
        operator = self.population, deviations, float(self.line_sigma)
        while search.remaining:
            until = next_row(search.evaluations)
            illuminate(meter, search.stream, elites.archive, niches, *operator, until)
            elites.observe()
        return elites
