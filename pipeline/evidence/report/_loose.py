"""Comparisons of runs that belong to no one study."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import pyarrow as pa

from evostudy.pipeline.evidence._record import ArmRecord, CellRecord, ProblemRecord
from evostudy.pipeline.evidence.report._contest import Contest
from evostudy.pipeline.evidence.report._csv import table_of
from evostudy.pipeline.evidence.report._suite import (
    PairRow,
    RankRow,
    compare_arms,
    declare_family,
    rank_groups,
)
from evostudy.pipeline.evidence.report._summary import SummaryRow, compared_values, summary_rows
from evostudy.pipeline.evidence.report._targets import target_hits
from evostudy.pipeline.evidence.report._trial import EVALUATIONS, Trial, read_trial
from evostudy.pipeline.results import Run

_UNDESCRIBED = ProblemRecord(kind="", settings={}, digest="", is_program=False)


class Comparison(NamedTuple):
    """Tables with the columns that they have in a bundle."""

    summary: pa.Table
    ranking: pa.Table
    pairwise: pa.Table


def compare_runs(runs: Iterable[tuple[str, str, Run]], alpha: float = 0.05) -> Comparison:
    """Compare runs, each given with the names of its arm and problem.

    The common budget on a problem is the fewest evaluations that any of its runs requested. The
    caller vouches that the runs are independent, and that one name means one problem.
    """
    trials: dict[str, dict[str, list[Trial]]] = defaultdict(lambda: defaultdict(list))
    for arm, problem, run in runs:
        trials[problem][arm].append(_as_trial(arm, problem, run))
    arms = list(dict.fromkeys(arm for by_arm in trials.values() for arm in by_arm))
    summary, scores = [], {}
    for problem, by_arm in trials.items():
        ordered = {
            arm: sorted(by_arm[arm], key=lambda t: t.cell.seed) for arm in arms if arm in by_arm
        }
        contest = Contest(problem, _UNDESCRIBED, ordered)
        summary += summary_rows(contest, target_hits(contest), {}, alpha)
        scores[problem] = compared_values(contest)
    ranks = [row for group in rank_groups(scores, alpha) for row in group.ranking]
    pairs, _ = compare_arms(scores, declare_family(arms, [], alpha))
    return Comparison(
        table_of(SummaryRow, summary), table_of(RankRow, ranks), table_of(PairRow, pairs)
    )


def _as_trial(arm: str, problem: str, run: Run) -> Trial:
    cell = CellRecord(arm, problem, run.manifest.seed or 0, id="", run=run.location)
    budget = {EVALUATIONS: run.manifest.requested_evaluations or math.inf}
    return read_trial(cell, ArmRecord(arm, {}, budget), run)
