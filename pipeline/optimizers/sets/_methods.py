"""What the methods that return a set share."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import msgspec

from evostudy.pipeline.methods import RunRequest
from evostudy.pipeline.optimizers._method import NumericMethod
from evostudy.pipeline.problems import Problem
from evostudy.pipeline.problems.numeric import NumericProblem
from evostudy.pipeline.results import Outcome

if TYPE_CHECKING:
    from evostudy.pipeline.optimizers.search import Search
    from evostudy.pipeline.optimizers.sets._collection import Collection, Members
    from evostudy.pipeline.problems.numeric.loaded import LoadedProblem

FrontPopulation = Annotated[int, msgspec.Meta(ge=4, le=20_000)]
"""Selection compares every pair of points."""

_ROW_SPACING = 0.05


class SetMethod(NumericMethod, frozen=True, kw_only=True):
    """One search, whose result is all that it holds at its end."""

    def misfit(self, problem: Problem) -> str | None:
        if isinstance(problem, NumericProblem) and problem.is_redrawn:
            return f"{self.name} would keep points for their lucky draws; leave out 'redraw_every'"
        return super().misfit(problem)

    def prepare_for(self, problem: "LoadedProblem") -> None:
        """Do what set-up depends on the problem, before the clock starts."""

    def collect(self, search: "Search") -> "Collection":
        """Search until the search is over."""
        raise NotImplementedError

    def run(self, request: RunRequest) -> Outcome:
        from evostudy.pipeline.optimizers.sets._running import run_set_method

        return run_set_method(self, request)


class FrontMethod(SetMethod, frozen=True, kw_only=True):
    """A method for several objectives. A subclass adds its parameters and `populations`."""

    def populations(self, search: "Search") -> Iterator["Members"]:
        """Search, and yield the population at least at each `next_row` and at the end."""
        raise NotImplementedError

    def misfit(self, problem: Problem) -> str | None:
        if isinstance(problem, NumericProblem) and len(problem.outputs().objectives) < 2:
            return f"{self.name} needs at least two 'objectives', and the problem has one"
        return super().misfit(problem)

    def collect(self, search: "Search") -> "Collection":
        from evostudy.pipeline.optimizers.sets._front import Front

        front = Front(search)
        for members in self.populations(search):
            front.observe(members)
        return front


def next_row(evaluations: int) -> int:
    """The evaluations from which the convergence row after one at `evaluations` is due.

    The budget plays no part, so a longer run passes through the rows of a shorter one.
    """
    return evaluations + 1 + int(_ROW_SPACING * evaluations)
