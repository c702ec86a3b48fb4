"""What all single-objective optimizers share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import msgspec

from evostudy.pipeline.methods import Budget, Method, RunRequest
from evostudy.pipeline.optimizers import _journal
from evostudy.pipeline.problems import Problem
from evostudy.pipeline.problems.numeric import NumericProblem
from evostudy.pipeline.results import Outcome
from evostudy.pipeline.settings import Count, Refusal

if TYPE_CHECKING:
    from evostudy.pipeline.optimizers.search import Search

Population = Annotated[int, msgspec.Meta(ge=4, le=1_000_000)]
Share = Annotated[float, msgspec.Meta(gt=0, le=1)]

MAX_POPULATION_NUMBERS = 10**7


class Optimizer(Method, frozen=True, kw_only=True):
    """A method that minimizes one objective. A subclass adds its parameters and `search`."""

    retries: Count = 1
    """Independent searches, which share the budget equally."""
    retry_wave_size: Count | None = None
    """How many retries run between looks at the target and at a request to cancel."""
    workers: Annotated[int, msgspec.Meta(ge=1, le=1024)] = 1
    """Shares out the retries or, if there is only one, each population."""
    evaluation_limit_mode: Literal["hard", "soft"] = "hard"
    """A soft cap lets the generation that crosses it finish, by up to `population - 1` more."""
    journal: bool = False
    """Whether to write `retries.jsonl` and `progress.json` even for a single retry."""

    def search(self, search: "Search") -> None:
        """Minimize until the search is over. `SearchOver` may pass through."""
        raise NotImplementedError

    def prepare(self, root: Path) -> None:
        """Import and compile all that `search` needs, before the clock starts."""
        from evostudy.pipeline.optimizers._retry import rehearse

        rehearse(type(self))

    def defaults(self, dimension: int) -> dict[str, Any]:
        """The values of the parameters that are None until the problem is known."""
        return {}

    def resolved(self, dimension: int) -> dict[str, Any]:
        """Every parameter, as the manifest records it."""
        given = {k: v for k, v in msgspec.to_builtins(self).items() if v is not None}
        return {"retry_wave_size": self.workers, **self.defaults(dimension), **given}

    def overshoot(self, dimension: int) -> int:
        """The most evaluations that a retry may make beyond its cap."""
        if self.evaluation_limit_mode == "hard":
            return 0
        return int(self.resolved(dimension).get("population", 1)) - 1

    def usable_part(self, budget: Budget) -> Budget:
        return msgspec.structs.replace(budget, model_calls=None, tokens=None, dollars=None)

    def check(self, root: Path, budget: Budget) -> None:
        if budget.evaluations is None:
            raise Refusal(f"{self.name} needs 'evaluations' in its budget")
        if budget.evaluations < self.retries:
            raise Refusal(
                f"{self.retries} retries cannot share {budget.evaluations} evaluations; "
                "the budget is for all of them together"
            )
        if budget.target != budget.target:
            raise Refusal("the budget's 'target' is NaN; give a number or leave it out")

    def misfit(self, problem: Problem) -> str | None:
        if not isinstance(problem, NumericProblem):
            return f"{self.name} optimizes vectors of numbers, not a {problem.kind}"
        if problem.objective_count != 1:
            return f"{self.name} minimizes one objective, not {problem.objective_count}"
        dimension = len(problem.bounds()[0])
        population = getattr(self, "population", None) or 0
        if population * dimension > MAX_POPULATION_NUMBERS:
            return (
                f"a population of {population:,} in {dimension:,} dimensions is over the limit "
                f"of {MAX_POPULATION_NUMBERS:,} numbers"
            )
        return None

    def run(self, request: RunRequest) -> Outcome:
        from evostudy.pipeline.optimizers._running import run_optimizer

        return run_optimizer(self, request)

    def salvage(self, request: RunRequest) -> Outcome:
        assert isinstance(request.problem, NumericProblem)
        overshoot = self.overshoot(len(request.problem.bounds()[0]))
        return _journal.salvage(request, self.retries, overshoot)
