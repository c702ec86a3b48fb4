"""What every problem over vectors gives the optimizers."""

from pathlib import Path
from typing import TYPE_CHECKING

from evostudy.pipeline.problems import Problem
from evostudy.pipeline.problems.numeric._box import Box
from evostudy.pipeline.results import Winner

if TYPE_CHECKING:
    from evostudy.pipeline.problems.numeric.loaded import LoadedProblem


class NumericProblem(Problem, frozen=True):
    """A box, and values to minimize inside it."""

    @property
    def objective_count(self) -> int:
        """How many objectives there are, which decides the optimizers that fit."""
        return 1

    def bounds(self) -> Box:
        """The lower and the upper bound of each coordinate."""
        raise NotImplementedError

    def load(self, root: Path) -> "LoadedProblem":
        """Import and compile what a search needs. Runs in a worker, once for each run."""
        raise NotImplementedError

    def score_search(self, root: Path, winner: Winner) -> float | None:
        import numpy as np

        problem = self.load(root).probed()
        return problem.feasible_objective(problem.values(np.array([winner.x], dtype=float))[0])
