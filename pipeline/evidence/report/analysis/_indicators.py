"""Indicators of fronts and archives, summed up over an arm's runs."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from evostudy.pipeline.evidence.report.analysis._contest import (
    HYPERVOLUME,
    QD_SCORE,
    Contest,
    Metric,
    tally,
)
from evostudy.pipeline.evidence.report.analysis._trial import Trial
from evostudy.pipeline.evidence.report.drawing import COLOURS
from evostudy.pipeline.evidence.statistics import Estimate, Floats, median

IGD_PLUS = Metric("igd_plus", "igd_plus", "IGD+")
COVERAGE = Metric("negated_coverage", "coverage", "coverage", sign=-1)
INDICATORS = (HYPERVOLUME, IGD_PLUS, QD_SCORE, COVERAGE)


class IndicatorRow(NamedTuple):
    """Not negated. A failure scores zero, or `inf` for IGD+."""

    arm: str
    problem: str
    indicator: str
    runs: int
    failures: int
    median: Estimate


def arms_that_log(contest: Contest, metric: Metric) -> list[str]:
    """The arms with this indicator; also those of which no run completed to show it."""
    logging = [
        arm
        for arm, trials in contest.entrants.items()
        if any(metric.column in trial.log for trial in trials)
    ]
    return list(contest.entrants) if logging and contest.metric in INDICATORS else logging


def indicator_rows(contest: Contest, alpha: float) -> Iterator[IndicatorRow]:
    """The logged indicators, at the common budget."""
    for metric in INDICATORS:
        for arm in arms_that_log(contest, metric):
            values = contest.values_at(contest.entrants[arm], contest.budget, metric)
            shown = np.where(values == np.inf, 0, -values) if metric.sign < 0 else values
            yield summarize(arm, contest, metric.column, shown, alpha)


def summarize(arm: str, contest: Contest, name: str, values: Floats, alpha: float) -> IndicatorRow:
    counts = tally([contest.values[arm]])
    return IndicatorRow(arm, contest.name, name, *counts, median(values, alpha))


def best_arms(contest: Contest, arms: list[str]) -> list[str]:
    """As many as a figure can tell apart by colour, best first."""
    return sorted(arms, key=lambda arm: median(contest.values[arm]).value)[: len(COLOURS)]


def median_run(contest: Contest, arm: str) -> Trial:
    """The run in the middle of an arm's scored runs; the worse one, if there are two."""
    trials = contest.entrants[arm]
    values = contest.values_at(trials, contest.budget, contest.metric)
    return trials[int(np.argsort(values, kind="stable")[len(trials) // 2])]
