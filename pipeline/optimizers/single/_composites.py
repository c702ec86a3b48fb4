"""Optimizers that combine the kernels of differential evolution and CMA-ES."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec

from evostudy.pipeline.optimizers._optimizer import Optimizer
from evostudy.pipeline.optimizers.single._cmaes import Cmaes, too_wide_for_covariance
from evostudy.pipeline.optimizers.single._differential import De
from evostudy.pipeline.problems import Problem
from evostudy.pipeline.settings import Count

if TYPE_CHECKING:
    from evostudy.pipeline.optimizers.search import Search


class _Composite(Optimizer, frozen=True):
    def misfit(self, problem: Problem) -> str | None:
        return super().misfit(problem) or too_wide_for_covariance(problem)

    def prepare(self, root: Path) -> None:
        De().prepare(root)
        Cmaes().prepare(root)


class Auto(_Composite, frozen=True):
    """A portfolio with nothing to tune."""

    name = "auto"

    def search(self, search: "Search") -> None:
        from evostudy.pipeline.optimizers.single._portfolio import Portfolio

        Portfolio(search).run()


class CoordinatedRetry(_Composite, frozen=True):
    """Short DE→CMA-ES attempts that learn from each other where to look."""

    name = "coordinated_retry"

    first_evaluations: Count = 1000
    """Sets the length of the first attempt. Later ones grow."""
    capacity: Annotated[int, msgspec.Meta(ge=4, le=10_000)] = 100
    """How many distinct results are kept."""

    def search(self, search: "Search") -> None:
        from evostudy.pipeline.optimizers.single._coordination import Coordinator

        Coordinator(search, self.first_evaluations, self.capacity).run()
