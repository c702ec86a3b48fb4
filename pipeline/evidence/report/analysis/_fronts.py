"""The Pareto fronts with which runs ended."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from evostudy.pipeline.evidence.report.analysis._contest import Contest
from evostudy.pipeline.evidence.report.analysis._indicators import best_arms, median_run
from evostudy.pipeline.evidence.report.analysis._trial import Trial, number_columns
from evostudy.pipeline.evidence.report.drawing import Chart, Fronts
from evostudy.pipeline.evidence.statistics import (
    Floats,
    attainment_surface,
    hypervolume,
    igd_plus,
    inside_reference,
)
from evostudy.pipeline.results import Column

_ROLE = "pareto"


class FrontRow(NamedTuple):
    """One run's last front, measured again from its points. Null without a declared reference."""

    arm: str
    problem: str
    seed: int
    status: str
    points: int
    infeasible_points: int
    invalid_points: int
    """Feasible, but with an objective that is not a finite number."""
    points_beyond_reference: int | None
    hypervolume: float | None
    igd_plus: float | None


class ParetoFronts:
    """The fronts of the arms that search for one, on one problem. A failed run has an empty one."""

    def __init__(self, contest: Contest) -> None:
        self._contest = contest
        self._trials = {
            arm: trials for arm, trials in contest.entrants.items() if any(map(_has_front, trials))
        }
        trials = (trial for runs in self._trials.values() for trial in runs)
        example = next((trial.run for trial in trials if _has_front(trial)), None)
        self._objectives: list[Column] = example.manifest.objectives if example else []
        declared = (example and example.fields.get("reference")) or {}
        self._point = np.array(declared.get("point") or [], dtype=float)
        self._ideal = None
        if example and declared.get("front"):
            self._ideal = self._points(example.table(declared["front"]))[0]

    def rows(self) -> Iterator[FrontRow]:
        for trials in self._trials.values():
            yield from map(self._measure, trials)

    def charts(self, name: str) -> Iterator[Chart]:
        if len(self._objectives) < 2:
            return
        parts = [
            (arm, part, points)
            for arm in best_arms(self._contest, list(self._trials))
            for part, points in self._parts(arm).items()
        ]
        stacked = np.concatenate([points for *_, points in parts])
        data = {
            "arm": pa.array([arm for arm, _, points in parts for _ in points], pa.string()),
            "part": pa.array([part for _, part, points in parts for _ in points], pa.string()),
            **{f"f{number}": values for number, values in enumerate(stacked.T, 1)},
        }
        labels = [column_label(objective) for objective in self._objectives]
        yield Chart(Fronts(name=name, title=self._contest.name, labels=labels), pa.table(data))

    def _parts(self, arm: str) -> dict[str, Floats]:
        if len(self._objectives) > 2:
            return {"median": self._front(median_run(self._contest, arm))[0]}
        fronts = [self._front(trial)[0] for trial in self._trials[arm]]
        levels = {"best": 1, "median": (len(fronts) + 1) // 2, "worst": len(fronts)}
        return {part: attainment_surface(fronts, runs) for part, runs in levels.items()}

    def _measure(self, trial: Trial) -> FrontRow:
        points, infeasible, invalid = self._front(trial)
        beyond = volume = None
        if len(self._point):
            beyond = int((~inside_reference(points, self._point)).sum())
            volume = hypervolume(points, self._point)
        distance = None if self._ideal is None else igd_plus(points, self._ideal)
        cell, counts = trial.cell, (len(points) + infeasible + invalid, infeasible, invalid, beyond)
        return FrontRow(cell.arm, cell.problem, cell.seed, trial.status, *counts, volume, distance)

    def _front(self, trial: Trial) -> tuple[Floats, int, int]:
        if trial.run is None or not _has_front(trial):
            return np.empty((0, len(self._objectives))), 0, 0
        return self._points(trial.run.table(_ROLE))

    def _points(self, table: pa.Table) -> tuple[Floats, int, int]:
        """The usable points, and the numbers of infeasible and of invalid ones."""
        columns, unknown = number_columns(table), np.full(len(table), np.nan)
        points = np.transpose([columns.get(each.column, unknown) for each in self._objectives])
        feasible = columns.get("feasible", unknown) != 0
        usable = feasible & np.isfinite(points).all(axis=1)
        return points[usable], int((~feasible).sum()), int((feasible & ~usable).sum())


def column_label(column: Column) -> str:
    return f"{column.label} ({column.unit})" if column.unit else column.label


def _has_front(trial: Trial) -> bool:
    return trial.completed and _ROLE in trial.manifest.links
