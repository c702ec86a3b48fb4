"""pymoo's NSGA-II, as a thin adapter. It needs the extra `pymoo`."""

import importlib
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evostudy.pipeline.optimizers.sets._methods import FrontMethod, FrontPopulation, next_row
from evostudy.pipeline.settings import require_package

if TYPE_CHECKING:
    from evostudy.pipeline.optimizers.search import Search
    from evostudy.pipeline.optimizers.sets._collection import Members


class Nsga2(FrontMethod, frozen=True):
    """NSGA-II with pymoo's own operators."""

    name = "nsga2"

    population: FrontPopulation = 100
    """The points in a generation."""

    def check_ready(self, root: Path) -> None:
        require_package("pymoo", "pymoo")

    def defaults(self, dimension: int) -> dict[str, Any]:
        return {"library_version": version("pymoo")}

    def populations(self, search: "Search") -> Iterator["Members"]:
        import numpy as np

        from evostudy.native.costs import INFEASIBLE, VIOLATION_SCALE
        from evostudy.native.meter import evaluate_rows
        from evostudy.pipeline.optimizers.sets._collection import Members

        count, width = search.problem.objectives, search.problem.width
        space = importlib.import_module("pymoo.core.problem").Problem(
            n_var=search.dimension, n_obj=count, n_ieq_constr=1, xl=search.lower, xu=search.upper
        )
        first = search.starting_points(max(self.population, len(search.problem.starts)))
        family = importlib.import_module("pymoo.algorithms.moo.nsga2")
        algorithm = family.NSGA2(self.population, sampling=first)
        algorithm.setup(space, termination=("n_gen", np.inf), seed=search.next_seed())
        due = 0
        while search.remaining and (children := algorithm.ask()) is not None:
            values, costs = np.zeros((len(children), width)), np.empty(len(children))
            evaluate_rows(search.meter, np.ascontiguousarray(children.get("X")), values, costs)
            excess = np.where(costs < INFEASIBLE, 0.0, costs / VIOLATION_SCALE)[:, np.newaxis]
            children.set(F=values[:, :count], G=excess, row=values, cost=costs)
            algorithm.tell(children)
            if search.remaining and search.evaluations >= due:
                due = next_row(search.evaluations)
                yield Members(*algorithm.pop.get("X", "row", "cost"))
        yield Members(*algorithm.pop.get("X", "row", "cost"))
