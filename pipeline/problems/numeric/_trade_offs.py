"""The ZDT and DTLZ families, whose Pareto fronts are known."""

import itertools
import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import msgspec

from evostudy.pipeline.problems.numeric._box import Box, Dimension
from evostudy.pipeline.problems.numeric._outputs import (
    MAX_OBJECTIVES,
    Objective,
    Outputs,
    Reference,
)
from evostudy.pipeline.problems.numeric._problem import NumericProblem

if TYPE_CHECKING:
    from evostudy.native.compiling import Floats
    from evostudy.pipeline.problems.numeric.loaded import CompiledModel, LoadedProblem

_ANALYTIC = "analytic"
_FRONT_POINTS = 1000


class _TradeOff(NumericProblem, frozen=True, kw_only=True):
    function: int
    """Its number in the suite."""
    dimension: Dimension | None = None
    """The default is the function's usual one."""
    weights: tuple[float, ...] | None = None
    """Make one value of the objectives, for methods that minimize just one."""
    reference: Reference | None = None
    """The `point` of the hypervolume, and optionally `front: analytic` for IGD+."""

    def __post_init__(self) -> None:
        count = len(self.outputs().objectives)
        if self.dimension is not None and self.dimension < count:
            raise ValueError(f"{count} objectives need a 'dimension' of at least {count}")
        if self.reference and self.reference.front not in (None, _ANALYTIC):
            raise ValueError(f"the front of {self.kind} is known: write 'front: {_ANALYTIC}'")

    def load(self, root: Path) -> "LoadedProblem":
        import numpy as np

        from evostudy.pipeline.problems.numeric.loaded import LoadedProblem

        lower, upper = np.array(self.bounds())
        model = self._model()
        return LoadedProblem(
            lower=lower, upper=upper, evaluate=model, compiled=model, outputs=self.outputs()
        )

    def reference_front(self, root: Path) -> "Floats | None":
        import moocore
        import numpy as np

        if self.reference is None or self.reference.front is None:
            return None
        return np.asarray(moocore.filter_dominated(self._optimal_surface()))

    def _optimal_surface(self) -> "Floats":
        """The objectives of points at no distance from the front. Some may be dominated."""
        raise NotImplementedError

    def _numbered_outputs(self, count: int) -> Outputs:
        objectives = tuple(Objective(f"f{number}") for number in range(1, count + 1))
        return Outputs(objectives=objectives, weights=self.weights, reference=self.reference)

    def _model(self) -> "CompiledModel":
        import numpy as np

        from evostudy.native import trade_offs
        from evostudy.pipeline.problems.numeric.loaded import CompiledModel

        width, number = len(self.outputs().objectives), np.array([float(self.function)])
        return CompiledModel(getattr(trade_offs, self.kind), width, number)

    def _surface_over_grid(self, varied: int, rest: float) -> "Floats":
        """Vary the first coordinates evenly over 0 to 1, and hold the others at `rest`."""
        import numpy as np

        steps = np.linspace(0, 1, math.ceil(_FRONT_POINTS ** (1 / varied)))
        model, fixed = self._model(), [rest] * (self.coordinates - varied)
        grid = itertools.product(steps, repeat=varied)
        return np.array([model(np.array([*position, *fixed])) for position in grid])


class Zdt(_TradeOff, frozen=True, kw_only=True):
    """The ZDT functions, with two objectives. ZDT5 is missing because its variables are bits."""

    kind = "zdt"

    function: Literal[1, 2, 3, 4, 6]

    def outputs(self) -> Outputs:
        return self._numbered_outputs(2)

    def bounds(self) -> Box:
        rest = (self.dimension or (30 if self.function <= 3 else 10)) - 1
        low, high = (-5.0, 5.0) if self.function == 4 else (0.0, 1.0)
        return [0.0] + [low] * rest, [1.0] + [high] * rest

    def _optimal_surface(self) -> "Floats":
        import numpy as np

        surface = self._surface_over_grid(1, 0.0)
        if self.function != 6:
            return surface
        # Even steps of ZDT6's first coordinate would crowd at one end of its front.
        first = np.linspace(surface[:, 0].min(), 1, _FRONT_POINTS)
        return np.column_stack([first, 1 - first**2])


class Dtlz(_TradeOff, frozen=True, kw_only=True):
    """The DTLZ functions, with any number of objectives."""

    kind = "dtlz"

    function: Annotated[int, msgspec.Meta(ge=1, le=7)]
    objectives: Annotated[int, msgspec.Meta(ge=2, le=MAX_OBJECTIVES)] = 3
    """How many."""

    def __post_init__(self) -> None:
        super().__post_init__()
        has_front = self.reference and self.reference.front
        if has_front and self.function in (5, 6) and self.objectives > 3:
            # Huband et al. (2006): with more objectives, the front is more than the curve.
            raise ValueError(f"the front of DTLZ{self.function} is known up to 3 objectives only")

    def outputs(self) -> Outputs:
        return self._numbered_outputs(self.objectives)

    def bounds(self) -> Box:
        size = self.dimension or self.objectives - 1 + {1: 5, 7: 20}.get(self.function, 10)
        return [0.0] * size, [1.0] * size

    def _optimal_surface(self) -> "Floats":
        import numpy as np

        if self.function == 7:
            return self._surface_over_grid(self.objectives - 1, 0.0)
        if self.function in (5, 6):
            return self._surface_over_grid(1, 0.5 if self.function == 5 else 0.0)
        shares = _simplex_lattice(self.objectives)
        if self.function == 1:
            return 0.5 * shares
        return np.asarray(shares / np.linalg.norm(shares, axis=1, keepdims=True))


def _simplex_lattice(size: int) -> "Floats":
    """Evenly spaced rows of `size` shares that sum to one (Das and Dennis, 1998)."""
    import numpy as np

    parts = next(n for n in itertools.count(1) if math.comb(n + size - 1, n) >= _FRONT_POINTS)
    cuts = np.array(list(itertools.combinations_with_replacement(range(parts + 1), size - 1)))
    return np.diff(cuts, prepend=0, append=parts) / parts
