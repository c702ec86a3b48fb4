"""What all problems whose solutions are programs have in common."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Annotated, ClassVar

import msgspec

from evostudy.pipeline.problems._problem import Problem
from evostudy.pipeline.problems.programs._evaluation import Evaluation
from evostudy.pipeline.problems.programs._task import Split, Task
from evostudy.pipeline.problems.programs.isolation import Limits
from evostudy.pipeline.results import FinalScore, Winner
from evostudy.pipeline.settings import Count

Seconds = Annotated[float, msgspec.Meta(gt=0, le=10**7)]
Megabytes = Annotated[int, msgspec.Meta(ge=1, le=2**30)]


class ProgramProblem(Problem, frozen=True, kw_only=True):
    """A problem for scaffolds: improve a seed program's `combined_score`."""

    incidental: ClassVar[frozenset[str]] = frozenset({"parallel_evaluations"})

    timeout_seconds: Seconds | None = None
    """For one evaluation, or one stage of a cascade. The default is the task's own."""
    memory_mb: Megabytes | None = None
    """For all of a program's processes, beyond the preloaded libraries."""
    output_mb: Megabytes | None = None
    """For what it prints, and again for what it returns."""
    file_mb: Megabytes | None = None
    """For each file that it writes."""
    processes: Count | None = None
    """How many it may have at once."""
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

    def _limits(self, defaults: Limits) -> Limits:
        """The task's own limits, overridden by those that the study sets."""
        return Limits(
            seconds=self.timeout_seconds or defaults.seconds,
            memory_mb=self.memory_mb or defaults.memory_mb,
            output_mb=self.output_mb or defaults.output_mb,
            file_mb=self.file_mb or defaults.file_mb,
            processes=self.processes or defaults.processes,
        )

    def _evaluate(self, root: Path, winner: Winner, split: Split) -> Evaluation:
        if winner.program is None:
            raise ValueError(f"a {self.kind} problem scores programs, and this winner is a point")
        with self._open(root, final=split == "final") as task:
            return task.evaluate(winner.program, split)


def _objective(evaluation: Evaluation) -> float | None:
    return None if evaluation.combined_score is None else 0.0 - evaluation.combined_score
