"""A whole study, analysed one problem at a time so that few runs are in memory at once."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from evostudy.pipeline.evidence._record import CellRecord, StudyRecord
from evostudy.pipeline.evidence.report._csv import table_of
from evostudy.pipeline.evidence.report._names import FileNames
from evostudy.pipeline.evidence.report.analysis import _suite as suite
from evostudy.pipeline.evidence.report.analysis._charting import ecdf_chart, ranking_chart
from evostudy.pipeline.evidence.report.analysis._contest import Contest
from evostudy.pipeline.evidence.report.analysis._extras import ExtraEvidence
from evostudy.pipeline.evidence.report.analysis._findings import Findings, examine
from evostudy.pipeline.evidence.report.analysis._fronts import FrontRow
from evostudy.pipeline.evidence.report.analysis._indicators import IndicatorRow
from evostudy.pipeline.evidence.report.analysis._lineage import LineageRow
from evostudy.pipeline.evidence.report.analysis._runs import CostRow, RunRow, cost_rows
from evostudy.pipeline.evidence.report.analysis._solutions import SolutionRow
from evostudy.pipeline.evidence.report.analysis._summary import SpendRow, SummaryRow
from evostudy.pipeline.evidence.report.analysis._targets import TargetRow
from evostudy.pipeline.evidence.report.analysis._trial import EVALUATIONS, read_trial
from evostudy.pipeline.evidence.report.analysis._winners import SplitRow
from evostudy.pipeline.evidence.report.drawing import Chart
from evostudy.pipeline.results import Run

MAX_FEATURED_PROBLEMS = 120
MAX_FEATURED_GROUPS = 6


@dataclass(frozen=True)
class Standings:
    """The outcome of the declared comparisons, on one kind of data."""

    groups: list[suite.Group]
    pairs: list[suite.PairRow]
    beyond: list[suite.BeyondRow]

    @classmethod
    def of(cls, scores: suite.Scores, family: suite.Family) -> "Standings":
        return cls(suite.rank_groups(scores, family.alpha), *suite.compare_arms(scores, family))

    @property
    def ranks(self) -> list[suite.RankRow]:
        return [row for group in self.groups for row in group.ranking]

    @property
    def contested(self) -> list[suite.Group]:
        """The largest groups among those that have more than one arm."""
        return [group for group in self.groups if len(group.ranking) > 1][:MAX_FEATURED_GROUPS]


class Analysis:
    """`visit` sees each problem's runs, before they are dropped."""

    def __init__(
        self,
        record: StudyRecord,
        open_run: Callable[[str], Run],
        visit: Callable[[Contest], None],
    ) -> None:
        self.record = record
        self.problems: dict[str, Findings] = {}
        self.extras = ExtraEvidence()
        stems, stride = FileNames(), math.ceil(len(record.problems) / MAX_FEATURED_PROBLEMS)
        for place, contest in enumerate(_read_contests(record, open_run)):
            visit(contest)
            self.extras.add(contest)
            stem = None if place % stride else stems.claim(contest.name)
            self.problems[contest.name] = examine(contest, record.alpha, stem)
        arms = [name for name, arm in record.arms.items() if arm.excluded is None]
        self.family = suite.declare_family(arms, record.comparisons, record.alpha)
        self._scores = {name: found.values for name, found in self.problems.items()}
        self.search = Standings.of(self._scores, self.family)
        finals = {name: found.finals for name, found in self.problems.items() if found.finals}
        self.final = Standings.of(finals, self.family)

    @cached_property
    def runs(self) -> list[RunRow]:
        """In the order of the record's cells."""
        by_cell = {row[:3]: row for row in self.gather(lambda found: found.runs)}
        return [by_cell[cell.arm, cell.problem, cell.seed] for cell in self.record.cells]

    @cached_property
    def costs(self) -> list[CostRow]:
        return cost_rows(list(self.record.arms), self.runs)

    @cached_property
    def ranking_charts(self) -> list[Chart]:
        return [
            ranking_chart(f"ranking-{number}", f"Ranking {group.place}", group, self.search.pairs)
            for number, group in enumerate(self.search.contested, 1)
        ]

    @cached_property
    def ecdf_charts(self) -> list[Chart]:
        """One for each set of arms that ran the same problems with targets."""
        groups = defaultdict(list)
        for found in self.problems.values():
            if found.hits:
                groups[tuple(found.hits)].append(found)
        largest = sorted(groups.values(), key=len, reverse=True)[:MAX_FEATURED_GROUPS]
        return [
            ecdf_chart(
                f"ecdf-{number}",
                f"Targets reached: {suite.label_problems([found.name for found in group])}",
                [found.hits for found in group],
                max(map(_evaluations_shown, group)),
            )
            for number, group in enumerate(largest, 1)
        ]

    @property
    def charts(self) -> list[Chart]:
        by_section = self.gather(lambda found: found.charts.values())
        own = [chart for charts in by_section for chart in charts]
        return [*self.ranking_charts, *self.ecdf_charts, *own, *self.extras.charts]

    def gather[Row](self, rows_of: Callable[[Findings], Iterable[Row]]) -> list[Row]:
        return [row for found in self.problems.values() for row in rows_of(found)]

    def tables(self) -> dict[str, pa.Table]:
        """By name. Beyond the first four, a table without rows is left out."""
        always = {
            "summary": table_of(SummaryRow, self.gather(lambda found: found.summary)),
            "ranking": table_of(suite.RankRow, self.search.ranks),
            "pairwise": table_of(suite.PairRow, self.search.pairs),
            "costs": table_of(CostRow, self.costs),
        }
        splits = self.gather(lambda found: found.splits)
        if self.record.final.state == "done":
            tested = [row for row in splits if self.problems[row.problem].finals]
            always["final_test"] = table_of(SplitRow, tested)
        by_problem = list(suite.problem_pair_rows(self._scores, self.family))
        steps = [step for line in self.gather(lambda found: found.lineages) for step in line]
        optional = {
            "pairwise_by_problem": table_of(suite.ProblemPairRow, by_problem),
            "pairwise_beyond_suite": table_of(suite.BeyondRow, self.search.beyond),
            "targets": table_of(TargetRow, self.gather(lambda found: found.targets)),
            "equal_spending": table_of(SpendRow, self.gather(lambda found: found.spends)),
            "indicators": table_of(IndicatorRow, self.gather(lambda found: found.indicators)),
            "fronts": table_of(FrontRow, self.gather(lambda found: found.fronts)),
            "winners": table_of(SplitRow, splits),
            "solutions": table_of(SolutionRow, self.gather(lambda found: found.solutions)),
            "final_ranking": table_of(suite.RankRow, self.final.ranks),
            "final_pairwise": table_of(suite.PairRow, self.final.pairs),
            "lineage": table_of(LineageRow, steps),
            **self.extras.tables(),
        }
        return always | {name: table for name, table in optional.items() if len(table)}


def _read_contests(record: StudyRecord, open_run: Callable[[str], Run]) -> Iterator[Contest]:
    cells: dict[str, dict[str, list[CellRecord]]] = defaultdict(lambda: defaultdict(list))
    for cell in record.cells:
        cells[cell.problem][cell.arm].append(cell)
    for name, problem in record.problems.items():
        arms = {arm: each.on(problem) for arm, each in record.arms.items() if arm in cells[name]}
        trials = {
            arm: [
                read_trial(cell, described, open_run(cell.run) if cell.run else None)
                for cell in cells[name][arm]
            ]
            for arm, described in arms.items()
        }
        if trials:
            yield Contest(name, problem, trials)


def _evaluations_shown(found: Findings) -> float:
    """The common budget, or else as far as the last hit."""
    if found.budget.resource == EVALUATIONS and math.isfinite(found.budget.amount):
        return found.budget.amount
    hits = np.concatenate(list(found.hits.values()))
    return float(hits[np.isfinite(hits)].max(initial=10))
