"""Comparisons of runs that belong to no one study."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import pyarrow as pa

from evostudy.pipeline.evidence._record import ArmRecord, CellRecord, ProblemRecord
from evostudy.pipeline.evidence.report._csv import table_of
from evostudy.pipeline.evidence.report.analysis._contest import Contest
from evostudy.pipeline.evidence.report.analysis._suite import (
    PairRow,
    RankRow,
    compare_arms,
    declare_family,
    rank_groups,
)
from evostudy.pipeline.evidence.report.analysis._summary import (
    SummaryRow,
    compared_values,
    summary_rows,
)
from evostudy.pipeline.evidence.report.analysis._targets import target_hits
from evostudy.pipeline.evidence.report.analysis._trial import EVALUATIONS, read_trial
from evostudy.pipeline.results import Run

_UNDESCRIBED = ProblemRecord(kind="", settings={}, digest="", is_program=False)


class Comparison(NamedTuple):
    """Tables with the columns that they have in a bundle."""

    summary: pa.Table
    ranking: pa.Table
    pairwise: pa.Table


def compare_runs(runs: Iterable[tuple[str, str, Run]], alpha: float = 0.05) -> Comparison:
    """Compare runs, each given with the names of its arm and problem.

    The common budget on a problem is the fewest evaluations that any of its runs requested. If a
    completed run has no convergence log, there is none, and the summary's `budget` is null. The
    caller vouches that the runs are independent, and that one name means one problem.
    """
    given: dict[str, list[tuple[str, Run]]] = defaultdict(list)
    for arm, problem, run in sorted(
        runs, key=lambda named: (*named[:2], named[2].manifest.seed or 0)
    ):
        given[problem].append((arm, run))
    summary: list[SummaryRow] = []
    scores = {}
    for problem, entries in given.items():
        contest = _as_contest(problem, entries)
        summary += summary_rows(contest, target_hits(contest), {}, alpha)
        scores[problem] = compared_values(contest)
    ranks = [row for group in rank_groups(scores, alpha) for row in group.ranking]
    pairs, _ = compare_arms(scores, declare_family(sorted({row.arm for row in summary}), [], alpha))
    return Comparison(
        table_of(SummaryRow, summary), table_of(RankRow, ranks), table_of(PairRow, pairs)
    )


def _as_contest(problem: str, entries: list[tuple[str, Run]]) -> Contest:
    manifests = [run.manifest for _, run in entries]
    logged = all("convergence" in each.links for each in manifests if each.status == "completed")
    trials = defaultdict(list)
    for arm, run in entries:
        requested = run.manifest.requested_evaluations
        budget = {EVALUATIONS: float(requested)} if logged and requested else {}
        cell = CellRecord(arm, problem, run.manifest.seed or 0, id="", run=run.location)
        trials[arm].append(read_trial(cell, ArmRecord(arm, {}, budget), run))
    return Contest(problem, _UNDESCRIBED, trials)
