"""A row for every planned run, and what each arm's runs cost."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from evostudy.pipeline.evidence.report.analysis._contest import OBJECTIVE, Contest
from evostudy.pipeline.evidence.report.analysis._trial import BEST, Trial


class RunRow(NamedTuple):
    arm: str
    problem: str
    seed: int
    status: str
    best_at_budget: float | None
    """None unless the run completed and had a feasible value within the common budget."""
    budget: float | None
    budget_resource: str
    metric: str
    compared_value: float
    """What ranks the run: `inf` for a failure, and null for a run without a score."""
    best: float | None
    """The best feasible value of the whole run, however it ended."""
    train: float | None
    validation: float | None
    final: float | None
    excluded: bool
    reason: str | None
    requested_evaluations: int | None
    actual_evaluations: int | None
    known_evaluations: int
    """A lower bound, for when the actual count is unknown."""
    invalid_evaluations: int | None
    elapsed_seconds: float | None
    attempts: int
    model_calls: int | None
    input_tokens: int | None
    output_tokens: int | None
    dollars: float | None
    method: str
    cell_id: str
    run: str | None


class CostRow(NamedTuple):
    """Totals over the runs of an arm that were executed. One unknown part makes a total unknown."""

    arm: str
    excluded: bool
    runs: int
    failures: int
    attempts: int
    requested_evaluations: int | None
    actual_evaluations: int | None
    known_evaluations: int
    invalid_evaluations: int | None
    elapsed_seconds: float | None
    model_calls: int | None
    input_tokens: int | None
    output_tokens: int | None
    dollars: float | None


def run_rows(contest: Contest) -> Iterator[RunRow]:
    for arm, trials in contest.trials.items():
        best = contest.values[arm]
        compared = np.maximum(best, contest.good_enough)
        if contest.metric != OBJECTIVE:
            best = contest.values_at(trials, contest.budget, OBJECTIVE)
        for row in zip(trials, best.tolist(), compared.tolist(), strict=True):
            yield _run_row(contest, *row)


def cost_rows(arms: Sequence[str], runs: Sequence[RunRow]) -> list[CostRow]:
    executed = defaultdict(list)
    for run in runs:
        if run.status not in ("missing", "skipped"):
            executed[run.arm].append(run)
    return [_cost_row(executed[arm]) for arm in arms if arm in executed]


def _run_row(contest: Contest, trial: Trial, best: float, compared: float) -> RunRow:
    cell, manifest = trial.cell, trial.manifest
    winner, usage = manifest.winner, manifest.usage
    reason = manifest.cause or trial.arm.excluded
    if trial.completed and compared == math.inf:
        reason = "no feasible result within the common budget"
    return RunRow(
        arm=cell.arm,
        problem=cell.problem,
        seed=cell.seed,
        status=trial.status,
        best_at_budget=_if_finite(best),
        budget=_if_finite(contest.budget.amount),
        budget_resource=contest.budget.resource,
        metric=contest.metric.name,
        compared_value=compared,
        best=_if_finite(float(trial.log[BEST][-1])) if BEST in trial.log else None,
        train=winner.train if winner else None,
        validation=winner.validation if winner else None,
        final=cell.final.value if cell.final else None,
        excluded=trial.arm.excluded is not None,
        reason=reason,
        requested_evaluations=manifest.requested_evaluations,
        actual_evaluations=manifest.actual_evaluations,
        known_evaluations=manifest.actual_evaluations
        or manifest.runner.known_evaluations_lower_bound
        or 0,
        invalid_evaluations=trial.invalid_evaluations,
        elapsed_seconds=manifest.elapsed_seconds,
        attempts=cell.attempts,
        model_calls=usage.model_calls if usage else None,
        input_tokens=usage.input_tokens if usage else None,
        output_tokens=usage.output_tokens if usage else None,
        dollars=usage.dollars if usage else None,
        method=trial.arm.method,
        cell_id=cell.id,
        run=cell.run,
    )


def _cost_row(runs: list[RunRow]) -> CostRow:
    return CostRow(
        arm=runs[0].arm,
        excluded=runs[0].excluded,
        runs=len(runs),
        failures=sum(run.compared_value == math.inf for run in runs),
        attempts=sum(run.attempts for run in runs),
        requested_evaluations=_total([run.requested_evaluations for run in runs]),
        actual_evaluations=_total([run.actual_evaluations for run in runs]),
        known_evaluations=sum(run.known_evaluations for run in runs),
        invalid_evaluations=_total([run.invalid_evaluations for run in runs]),
        elapsed_seconds=_total([run.elapsed_seconds for run in runs]),
        model_calls=_total([run.model_calls for run in runs]),
        input_tokens=_total([run.input_tokens for run in runs]),
        output_tokens=_total([run.output_tokens for run in runs]),
        dollars=_total([run.dollars for run in runs]),
    )


def _total[Number: (int, float)](parts: list[Number | None]) -> Number | None:
    known = [part for part in parts if part is not None]
    # `sum` rounds floats differently from one Python version to the next.
    return type(known[0])(math.fsum(known)) if len(known) == len(parts) else None


def _if_finite(value: float) -> float | None:
    return value if math.isfinite(value) else None
