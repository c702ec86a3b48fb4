"""All that is kept of a problem once its runs have been read."""

from dataclasses import dataclass
from typing import Literal

from evostudy.pipeline.evidence.report.analysis import _charting as charting
from evostudy.pipeline.evidence.report.analysis._archives import archive_charts, retention_rows
from evostudy.pipeline.evidence.report.analysis._contest import (
    DEFAULT_PRECISIONS,
    PROXY,
    Budget,
    Contest,
    Scale,
)
from evostudy.pipeline.evidence.report.analysis._fronts import FrontRow, ParetoFronts
from evostudy.pipeline.evidence.report.analysis._indicators import (
    INDICATORS,
    IndicatorRow,
    arms_that_log,
    indicator_rows,
)
from evostudy.pipeline.evidence.report.analysis._lineage import LineageRow, lineages
from evostudy.pipeline.evidence.report.analysis._runs import RunRow, run_rows
from evostudy.pipeline.evidence.report.analysis._solutions import SolutionRow, solution_rows
from evostudy.pipeline.evidence.report.analysis._summary import (
    SpendRow,
    SummaryRow,
    compared_values,
    spend_rows,
    spenders,
    summary_rows,
)
from evostudy.pipeline.evidence.report.analysis._targets import TargetRow, target_hits, target_rows
from evostudy.pipeline.evidence.report.analysis._trial import MODEL_RESOURCES
from evostudy.pipeline.evidence.report.analysis._winners import (
    SplitRow,
    Splits,
    read_splits,
    split_rows,
)
from evostudy.pipeline.evidence.report.drawing import Chart
from evostudy.pipeline.evidence.statistics import Floats

Section = Literal["convergence", "fronts", "archives", "indicators", "winners", "spending"]


@dataclass(frozen=True)
class Findings:
    name: str
    scale: Scale
    winner_scale: Scale
    budget: Budget
    has_unequal_budgets: bool
    is_ranked: bool
    is_mixed: bool
    is_by_proxy: bool
    good_enough: float
    values: dict[str, Floats]
    finals: dict[str, Floats]
    hits: dict[str, Floats]
    """These three are by arm, and leave out the excluded ones."""
    runs: list[RunRow]
    summary: list[SummaryRow]
    targets: list[TargetRow]
    spends: list[SpendRow]
    splits: list[SplitRow]
    indicators: list[IndicatorRow]
    fronts: list[FrontRow]
    solutions: list[SolutionRow]
    lineages: list[list[LineageRow]]
    is_featured: bool
    """Whether the problem has figures, and a place of its own in the report."""
    charts: dict[Section, list[Chart]]

    @property
    def ranks(self) -> dict[str, float | None]:
        return {row.arm: row.rank for row in self.summary}

    @property
    def floor(self) -> float:
        """`good_enough` less any known optimum, without the rounding of that subtraction."""
        optimum, precision = self.scale.optimum or 0, DEFAULT_PRECISIONS[-1]
        return precision if self.good_enough == optimum + precision else self.good_enough - optimum


def examine(contest: Contest, alpha: float, stem: str | None) -> Findings:
    """`stem` names the problem's figures; without one, it gets none."""
    hits, splits, fronts = target_hits(contest), read_splits(contest), ParetoFronts(contest)
    finals = splits.get("final", {})
    return Findings(
        name=contest.name,
        scale=contest.scale_of(contest.metric),
        winner_scale=contest.winner_scale,
        budget=contest.budget,
        has_unequal_budgets=contest.has_unequal_budgets,
        is_ranked=contest.is_ranked,
        is_mixed=contest.is_mixed,
        is_by_proxy=contest.metric == PROXY,
        good_enough=contest.good_enough,
        values=compared_values(contest),
        finals=finals,
        hits={arm: hits[arm] for arm in contest.entrants if arm in hits},
        runs=list(run_rows(contest)),
        summary=list(summary_rows(contest, hits, finals, alpha)),
        targets=list(target_rows(contest, hits, alpha)),
        spends=list(spend_rows(contest, alpha)),
        splits=list(split_rows(contest.name, splits, alpha)),
        indicators=[*indicator_rows(contest, alpha), *retention_rows(contest, alpha)],
        fronts=list(fronts.rows()),
        solutions=list(solution_rows(contest)),
        lineages=list(lineages(contest)) if stem else [],
        is_featured=stem is not None,
        charts=_charts(contest, stem, splits, fronts) if stem else {},
    )


def _charts(
    contest: Contest, stem: str, splits: Splits, fronts: ParetoFronts
) -> dict[Section, list[Chart]]:
    resource, metric = contest.budget.resource, contest.metric
    curves = {
        "convergence": [("convergence", resource, metric, list(compared_values(contest)))],
        "indicators": [
            (other.column, resource, other, arms_that_log(contest, other))
            for other in INDICATORS
            if other != metric
        ],
        "spending": [
            (f"by_{other}", other, metric, spenders(contest, other))
            for other in MODEL_RESOURCES
            if other != resource
        ],
    }
    convergence, indicators, spending = (
        [
            charting.progress_chart(f"{kind}-{stem}", contest, axis, shown, arms)
            for kind, axis, shown, arms in wanted
            if arms
        ]
        for wanted in curves.values()
    )
    return {
        "convergence": convergence,
        "indicators": indicators,
        "spending": spending,
        "fronts": list(fronts.charts(f"fronts-{stem}")),
        "archives": list(archive_charts(f"archive-{stem}", contest)),
        "winners": [charting.winners_chart(f"winners-{stem}", contest, splits)] if splits else [],
    }
