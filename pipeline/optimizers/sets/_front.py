"""A multi-objective run's results: `pareto.csv`, its representatives and its indicators."""

from pathlib import Path

import moocore
import numpy as np
from numpy.typing import NDArray

from evostudy.native.compiling import Floats
from evostudy.native.costs import INFEASIBLE, INVALID
from evostudy.pipeline.methods import RunRequest
from evostudy.pipeline.optimizers.search import Search
from evostudy.pipeline.optimizers.sets._collection import (
    Collection,
    Members,
    Validation,
    cells,
    flags,
)
from evostudy.pipeline.problems.numeric import NumericProblem
from evostudy.pipeline.results import Outcome, write_table

_PARETO = "pareto.csv"
_REFERENCE_FRONT = "reference_front.csv"


class Front(Collection):
    """The populations of a search. Their indicators wait until it is over, and off its clock."""

    def __init__(self, search: Search) -> None:
        super().__init__(search)
        self._feasible: list[Floats] = []

    def observe(self, population: Members) -> None:
        """Add a row to the convergence table."""
        self._population, costs = population, population.costs
        feasible = population.values[costs < INFEASIBLE, : self.problem.objectives]
        self._feasible.append(feasible)
        best = float(costs.min()) if len(feasible) else None
        self._log(best_quality=best, feasible_population=len(feasible))

    def members(self) -> Members:
        """The last population's front, in the order of its first objective."""
        feasible = self._population.take(self._population.costs < INFEASIBLE)
        front = feasible.take(_is_nondominated(self._feasible[-1]))
        front = front.take(np.argsort(front.values[:, 0], stable=True))
        return front._replace(points=self.problem.rounded(front.points))

    def outcome(self, request: RunRequest) -> Outcome:
        problem, front = self.problem, self.members()
        regrets = self._regrets(front.values, front.costs, front)
        preferred = np.argsort(regrets, stable=True)
        validation = self._validate(front, preferred[: problem.shortlist], request.budget)
        if problem.validate:
            regrets = self._regrets(validation.values, validation.qualities, front)
        compromise = None if np.isnan(regrets).all() else int(np.nanargmin(regrets))
        self._write_front(request.folder, front, validation, compromise)

        fronts = [points[_is_nondominated(points)] for points in self._feasible]
        self._history["pareto_population"] = [len(points) for points in fronts]
        measured = self._log_hypervolume(fronts)
        artifacts = self._log_igd_plus(request, fronts)
        outcome = self._conclude(request.folder, front, validation, compromise)
        outcome.formulation = "mo"
        outcome.artifacts |= {"pareto": _PARETO, **artifacts}
        if reference := problem.outputs.reference:
            role = next(iter(artifacts), None)
            outcome.details["reference"] = {"point": list(reference.point), "front": role}
            outcome.details["points_beyond_reference"] = len(front.costs) - measured
        return outcome

    def _regrets(self, values: Floats, qualities: Floats, front: Members) -> Floats:
        """What the compromise minimizes; NaN where the quality is.

        With weights, that is the quality. Without them it is the largest shortfall from the
        front's best in any objective, as a share of the front's range in it.
        """
        count = self.problem.objectives
        if self.problem.outputs.weights is not None or not len(front.costs):
            return qualities
        best, span = front.values[:, :count].min(axis=0), np.ptp(front.values[:, :count], axis=0)
        shortfalls = (values[:, :count] - best) / np.where(span > 0, span, np.inf)
        return np.where(np.isnan(qualities), np.nan, shortfalls.max(axis=1))

    def _write_front(
        self, folder: Path, front: Members, validation: Validation, compromise: int | None
    ) -> None:
        feasible = len(front.costs) > 0
        front = front if feasible else self._nearest_to_feasible()
        roles: list[list[str]] = [[] for _ in front.costs]
        if compromise is not None:
            roles[compromise].append("compromise")
        for k, objective in enumerate(self.problem.outputs.objectives if feasible else ()):
            roles[np.lexsort((front.costs, front.values[:, k]))[0]].append(f"best_{objective.name}")
        columns = {
            "point_id": np.arange(len(roles)),
            "feasible": flags(front.costs < INFEASIBLE),
            "selected": flags(np.array([bool(names) for names in roles])),
            **self._named("", front.values),
            "role": [";".join(names) or None for names in roles],
            "quality_train": cells(np.where(front.costs < INFEASIBLE, front.costs, np.nan)),
        }
        if self.problem.validate and feasible:
            held_out = self._named("objective_", validation.values)
            columns |= {
                "quality_validation": cells(validation.qualities),
                **{f"validation_{name}": column for name, column in held_out.items()},
                "selection_feasible": flags(~np.isnan(validation.qualities), validation.tried),
            }
        write_table(folder / _PARETO, columns | self._decisions(front.points))

    def _nearest_to_feasible(self) -> Members:
        """One member, or none if none is even valid."""
        costs = self._population.costs
        least = np.flatnonzero((costs == costs.min()) & (costs < INVALID))
        nearest = self._population.take(least[:1])
        return nearest._replace(points=self.problem.rounded(nearest.points))

    def _log_hypervolume(self, fronts: list[Floats]) -> int:
        """Returns how many points of the last front add to it."""
        if (reference := self.problem.outputs.reference) is None:
            return 0
        # Feasible points are finite, but moocore would take those beyond the reference silently.
        inside = [points[(points < reference.point).all(axis=1)] for points in fronts]
        self._history["hypervolume"] = [
            moocore.hypervolume(points, ref=reference.point) if len(points) else 0.0
            for points in inside
        ]
        return len(inside[-1])

    def _log_igd_plus(self, request: RunRequest, fronts: list[Floats]) -> dict[str, str]:
        """Returns the artifact that holds the reference front, if there is one."""
        assert isinstance(request.problem, NumericProblem)
        if (ideal := request.problem.reference_front(request.root)) is None:
            return {}
        self._history["igd_plus"] = [
            moocore.igd_plus(points, ref=ideal) if len(points) else None for points in fronts
        ]
        names = self.problem.outputs.columns[: self.problem.objectives]
        write_table(
            request.folder / _REFERENCE_FRONT, dict(zip(names, ideal.T.copy(), strict=True))
        )
        return {"reference_front": _REFERENCE_FRONT}


def _is_nondominated(points: Floats) -> NDArray[np.bool_]:
    """Of equal points, only one counts."""
    return np.asarray(moocore.is_nondominated(points) if len(points) else [], dtype=bool)
