"""The data behind the figures of progress, ranks and winners."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
import pyarrow as pa

from evostudy.pipeline.evidence.report._csv import table_of
from evostudy.pipeline.evidence.report.analysis._contest import OBJECTIVE, Contest, Metric, progress
from evostudy.pipeline.evidence.report.analysis._suite import Group, PairRow, RankRow
from evostudy.pipeline.evidence.report.analysis._trial import EVALUATIONS, Trial
from evostudy.pipeline.evidence.report.analysis._winners import Splits
from evostudy.pipeline.evidence.report.drawing import Chart, Columns, Curves, Ranking, Winners
from evostudy.pipeline.evidence.statistics import Floats, quartiles, runtime_ecdf

RESOURCE_LABELS = {"wall_seconds": "seconds", "model_calls": "model calls"}

_CHECKPOINTS = 60
_LOG_FROM_EVALUATIONS = 2000


def progress_chart(
    name: str, contest: Contest, resource: str, metric: Metric, arms: Sequence[str]
) -> Chart:
    """The median and quartiles of each arm's runs, over what they had spent of a resource."""
    trials = {arm: contest.entrants[arm] for arm in arms}
    totals = {arm: _totals(runs, resource) for arm, runs in trials.items()}
    limit = contest.budget.amount if resource == contest.budget.resource else math.inf
    if limit == math.inf:
        limit = float(np.nanmax([0, *np.concatenate(list(totals.values()))]))
    is_objective = metric == OBJECTIVE
    log_x = is_objective and resource == EVALUATIONS and limit >= _LOG_FROM_EVALUATIONS
    spent = _checkpoints(limit, log_x, whole=resource not in ("wall_seconds", "dollars"))
    scale = contest.scale_of(metric)
    blocks: list[Columns] = []
    for arm, runs in trials.items():
        best, middle, worst = map(scale.show, quartiles(progress(runs, resource, spent, metric)))
        low, high = (best, worst)[:: scale.sign]
        ended = np.sort(totals[arm]).searchsorted(spent, "left")
        blocks.append({"value": middle, "low": low, "high": high, "runs_ended": ended})
    has_target = is_objective and contest.problem.targets
    spec = Curves(
        name=name,
        title=contest.name,
        x_label=RESOURCE_LABELS.get(resource, resource),
        y_label=scale.label,
        log_x=log_x,
        y_scale="value" if scale.optimum is None else "distance",
        maximize=scale.sign < 0,
        target=float(scale.show(contest.targets)[-1]) if has_target else None,
    )
    return Chart(spec, _stack(arms, spent, blocks))


def ecdf_chart(name: str, title: str, hits: Sequence[dict[str, Floats]], limit: float) -> Chart:
    """`hits` has an entry for each problem, with the same arms. The problems count equally."""
    spent = _checkpoints(limit, log=True, whole=True)
    shares = [
        {"value": np.mean([runtime_ecdf(by_arm[arm], spent) for by_arm in hits], axis=0)}
        for arm in hits[0]
    ]
    spec = Curves(
        name=name,
        title=title,
        x_label=EVALUATIONS,
        y_label="share of targets reached",
        log_x=True,
        y_scale="share",
        maximize=True,
        name_all=True,
    )
    return Chart(spec, _stack(list(hits[0]), spent, shares))


def ranking_chart(name: str, title: str, group: Group, pairs: Sequence[PairRow]) -> Chart:
    unresolved = {frozenset(pair[:2]) for pair in pairs if pair.verdict == "inconclusive"}
    spans = _unresolved_spans([row.arm for row in group.ranking], unresolved)
    spec = Ranking(name=name, title=title, unresolved=list(spans))
    return Chart(spec, table_of(RankRow, group.ranking))


def winners_chart(name: str, contest: Contest, splits: Splits) -> Chart:
    scale = contest.winner_scale
    cells = [trial.cell for trials in contest.entrants.values() for trial in trials]
    data = {"arm": [cell.arm for cell in cells], "seed": [cell.seed for cell in cells]}
    values = {split: np.concatenate(list(by_arm.values())) for split, by_arm in splits.items()}
    shown = {split: scale.show(runs[~np.isnan(runs)]) for split, runs in values.items()}
    spec = Winners(
        name=name,
        title=contest.name,
        splits=list(splits),
        y_label=f"winner's {scale.label}",
        maximize=scale.sign < 0,
    )
    return Chart(spec, pa.table(data | shown))


def _totals(trials: list[Trial], resource: str) -> Floats:
    """What each completed run spent. No value is carried forward for any other."""
    return np.array([trial.total(resource) for trial in trials if trial.completed], dtype=float)


def _checkpoints(limit: float, log: bool, whole: bool) -> Floats:
    fractions = [step / _CHECKPOINTS for step in range(_CHECKPOINTS + 1)]
    places = [max(limit, 1) ** part if log else limit * part for part in fractions]
    return np.unique(np.round([*places, min(1, limit)]) if whole else places)


def _stack(arms: Sequence[str], spent: Floats, blocks: Sequence[Columns]) -> pa.Table:
    columns = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
    names = [arm for arm in arms for _ in range(len(spent))]
    return pa.table({"arm": names, "spent": np.tile(spent, len(arms)), **columns})


def _unresolved_spans(arms: list[str], pairs: set[frozenset[str]]) -> Iterator[tuple[int, int]]:
    """The longest runs of neighbours in the ranking among which no test is conclusive."""
    last = 0
    for first in range(len(arms)):
        start = last = max(last, first)
        while last + 1 < len(arms) and all(
            frozenset(pair) in pairs for pair in combinations(arms[first : last + 2], 2)
        ):
            last += 1
        if last > start:
            yield first, last
