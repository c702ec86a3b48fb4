"""Joins the retries of a run, in their order, into its outcome."""

from pathlib import Path
from typing import Any

import numpy as np

from evostudy.native.calls import now
from evostudy.native.compiling import Floats
from evostudy.native.costs import INFEASIBLE, INVALID, VIOLATION_SCALE
from evostudy.native.meter import Stop
from evostudy.pipeline.optimizers._candidates import write_candidates
from evostudy.pipeline.optimizers.retry import Retry
from evostudy.pipeline.problems.numeric.loaded import LoadedProblem, as_rows
from evostudy.pipeline.results import Best, Outcome, RunError, Status, Winner, write_table

CONVERGENCE = "convergence.csv"
_CHECKPOINTS = "checkpoints.csv"

_STATUSES: dict[str, Status] = {"wall_seconds": "timed_out", "cancelled": "cancelled"}


class Findings:
    """The totals of a run so far. Its clock starts when it is made."""

    def __init__(self, problem: LoadedProblem) -> None:
        self.began = self._ended = now()
        self.retries = self.evaluations = 0
        self.stops: set[Stop] = set()
        self.problem = problem
        self.workers = 1
        self.notes: dict[str, Any] = {}
        self._feasible = self._invalid = self._clipped = 0
        self._cost = INVALID
        self._best: Best | None = None
        self._improvements = [np.empty((0, 3))]
        self._shortlist = np.empty((0, len(problem.lower) + 1))
        self._work = np.zeros(len(problem.work))
        self._checkpoints = [np.empty((0, len(problem.lower) + 2))]
        self._draws: dict[bytes, int] = {}
        self._candidates: list[Floats] = []

    def add(self, retry: Retry) -> None:
        """Count a retry as if it had begun when the one before it ended."""
        record = retry.record
        if retry.cost < self._cost:
            better = retry.improvements[retry.improvements[:, 2] < self._cost]
            better[:, 0] += self.evaluations
            self._improvements.append(better)
            checkpoints = retry.checkpoints[retry.checkpoints[:, 1] < self._cost]
            checkpoints[:, 0] += self.evaluations
            self._checkpoints.append(checkpoints)
            self._cost = retry.cost
            if record.y is not None:
                self._best = Best(record.x, record.y, record.retry_id)
        if len(retry.shortlist):
            rows = np.concatenate([self._shortlist, retry.shortlist])
            by_point = {
                row[1:].tobytes(): row for row in rows[np.argsort(-rows[:, 0], stable=True)]
            }
            ranked = sorted(by_point.values(), key=lambda row: row[0])
            self._shortlist = np.array(ranked[: self.problem.shortlist])
        self._ended = now()
        self.retries += 1
        self.evaluations += record.actual_evaluations
        self.stops.add(retry.stop)
        self._feasible += record.feasible
        self._invalid += retry.invalid
        self._clipped += retry.clipped
        self._work += retry.work
        self._draws |= retry.draws
        self._candidates += retry.candidates

    def reported_points(self) -> Floats:
        """The best point, and those that may become the winner."""
        best = np.array([self._best.x] if self._best else []).reshape(-1, len(self.problem.lower))
        return np.concatenate([best, self._shortlist[:, 1:]])

    def outcome(self, folder: Path, reason: str) -> Outcome:
        """Select the winner and write the convergence table."""
        self._write_convergence(folder / CONVERGENCE)
        artifacts = {"convergence": CONVERGENCE}
        if self.problem.checkpoint_every:
            self._write_checkpoints(folder / _CHECKPOINTS)
            artifacts["checkpoints"] = _CHECKPOINTS
        winner, held_out = self._select()
        validated = np.hstack([self._shortlist[:, 1:], held_out])
        artifacts |= write_candidates(folder, self.problem, self._candidates, validated)
        selection_work = held_out[:, self.problem.width - len(self.problem.work) :].sum(axis=0)
        if winner is not None:
            winner.draw = self._draws.get(np.append(winner.train, winner.x or ()).tobytes())
        details: dict[str, Any] = {
            **self.problem.describe(),
            **self.notes,
            "search_seconds": self._ended - self.began,
            "invalid_evaluations": self._invalid,
            "clipped_evaluations": self._clipped,
            "validation_evaluations": len(self._shortlist),
        }
        if INFEASIBLE <= self._cost < INVALID:
            details["least_violation"] = self._cost / VIOLATION_SCALE
        details |= work_details(self.problem.work, self._work, selection_work)
        late = f"it reached wall_seconds after {self.evaluations:,} evaluations"
        return Outcome(
            status=_STATUSES.get(reason, "completed"),
            error=RunError("TimedOut", late) if reason == "wall_seconds" else None,
            termination_reason=reason,
            actual_evaluations=self.evaluations,
            best=self._best,
            feasible_results=self._feasible,
            winner=winner,
            optimum=self.problem.optimum,
            artifacts=artifacts,
            workers=self.workers,
            details=details,
            runner={"completed_retries": self.retries},
        )

    def _select(self) -> tuple[Winner | None, Floats]:
        """The best of the shortlist on validation data, and the shortlist's rows there."""
        problem = self.problem
        if self._best is None or problem.validate is None:
            winner = Winner(self._best.y, x=self._best.x) if self._best else None
            return winner, np.empty((0, problem.width))
        results = [problem.validate(row[1:].copy()) for row in self._shortlist]
        rows = as_rows(results, problem.width, "the validation function")
        candidates = [
            Winner(float(listed[0]), value, listed[1:].tolist())
            for listed, row in zip(self._shortlist, rows, strict=True)
            if (value := problem.feasible_objective(row)) is not None
        ]
        winner = min(candidates, key=lambda candidate: candidate.validation or 0.0, default=None)
        return winner, rows

    def _write_checkpoints(self, path: Path) -> None:
        evaluations, qualities, *points = np.concatenate(self._checkpoints).T.copy()
        names = self.problem.decisions or range(len(points))
        columns = {"evaluations": evaluations.astype(np.int64), "best_quality": qualities}
        decisions = {f"decision_{name}": x for name, x in zip(names, points, strict=True)}
        write_table(path, columns | decisions)

    def _write_convergence(self, path: Path) -> None:
        rows = np.concatenate(self._improvements)
        if self._best and rows[-1, 0] < self.evaluations:
            rows = np.concatenate([rows, [[self.evaluations, self._ended, self._best.y]]])
        elif not self._best:
            rows = np.array([[self.evaluations, self._ended, np.nan]])
        columns = {
            "evaluations": rows[:, 0].astype(np.int64),
            # Retries that ran side by side have times that overlap.
            "elapsed_seconds": np.maximum.accumulate(rows[:, 1]) - self.began,
            "best_quality": rows[:, 2].copy() if self._best else [None],
        }
        write_table(path, columns)


def work_details(names: tuple[str, ...], tuning: Floats, selection: Floats) -> dict[str, Any]:
    """The manifest's counts of physical work: in the search, in selection and in all."""
    parts = {"tuning_": tuning, "selection_": selection, "": tuning + selection}
    return {
        prefix + name: _count(totals[index])
        for index, name in enumerate(names)
        for prefix, totals in parts.items()
    }


def _count(total: float) -> float | None:
    """Whole numbers as integers, and unknown as None."""
    if not np.isfinite(total):
        return None
    return int(total) if total == int(total) else float(total)
