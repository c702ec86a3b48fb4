"""What the user writes. A structure is one line of text, and every objective is minimized."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import TYPE_CHECKING, Any

from evostudy.pipeline.problems.numeric import Outputs, check_box
from evostudy.pipeline.problems.structures._meter import Meter

if TYPE_CHECKING:
    from evostudy.native.compiling import Floats
    from evostudy.pipeline.problems.numeric.loaded import LoadedProblem


@dataclass(frozen=True)
class Proxy:
    """L0 for one structure: a function to minimize over a box."""

    objective: Callable[["Floats"], Any]
    """Returns a number, or that number followed by the constraints."""
    lower: Sequence[float]
    upper: Sequence[float]
    constraints: int = 0
    """How many there are. Each holds at or below zero."""
    vectorized: bool = False
    """Whether `objective` takes (count, dimension) points and returns a row for each."""

    def load(self) -> "LoadedProblem":
        import numpy as np

        from evostudy.pipeline.problems.numeric.loaded import LoadedProblem

        lower, upper = np.array(self.lower, dtype=float), np.array(self.upper, dtype=float)
        check_box(len(lower), lower.tolist(), upper.tolist())
        return LoadedProblem(
            lower=lower,
            upper=upper,
            evaluate=self.objective,
            vectorized=self.vectorized,
            outputs=Outputs(constraints=tuple(map(str, range(self.constraints)))),
        )


@dataclass(frozen=True)
class Refinement:
    """L1 for one structure. It passes if its `violation` is within the problem's threshold."""

    objective: float
    violation: float
    x: Sequence[float] = ()
    """The solution, as the final test receives it."""
    metrics: Mapping[str, float] = field(default_factory=dict)


class StructureModel:
    """A space of structures. Its constructor takes the problem's `parameters` by keyword."""

    task: str = ""
    """Tells a language model what is sought, and how a structure is written."""

    def check(self, text: str) -> str:
        """The one spelling of this structure. Raise `ValueError` with the rule that it breaks."""
        raise NotImplementedError

    def sample(self, rng: Random) -> str:
        """A random structure."""
        raise NotImplementedError

    def mutate(self, structure: str, rng: Random) -> str:
        """A structure near this one."""
        raise NotImplementedError

    def family(self, structure: str) -> str:
        """What the variants of a structure share. Diversity is measured between families."""
        return structure

    def proxy(self, structure: str) -> Proxy:
        raise NotImplementedError

    def niche(self, structure: str, x: "Floats") -> str:
        """The kind of solution that this is, at the proxy's best point."""
        return self.family(structure)

    def metrics(self, structure: str, x: "Floats") -> Mapping[str, float]:
        """Further columns for the archive, at the proxy's best point."""
        return {}

    def refine(self, structure: str, x: "Floats", meter: Meter) -> Refinement:
        """Solve the faithful model, starting from the proxy's best point."""
        raise NotImplementedError
