"""What all methods over vectors share, whether they return a point, a front or an archive."""

from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from evostudy.pipeline.methods import MODEL_LIMITS, Budget, Method
from evostudy.pipeline.problems import Problem
from evostudy.pipeline.problems.numeric import NumericProblem
from evostudy.pipeline.settings import Refusal

MAX_POPULATION_NUMBERS = 10**7


class NumericMethod(Method, frozen=True, kw_only=True):
    """A method that spends evaluations on a `NumericProblem`."""

    workers: Annotated[int, msgspec.Meta(ge=1, le=1024)] = 1
    """Shares out the retries or, if there is only one, each population."""
    evaluation_limit_mode: Literal["hard", "soft"] = "hard"
    """A soft cap lets the generation that crosses it finish, by up to `population - 1` more."""

    def warm_up(self) -> None:
        from evostudy.pipeline.optimizers.retry import rehearse

        rehearse(None)

    def prepare(self, root: Path) -> None:
        """Import and compile all that a search needs, before the clock starts."""

    def defaults(self, dimension: int) -> dict[str, Any]:
        """The values of the parameters that are None until the problem is known."""
        return {}

    def resolved(self, dimension: int) -> dict[str, Any]:
        """Every parameter, as the manifest records it."""
        given = {k: v for k, v in msgspec.to_builtins(self).items() if v is not None}
        return {**self.defaults(dimension), **given}

    def overshoot(self, dimension: int) -> int:
        """The most evaluations that a retry may make beyond its cap."""
        if self.evaluation_limit_mode == "hard":
            return 0
        return int(self.resolved(dimension).get("population", 1)) - 1

    @property
    def ignored_limits(self) -> set[str]:
        return MODEL_LIMITS

    def check(self, root: Path, budget: Budget) -> None:
        if budget.evaluations and budget.evaluations_per_dimension:
            raise Refusal(
                "the budget has 'evaluations' and 'evaluations_per_dimension'; set one to null"
            )
        if not (budget.evaluations or budget.evaluations_per_dimension):
            raise Refusal(f"{self.name} needs 'evaluations' in its budget")
        if budget.target != budget.target:
            raise Refusal("the budget's 'target' is NaN; give a number or leave it out")

    def misfit(self, problem: Problem) -> str | None:
        if not isinstance(problem, NumericProblem):
            return f"{self.name} optimizes vectors of numbers, not a {problem.kind}"
        dimension = problem.coordinates
        population = getattr(self, "population", None) or self.defaults(dimension).get(
            "population", 0
        )
        if population * dimension > MAX_POPULATION_NUMBERS:
            return (
                f"a population of {population:,} in {dimension:,} dimensions is over the limit "
                f"of {MAX_POPULATION_NUMBERS:,} numbers"
            )
        return None

    def scalar_misfit(self, problem: Problem) -> str | None:
        """The further misfit of a method that judges a point by one number."""
        assert isinstance(problem, NumericProblem)
        if (outputs := problem.outputs()).has_scalar:
            return None
        return (
            f"{self.name} minimizes one number, and the problem has {len(outputs.objectives)} "
            "objectives; give it 'weights' to combine them"
        )
