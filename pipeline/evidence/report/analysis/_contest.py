"""All runs on one problem, and the terms on which they are compared."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evostudy.pipeline.evidence._record import ProblemRecord
from evostudy.pipeline.evidence.report.analysis._trial import BEST, EVALUATIONS, RESOURCES, Trial
from evostudy.pipeline.evidence.statistics import Floats, value_at

DEFAULT_PRECISIONS = [float(f"{10 ** (2 - step / 5):.6g}") for step in range(51)]
"""Distances to a known optimum that serve as targets: five a decade, from 1e2 to 1e-8."""

_NICHES = ("grid_shape", "capacity")


class Budget(NamedTuple):
    resource: str
    """A key of a study's `budget`."""
    amount: float


class Metric(NamedTuple):
    """A convergence column, as a value to minimize."""

    name: str
    column: str
    label: str
    sign: int = 1


OBJECTIVE = Metric("objective", BEST, "objective")
HYPERVOLUME = Metric("negated_hypervolume", "hypervolume", "hypervolume", sign=-1)
QD_SCORE = Metric("negated_qd_score", "qd_score", "QD score", sign=-1)
PROXY = Metric("negated_l0_score", "best_l0", "L0 proxy score", sign=-1)
"""Unlike the others, it has a value before anything is feasible."""


class Scale(NamedTuple):
    """How readers see minimized values."""

    label: str
    sign: int = 1
    optimum: float | None = None

    def show(self, values: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return self.sign * (values - (self.optimum or 0.0)) + 0.0


@dataclass(frozen=True)
class Contest:
    name: str
    problem: ProblemRecord
    trials: dict[str, list[Trial]]
    """By arm, in the order of the seeds."""

    @cached_property
    def entrants(self) -> dict[str, list[Trial]]:
        """The scored runs of each arm that has any and is not excluded."""
        scored = {
            arm: [trial for trial in trials if trial.scored and trial.arm.excluded is None]
            for arm, trials in self.trials.items()
        }
        return {arm: trials for arm, trials in scored.items() if trials}

    @cached_property
    def limits(self) -> list[dict[str, float]]:
        """The budgets of the arms that are compared; of all arms, if every one is excluded."""
        arms = [trial.arm for trial in self._all()]
        return [arm.budget for arm in arms if arm.excluded is None] or [arm.budget for arm in arms]

    @cached_property
    def budget(self) -> Budget:
        """The smallest limit on a resource that all arms limit, or else that any does."""
        for required in (all, any):
            for resource in RESOURCES:
                if required(resource in limits for limits in self.limits):
                    amounts = [limits.get(resource, math.inf) for limits in self.limits]
                    return Budget(resource, min(amounts))
        return Budget(EVALUATIONS, math.inf)

    @property
    def has_unequal_budgets(self) -> bool:
        return any(limits.get(self.budget.resource) != self.budget.amount for limits in self.limits)

    @cached_property
    def is_mixed(self) -> bool:
        """Whether the arms differ in kind, or keep archives whose QD scores do not compare."""
        kinds = {
            (
                trial.manifest.formulation,
                *(repr((trial.manifest.qd or {}).get(key)) for key in _NICHES),
            )
            for trial in self._finished()
        }
        # A QD score is another sum once an archive holds a quality at or below zero.
        are_positive = {
            bool(trial.log[BEST][-1] > 0)
            for trial in self._finished()
            if trial.manifest.formulation == "qd" and np.isfinite(trial.log.get(BEST, [])).any()
        }
        return len(kinds) > 1 or len(are_positive) > 1

    @cached_property
    def metric(self) -> Metric:
        """Mixed arms have only their best scalar quality in common."""
        finished = self._finished()
        formulation = finished[0].manifest.formulation if finished and not self.is_mixed else None
        metrics = {"mo": HYPERVOLUME, "qd": QD_SCORE, "structure_search": PROXY}
        return metrics.get(formulation or "", OBJECTIVE)

    @cached_property
    def is_ranked(self) -> bool:
        """Whether the runs state the metric. A hypervolume's reference is never inferred."""
        finished = self._finished()
        if self.metric == HYPERVOLUME:
            return any(HYPERVOLUME.column in trial.log for trial in finished)
        return all(
            self.metric.column in trial.log or trial.manifest.feasible_results == 0
            for trial in finished
        )

    @cached_property
    def optimum(self) -> float | None:
        known = (trial.manifest.optimum for trial in self._all())
        optimum = next((value for value in known if value is not None), None)
        return optimum if self.metric == OBJECTIVE else None

    @cached_property
    def targets(self) -> Floats:
        """From the easiest to the hardest. They never depend on what the runs found."""
        if self.problem.targets and self.metric != HYPERVOLUME:
            return np.unique(self.problem.targets).astype(float)[::-1]
        return np.array([] if self.optimum is None else np.add(self.optimum, DEFAULT_PRECISIONS))

    @cached_property
    def good_enough(self) -> float:
        """Values at or below this tie in ranks and tests.

        Past a target at which runs are told to stop, a value is luck. Within 1e-8 of a known
        optimum it is rounding, unless the study declares a target there.
        """
        if self.metric != OBJECTIVE:
            return -math.inf
        sign = self.winner_scale.sign
        levels = [sign * limits["target"] for limits in self.limits if "target" in limits]
        if self.optimum is not None:
            levels.append(min([self.optimum + DEFAULT_PRECISIONS[-1], *self.problem.targets]))
        return max(levels, default=-math.inf)

    @property
    def winner_scale(self) -> Scale:
        """For a winner's values on any data, where the optimum of the search data means nothing."""
        return Scale("score", sign=-1) if self.problem.is_program else Scale("objective")

    def scale_of(self, metric: Metric) -> Scale:
        if metric != OBJECTIVE:
            return Scale(metric.label, metric.sign)
        if self.optimum is None or self.problem.is_program:
            return self.winner_scale
        return Scale("distance to optimum", optimum=self.optimum)

    @cached_property
    def values(self) -> dict[str, Floats]:
        """Each run's metric, at the common budget."""
        return {
            arm: self.values_at(trials, self.budget, self.metric)
            if self.is_ranked
            else np.full(len(trials), np.nan)
            for arm, trials in self.trials.items()
        }

    def values_at(self, trials: list[Trial], budget: Budget, metric: Metric) -> Floats:
        amount = np.array([budget.amount])
        return progress(trials, budget.resource, amount, metric)[:, 0]

    def _finished(self) -> list[Trial]:
        """The completed runs of the arms that are compared; of all arms, if there are none."""
        finished = [trial for trial in self._all() if trial.completed]
        return [trial for trial in finished if trial.arm.excluded is None] or finished

    def _all(self) -> Iterable[Trial]:
        return (trial for trials in self.trials.values() for trial in trials)


def progress(trials: list[Trial], resource: str, amounts: Floats, metric: Metric) -> Floats:
    """Shape (runs, amounts): the metric once so much of a resource is spent."""
    values = np.full((len(trials), len(amounts)), np.inf)
    gate = PROXY.column if metric == PROXY else BEST  # A row counts once this has a value.
    for row, trial in zip(values, trials, strict=True):
        if not trial.scored:
            row[:] = np.nan
        elif trial.completed and {metric.column, gate} <= trial.log.keys():
            logged = trial.log[gate]
            if metric != OBJECTIVE:
                logged = np.where(logged < np.inf, metric.sign * trial.log[metric.column], np.inf)
            read = value_at(spending(trial, resource, len(logged)), logged, amounts)
            np.copyto(row, read, where=~np.isnan(read))
    return values


def spending(trial: Trial, resource: str, rows: int) -> Floats:
    """What a run had spent at each row of its log; nothing, of a resource that it does not use."""
    return trial.log.get(RESOURCES[resource], np.zeros(rows))


class Tally(NamedTuple):
    runs: int = 0
    """Those with a score."""
    failures: int = 0
    """Those that rank worst: failed, stopped, or without a feasible value."""


def tally(values: Iterable[Floats]) -> Tally:
    together = np.concatenate([*values, []])
    return Tally(int((~np.isnan(together)).sum()), int((together == np.inf).sum()))
