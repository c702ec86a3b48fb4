"""What an arm is: a method that spends a budget on a problem and says how that went."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

import msgspec

from evostudy.pipeline.problems import Problem
from evostudy.pipeline.results import Outcome
from evostudy.pipeline.settings import Count, Positive, Settings

MODEL_LIMITS = {"model_calls", "tokens", "dollars"}


class Budget(Settings, frozen=True):
    """The limits of one cell. It ends at the first that it reaches."""

    incidental: ClassVar[frozenset[str]] = frozenset({"grace_seconds"})

    evaluations: Count | None = None
    """Calls of the objective, or programs scored. An optimizer needs it."""
    evaluations_per_dimension: Count | None = None
    """For optimizers, in place of `evaluations`: this times the problem's coordinates."""
    wall_seconds: Positive | None = None
    """A scaffold stops there. An optimizer that gets there has timed out, and ranks worst."""
    model_calls: Count | None = None
    """For scaffolds. A call counts once, with all its tool rounds."""
    tokens: Count | None = None
    """For scaffolds: input and output together."""
    dollars: Positive | None = None
    """For scaffolds, at the model's `prices`."""
    target: float | None = None
    """Good enough: an objective value at or below it, or a program's score at or above it."""
    grace_seconds: Positive = 1.0
    """How long after `wall_seconds` a run that has not returned is killed."""

    def on(self, problem: Problem) -> Self:
        """With `evaluations_per_dimension` turned into `evaluations`."""
        if self.evaluations_per_dimension is None:
            return self
        assert problem.coordinates is not None
        total = self.evaluations_per_dimension * problem.coordinates
        return msgspec.structs.replace(self, evaluations=total, evaluations_per_dimension=None)


def _without_deadline() -> None:
    pass


@dataclass(frozen=True)
class RunRequest:
    """One attempt at one cell."""

    problem: Problem
    seed: int
    budget: Budget
    root: Path
    """The folder that the study's relative paths start from."""
    folder: Path
    """An existing local folder for the run's artifacts."""
    cell_id: str = ""
    """The digest of all that decides the result."""
    unfinished: tuple[Path, ...] = ()
    """The folders of earlier attempts that this one may continue, oldest first. Read only."""
    start_clock: Callable[[], None] = _without_deadline
    """Call when set-up is over: the worker is killed `wall_seconds + grace_seconds` later."""
    stop_clock: Callable[[], None] = _without_deadline
    """Call after the search, if all that follows has time limits of its own."""


class Method(Settings, frozen=True):
    """An optimizer or a scaffold with its parameters.

    The launcher holds these too, so a subclass imports kernels and clients inside `run`.
    """

    name: ClassVar[str]
    version: ClassVar[int] = 1
    """Raised whenever the same parameters and seed start to give other results."""
    resumable: ClassVar[bool] = False
    """Whether `run` can continue from `RunRequest.unfinished`."""

    @property
    def is_paid(self) -> bool:
        """Whether a run can cost money."""
        return False

    @property
    def ignored_limits(self) -> set[str]:
        """Those of a budget that cannot end this method's runs, and so are no part of a cell."""
        return {"evaluations_per_dimension"}

    def usable_part(self, budget: Budget) -> Budget:
        return msgspec.structs.replace(budget, **dict.fromkeys(self.ignored_limits))

    def check(self, root: Path, budget: Budget) -> None:
        """Raise `Refusal` for a missing file or an unusable budget. Runs whenever a study loads."""

    def check_ready(self, root: Path) -> None:
        """Raise `Refusal` for a missing key or package. Runs only when there is work to do."""

    def misfit(self, problem: Problem) -> str | None:
        """Why this method cannot run `problem`, or None if it can."""
        raise NotImplementedError

    def sources(self, root: Path) -> set[Path]:
        """The user's files whose contents decide the result."""
        return set()

    def warm_up(self) -> None:
        """In an idle worker: load what any run will need, but none of the user's code."""

    def run(self, request: RunRequest) -> Outcome:
        """Search, select a winner on validation data and write the artifacts. Runs in a worker.

        An exception fails the run with its traceback and unknown evaluations.
        """
        raise NotImplementedError

    def salvage(self, request: RunRequest) -> Outcome:
        """What the journal of a killed run proves. The caller sets the status and the cause."""
        return Outcome(status="interrupted", termination_reason="killed")
