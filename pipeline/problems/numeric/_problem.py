"""What every problem over vectors gives the optimizers."""

from pathlib import Path
from typing import TYPE_CHECKING

from evostudy.pipeline.problems import Problem
from evostudy.pipeline.problems.numeric._box import Box
from evostudy.pipeline.problems.numeric._outputs import Outputs
from evostudy.pipeline.problems.numeric._reference_file import read_front
from evostudy.pipeline.results import Winner

if TYPE_CHECKING:
    from evostudy.native.compiling import Floats
    from evostudy.pipeline.problems.numeric.loaded import LoadedProblem


class NumericProblem(Problem, frozen=True):
    """A box, and values to minimize inside it."""

    def outputs(self) -> Outputs:
        """What an evaluation gives, which decides the methods that fit. `load` passes it on."""
        return Outputs()

    @property
    def is_redrawn(self) -> bool:
        """Whether the search data changes during a run."""
        return False

    def bounds(self) -> Box:
        """The lower and the upper bound of each coordinate."""
        raise NotImplementedError

    @property
    def coordinates(self) -> int:
        return len(self.bounds()[0])

    def load(self, root: Path) -> "LoadedProblem":
        """Import and compile what a search needs. Runs in a worker, once for each run."""
        raise NotImplementedError

    def reference_front(self, root: Path) -> "Floats | None":
        """The (points, objectives) that IGD+ measures from, if the study declares any."""
        outputs = self.outputs()
        if outputs.reference is None or outputs.reference.front is None:
            return None
        return read_front(root / outputs.reference.front, outputs.objectives)

    def score_search(self, root: Path, winner: Winner) -> float | None:
        import numpy as np

        problem = self.load(root).probed()
        x = winner.x if winner.draw is None else [*(winner.x or ()), winner.draw]
        return problem.feasible_objective(problem.values(np.array([x], dtype=float))[0])
