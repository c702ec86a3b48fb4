"""Runtimes to the targets that were fixed before the runs."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from evostudy.pipeline.evidence.report.analysis._contest import Contest, spending, tally
from evostudy.pipeline.evidence.report.analysis._trial import BEST, EVALUATIONS, Trial
from evostudy.pipeline.evidence.statistics import (
    Estimate,
    Floats,
    expected_running_time,
    first_hits,
    wilson_interval,
)

_DEFAULT_TARGETS_A_DECADE = 5


class TargetRow(NamedTuple):
    arm: str
    problem: str
    target: float
    runs: int
    failures: int
    successes: int
    success_rate: Estimate
    expected_running_time: float
    """In evaluations: `inf` without a success, null if a run's count is unknown."""


def target_hits(contest: Contest) -> dict[str, Floats]:
    """By arm, shape (scored runs, targets): the evaluations until each hit, or `inf`."""
    if not len(contest.targets):
        return {}
    rows = {
        arm: [_hits(contest, trial) for trial in trials if trial.scored]
        for arm, trials in contest.trials.items()
    }
    return {arm: np.array(hits) for arm, hits in rows.items() if hits}


def target_rows(contest: Contest, hits: dict[str, Floats], alpha: float) -> Iterator[TargetRow]:
    """Every declared target, or the whole decades among the default ones."""
    listed = slice(None, None, 1 if contest.problem.targets else _DEFAULT_TARGETS_A_DECADE)
    for arm, trials in contest.entrants.items():
        if arm not in hits:
            continue
        counts = tally([contest.values[arm]])
        spent = np.array([_evaluations_spent(contest, trial) for trial in trials])
        columns = (
            contest.targets[listed].tolist(),
            np.isfinite(hits[arm][:, listed]).sum(axis=0).tolist(),
            expected_running_time(hits[arm][:, listed], spent).tolist(),
        )
        for target, successes, runtime in zip(*columns, strict=True):
            rate = wilson_interval(successes, len(trials), alpha)
            yield TargetRow(arm, contest.name, target, *counts, successes, rate, runtime)


def _hits(contest: Contest, trial: Trial) -> Floats:
    """A failed run hits nothing, and neither does a run's overshoot."""
    if not (trial.completed and BEST in trial.log):
        return np.full(len(contest.targets), np.inf)
    resource, amount = contest.budget
    best = trial.log[BEST]
    within = spending(trial, resource, len(best)).searchsorted(amount, "right")
    evaluations = spending(trial, EVALUATIONS, len(best))
    return first_hits(evaluations[:within], best[:within], contest.targets)


def _evaluations_spent(contest: Contest, trial: Trial) -> float:
    """A run's evaluations within the common budget."""
    resource, amount = contest.budget
    evaluations = trial.total(EVALUATIONS)
    if evaluations is None:
        return math.nan
    if resource == EVALUATIONS:
        return min(evaluations, amount)
    went_on = trial.arm.budget.get(resource) != amount and (trial.total(resource) or 0) > amount
    return math.nan if went_on else evaluations
