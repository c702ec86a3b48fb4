"""What all problems whose solutions are programs have in common."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import ClassVar

from evostudy.pipeline.problems._problem import Problem
from evostudy.pipeline.problems.programs._evaluation import Evaluation
from evostudy.pipeline.problems.programs._task import Split, Task
from evostudy.pipeline.results import FinalScore, Winner
from evostudy.pipeline.settings import Count


class ProgramProblem(Problem, frozen=True, kw_only=True):
    """A problem for scaffolds: improve a seed program's `combined_score`."""

    incidental: ClassVar[frozenset[str]] = frozenset({"parallel_evaluations"})

    parallel_evaluations: Count | None = None
    """How many programs of one run may execute at once. The default is one for each core."""

    def open(self, root: Path) -> AbstractContextManager[Task]:
        """Start the task's sandbox, with the `train` split and any `validation` split.

        It takes no seed: a program's random numbers are the same in every run, so that a score
        belongs to the program and can be checked again later.
        """
        return self._open(root, final=False)

    def score_search(self, root: Path, winner: Winner) -> float | None:
        return _objective(self._evaluate(root, winner, "train"))

    def score_final(self, root: Path, winner: Winner) -> FinalScore:
        evaluation = self._evaluate(root, winner, "final")
        error = None if evaluation.is_valid else f"{evaluation.reason}: {evaluation.feedback}"
        return FinalScore(_objective(evaluation), evaluation.metrics, error)

    def _open(self, root: Path, *, final: bool) -> AbstractContextManager[Task]:
        """The task for search, or with `final` the one whose only split is the final data."""
        raise NotImplementedError

    def _evaluate(self, root: Path, winner: Winner, split: Split) -> Evaluation:
        if winner.program is None:
            raise ValueError(f"a {self.kind} problem scores programs, and this winner is a point")
        with self._open(root, final=split == "final") as task:
            return task.evaluate(winner.program, split)


def _objective(evaluation: Evaluation) -> float | None:
    return None if evaluation.combined_score is None else 0.0 - evaluation.combined_score
