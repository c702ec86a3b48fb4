"""What all single-objective optimizers share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec

from evostudy.pipeline.methods import Budget, RunRequest
from evostudy.pipeline.optimizers import _journal
from evostudy.pipeline.optimizers._method import NumericMethod
from evostudy.pipeline.problems import Problem
from evostudy.pipeline.problems.numeric import NumericProblem
from evostudy.pipeline.results import Outcome
from evostudy.pipeline.settings import Count, Refusal

if TYPE_CHECKING:
    from evostudy.pipeline.optimizers.search import Search
    from evostudy.pipeline.problems.numeric.loaded import LoadedProblem

Population = Annotated[int, msgspec.Meta(ge=4, le=1_000_000)]
Share = Annotated[float, msgspec.Meta(gt=0, le=1)]
Weight = Annotated[float, msgspec.Meta(gt=0, le=2)]
# msgspec 0.23 crashes on a union of a constrained number and a tuple of fixed length.
WeightRange = Annotated[tuple[Weight, ...], msgspec.Meta(min_length=2, max_length=2)]

UNLIMITED = 2**62
"""As a number of generations: until the search is over or has converged."""


class Optimizer(NumericMethod, frozen=True, kw_only=True):
    """A method that minimizes one objective. A subclass adds its parameters and `search`."""

    retries: Count = 1
    """Independent searches, which share the budget equally."""
    retry_wave_size: Count | None = None
    """How many retries run between looks at the target and at a request to cancel."""
    journal: bool = False
    """Whether to write `retries.jsonl` and `progress.json` even for a single retry."""

    def search(self, search: "Search") -> None:
        """Minimize until the search is over. `SearchOver` may pass through."""
        raise NotImplementedError

    def adapt(self, problem: "LoadedProblem", root: Path) -> "LoadedProblem":
        """The problem as this optimizer begins it."""
        return problem

    def prepare(self, root: Path) -> None:
        from evostudy.pipeline.optimizers.retry import rehearse

        rehearse(type(self))

    def resolved(self, dimension: int) -> dict[str, Any]:
        return {"retry_wave_size": self.workers, **super().resolved(dimension)}

    def check(self, root: Path, budget: Budget) -> None:
        super().check(root, budget)
        if budget.evaluations and budget.evaluations < self.retries:
            raise Refusal(
                f"{self.retries} retries cannot share {budget.evaluations} evaluations; "
                "the budget is for all of them together"
            )

    def misfit(self, problem: Problem) -> str | None:
        return super().misfit(problem) or self.scalar_misfit(problem)

    def run(self, request: RunRequest) -> Outcome:
        from evostudy.pipeline.optimizers._running import run_optimizer

        return run_optimizer(self, request)

    def salvage(self, request: RunRequest) -> Outcome:
        assert isinstance(request.problem, NumericProblem)
        overshoot = self.overshoot(request.problem.coordinates)
        return _journal.salvage(request, self.retries, overshoot)
