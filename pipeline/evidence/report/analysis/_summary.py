"""Each arm's result on one problem."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from evostudy.pipeline.evidence.report.analysis._contest import (
    OBJECTIVE,
    PROXY,
    Budget,
    Contest,
    tally,
)
from evostudy.pipeline.evidence.report.analysis._suite import suite_of
from evostudy.pipeline.evidence.report.analysis._trial import RESOURCES
from evostudy.pipeline.evidence.statistics import (
    Estimate,
    Floats,
    interquartile_mean,
    median,
    problem_ranks,
    wilson_interval,
)


class SummaryRow(NamedTuple):
    arm: str
    problem: str
    runs: int
    """Every planned run: the sum of the next seven columns, less `infeasible`."""
    completed: int
    infeasible: int
    """Completed runs without a feasible result, or a proxy's score, within the common budget."""
    failed: int
    timed_out: int
    stopped: int
    """Cancelled or interrupted."""
    skipped: int
    missing: int
    excluded: bool
    metric: str
    budget: float | None
    budget_resource: str
    median: Estimate
    """`inf` if at least half of the scored runs rank worst."""
    degenerate: bool
    """The median's interval has no width, or there is just one run to make it from."""
    iqm: Estimate
    rank: float | None
    feasible_rate: Estimate
    success_rate: Estimate
    """The share of scored runs that reach the hardest target."""
    targets_reached: float | None
    final_median: float | None

    @property
    def failures(self) -> int:
        return self.infeasible + self.failed + self.timed_out + self.stopped

    @property
    def scored(self) -> int:
        return self.runs - self.skipped - self.missing


class SpendRow(NamedTuple):
    """An exploratory comparison at equal spending of another resource."""

    problem: str
    resource: str
    amount: float
    arm: str
    runs: int
    failures: int
    median: Estimate


def compared_values(contest: Contest) -> dict[str, Floats]:
    """The values that take part in rankings and tests."""
    arms = contest.entrants if contest.is_ranked else ()
    return {arm: np.maximum(contest.values[arm], contest.good_enough) for arm in arms}


def summary_rows(
    contest: Contest, hits: dict[str, Floats], finals: dict[str, Floats], alpha: float
) -> Iterator[SummaryRow]:
    compared = compared_values(contest)
    ranks = problem_ranks(suite_of([compared], list(compared))[0]) if compared else np.empty(0)
    rank_of = dict(zip(compared, ranks.round(12).tolist(), strict=True))
    for arm, trials in contest.trials.items():
        values, statuses = contest.values[arm], Counter(trial.status for trial in trials)
        is_by_proxy = contest.metric == PROXY
        proven = contest.values_at(trials, contest.budget, OBJECTIVE) if is_by_proxy else values
        scored, failures = tally([proven])
        middle = median(values, alpha)
        reached = np.isfinite(hits.get(arm, np.empty((0, 1))))
        yield SummaryRow(
            arm=arm,
            problem=contest.name,
            runs=len(trials),
            completed=statuses["completed"],
            infeasible=int((values[[trial.completed for trial in trials]] == np.inf).sum()),
            failed=statuses["failed"],
            timed_out=statuses["timed_out"],
            stopped=statuses["cancelled"] + statuses["interrupted"],
            skipped=statuses["skipped"],
            missing=statuses["missing"],
            excluded=trials[0].arm.excluded is not None,
            metric=contest.metric.name,
            budget=contest.budget.amount if math.isfinite(contest.budget.amount) else None,
            budget_resource=contest.budget.resource,
            median=middle,
            degenerate=scored > 0 and not middle.low < middle.high,
            iqm=interquartile_mean(values, alpha),
            rank=rank_of.get(arm),
            feasible_rate=wilson_interval(scored - failures, scored, alpha),
            success_rate=wilson_interval(int(reached[:, -1].sum()), len(reached), alpha),
            targets_reached=float(reached.mean()) if len(reached) else None,
            final_median=median(finals[arm], alpha).value if arm in finals else None,
        )


def spenders(contest: Contest, resource: str) -> list[str]:
    """The arms whose completed runs all logged how much of a resource they spent."""
    logged = {
        arm: [
            RESOURCES[resource] in trial.log and trial.total(resource) is not None
            for trial in trials
            if trial.completed
        ]
        for arm, trials in contest.entrants.items()
    }
    return [arm for arm, runs in logged.items() if runs and all(runs)]


def spend_rows(contest: Contest, alpha: float) -> Iterator[SpendRow]:
    """Values at what the most frugal arm spent in its median run, for each other resource."""
    for resource in RESOURCES:
        arms = spenders(contest, resource)
        if resource == contest.budget.resource or len(arms) < 2 or not contest.is_ranked:
            continue
        totals = [
            [trial.total(resource) or 0 for trial in contest.entrants[arm] if trial.completed]
            for arm in arms
        ]
        budget = Budget(resource, min(float(np.median(spent)) for spent in totals))
        for arm in arms:
            values = contest.values_at(contest.entrants[arm], budget, contest.metric)
            yield SpendRow(contest.name, *budget, arm, *tally([values]), median(values, alpha))
