"""Three classic test functions, each with its minimum of zero inside its usual box."""

from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from evostudy.pipeline.problems.numeric._box import (
    Box,
    Coordinates,
    Dimension,
    check_box,
    per_coordinate,
)
from evostudy.pipeline.problems.numeric._problem import NumericProblem

if TYPE_CHECKING:
    from evostudy.pipeline.problems.numeric.loaded import LoadedProblem


class _Classic(NumericProblem, frozen=True):
    minimizer: ClassVar[float] = 0.0
    """Every coordinate of the minimum."""

    dimension: Dimension
    """The number of coordinates."""
    lower: Coordinates = -5.0
    """A list, or one number for all coordinates."""
    upper: Coordinates = 5.0
    """Likewise."""
    start: Coordinates | None = None
    """The first point to evaluate."""
    integers: tuple[int, ...] = ()
    """The coordinates, counted from 0, that take whole numbers."""

    def __post_init__(self) -> None:
        check_box(self.dimension, self.lower, self.upper, self.start, self.integers)

    def bounds(self) -> Box:
        size = self.dimension
        return per_coordinate(self.lower, size), per_coordinate(self.upper, size)

    def load(self, root: Path) -> "LoadedProblem":
        import numpy as np

        from evostudy.native import functions
        from evostudy.pipeline.problems.numeric.loaded import CompiledModel, LoadedProblem

        lower, upper = self.bounds()
        model = CompiledModel(getattr(functions, self.kind))
        return LoadedProblem(
            lower=np.array(lower, dtype=float),
            upper=np.array(upper, dtype=float),
            evaluate=model,
            compiled=model,
            integers=self.integers,
            start=None if self.start is None else np.full(self.dimension, self.start, dtype=float),
            optimum=0.0 if max(lower) <= self.minimizer <= min(upper) else None,
        )


class Sphere(_Classic, frozen=True):
    """The sum of squares."""

    kind = "sphere"


class Rosenbrock(_Classic, frozen=True):
    """A narrow, curved valley."""

    kind = "rosenbrock"
    minimizer = 1.0

    def __post_init__(self) -> None:
        if self.dimension < 2:
            raise ValueError("rosenbrock needs a 'dimension' of at least 2")
        super().__post_init__()


class Rastrigin(_Classic, frozen=True):
    """A bowl covered with a grid of local minima."""

    kind = "rastrigin"
    lower: Coordinates = -5.12
    upper: Coordinates = 5.12
