"""What fronts and archives share: their points, their validation and their tables."""

import math
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evostudy.native.calls import now
from evostudy.native.compiling import Floats
from evostudy.pipeline.methods import Budget, RunRequest
from evostudy.pipeline.optimizers._candidates import write_candidates
from evostudy.pipeline.optimizers._findings import CONVERGENCE, work_details
from evostudy.pipeline.optimizers.search import Search
from evostudy.pipeline.problems.numeric import check_names
from evostudy.pipeline.problems.numeric.loaded import as_rows
from evostudy.pipeline.results import Best, Outcome, Winner, write_table

Columns = dict[str, Any]


class Members(NamedTuple):
    """Points (count, dimension), their rows of values (count, width) and their costs (count,)."""

    points: Floats
    values: Floats
    costs: Floats

    def take(self, rows: NDArray[Any]) -> "Members":
        """A copy of some of them."""
        return Members(self.points[rows], self.values[rows], self.costs[rows])


class Validation(NamedTuple):
    """A row for each member, which is NaN where it was not validated."""

    values: Floats
    qualities: Floats
    """NaN also where a member is invalid or infeasible on the validation data."""
    tried: NDArray[np.bool_]


class Collection:
    """The record of a search for a set of points. It writes the run's files."""

    def __init__(self, search: Search) -> None:
        self._search, self.problem = search, search.problem
        self._history: dict[str, list[Any]] = defaultdict(list)
        self._began, self._overdue = now(), False

    def members(self) -> Members:
        """The feasible points that the run reports, with integer coordinates rounded."""
        raise NotImplementedError

    def outcome(self, request: RunRequest) -> Outcome:
        """Validate, select the winner and write the tables."""
        raise NotImplementedError

    def _log(self, **metrics: float | None) -> None:
        row = {
            "evaluations": self._search.evaluations,
            "elapsed_seconds": now() - self._began,
            **metrics,
        }
        for name, value in row.items():
            self._history[name].append(value)

    def _validate(self, members: Members, chosen: NDArray[Any], budget: Budget) -> Validation:
        """Evaluate the chosen members on the validation data, in their order, while time lasts."""
        problem, count = self.problem, len(members.costs)
        values, qualities = np.full((count, problem.width), np.nan), np.full(count, np.nan)
        tried = np.zeros(count, bool)
        if problem.validate is None:
            return Validation(values, qualities, tried)
        # Half of the grace period is left for writing the files.
        deadline = self._began + (budget.wall_seconds or math.inf) + budget.grace_seconds / 2
        for index in chosen:
            if now() >= deadline:
                self._overdue = True
                break
            result = problem.validate(members.points[index].copy())
            values[index] = as_rows([result], problem.width, "the validation function")[0]
            quality = problem.feasible_objective(values[index])
            qualities[index], tried[index] = math.nan if quality is None else quality, True
        return Validation(values, qualities, tried)

    def _named(self, prefix: str, values: Floats, suffix: str = "") -> Columns:
        """The objectives, constraints or descriptors among rows of values, as columns."""
        return {
            name + suffix: cells(values[:, index])
            for index, name in enumerate(self.problem.outputs.columns)
            if name.startswith(prefix)
        }

    def _decisions(self, points: Floats) -> Columns:
        """The decisions, and what the problem decodes from them."""
        problem = self.problem
        names = problem.decisions or range(points.shape[1])
        columns: Columns = {f"decision_{n}": x for n, x in zip(names, points.T.copy(), strict=True)}
        decoded = [_decoded(problem.decode(x.copy())) for x in points] if problem.decode else []
        for key in dict.fromkeys(key for row in decoded for key in row):
            if f"decision_{key}" in columns:
                raise ValueError(f"'decode' returned '{key}', which already names a decision")
            columns[f"decision_{key}"] = [row.get(key) for row in decoded]
        return columns

    def _conclude(
        self, folder: Path, members: Members, validation: Validation, winner: int | None
    ) -> Outcome:
        """Write the convergence table, and say all that does not depend on the formulation."""
        problem, search = self.problem, self._search
        write_table(folder / CONVERGENCE, self._history)
        reason = "wall_seconds" if self._overdue else search.stop.name.lower()
        work = validation.values[validation.tried, problem.width - len(problem.work) :]
        outcome = Outcome(
            status="timed_out" if reason == "wall_seconds" else "completed",
            termination_reason="optimizer_stopped" if reason == "running" else reason,
            actual_evaluations=search.evaluations,
            feasible_results=len(members.costs),
            optimum=problem.optimum,
            objectives=[objective.column for objective in problem.outputs.objectives],
            descriptors=[descriptor.column for descriptor in problem.outputs.descriptors],
            artifacts={"convergence": CONVERGENCE},
            convergence_metrics=list(self._history)[2:],
            details={
                **problem.describe(),
                "search_seconds": self._history["elapsed_seconds"][-1],
                "invalid_evaluations": int(search.tally["invalid"]),
                "validation_evaluations": int(validation.tried.sum()),
                **work_details(problem.work, search.work, work.sum(axis=0)),
            },
        )
        validated = np.hstack([members.points, validation.values])[validation.tried]
        outcome.artifacts |= write_candidates(folder, problem, search.candidates, validated)
        if len(members.costs):
            best = members.costs.argmin()
            outcome.best = Best(members.points[best].tolist(), float(members.costs[best]))
        if winner is not None:
            held_out = float(validation.qualities[winner]) if problem.validate else None
            x = members.points[winner].tolist()
            outcome.winner = Winner(float(members.costs[winner]), held_out, x)
        return outcome


def _decoded(result: object) -> dict[str, Any]:
    """What `decode` returned, as cells. The items of a sequence share one, between semicolons."""
    if not isinstance(result, dict):
        raise TypeError(f"'decode' should return a dict of columns, but returned {result!r:.200}")
    check_names("decoded key", map(str, result))
    return {
        key: ";".join(map(str, np.ravel(value))) if np.ndim(value) else value
        for key, value in result.items()
    }


def cells(numbers: Floats) -> Any:
    """A column in which NaN is an empty cell."""
    return np.ma.masked_array(numbers, np.isnan(numbers), copy=True)


def flags(truths: NDArray[np.bool_], known: NDArray[np.bool_] | bool = True) -> Any:
    """A column of 1 and 0, with an empty cell where the answer is not known."""
    return np.ma.masked_array(truths.astype(np.int64), np.logical_not(known))
