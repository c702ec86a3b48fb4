"""A given design as an arm: a baseline that is validated and tested like any winner."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from evostudy.pipeline.methods import Budget
from evostudy.pipeline.optimizers._optimizer import Optimizer
from evostudy.pipeline.problems import Problem
from evostudy.pipeline.problems.numeric import Coordinates, NumericProblem, check_box
from evostudy.pipeline.user_code import check_reference, load_reference, reference_sources

if TYPE_CHECKING:
    from evostudy.pipeline.optimizers.search import Search
    from evostudy.pipeline.problems.numeric.loaded import LoadedProblem


class Fixed(Optimizer, frozen=True):
    """Evaluates one point, and none of the problem's starts."""

    name = "fixed"

    x: Coordinates | str
    """The point, or `file.py:name` of a function without arguments that returns it."""

    def __post_init__(self) -> None:
        if self.retries > 1 or self.workers > 1:
            raise ValueError("a fixed design is evaluated once; leave out 'retries' and 'workers'")

    def check(self, root: Path, budget: Budget) -> None:
        super().check(root, budget)
        if isinstance(self.x, str):
            check_reference(root, self.x)

    def sources(self, root: Path) -> set[Path]:
        return reference_sources(root, self.x) if isinstance(self.x, str) else set()

    def misfit(self, problem: Problem) -> str | None:
        if (misfit := super().misfit(problem)) or isinstance(self.x, str):
            return misfit
        assert isinstance(problem, NumericProblem)
        lower, upper = problem.bounds()
        try:
            check_box(len(lower), lower, upper, self.x)
        except ValueError as error:
            return f"'x' cannot be its start: {error}"
        return None

    def prepare(self, root: Path) -> None:
        from evostudy.pipeline.optimizers.retry import rehearse

        rehearse(None)

    def adapt(self, problem: "LoadedProblem", root: Path) -> "LoadedProblem":
        import numpy as np

        from evostudy.pipeline.problems.numeric.loaded import as_numbers

        x, size = self.x, len(problem.lower)
        if isinstance(x, str):
            x = as_numbers(load_reference(root, x)(), size, x)
        check_box(size, problem.lower.tolist(), problem.upper.tolist(), x, problem.integers)
        return replace(problem, start=np.full(size, x, dtype=float), further_starts=None)

    def search(self, search: "Search") -> None:
        """Every search begins by evaluating its start, which leaves nothing to do."""
