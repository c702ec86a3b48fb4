"""From raw runs to rows and charts: every number of a bundle is worked out here.

A run is read into a `Trial`, and the trials on one problem form a `Contest`, which fixes the common
budget, the metric and the targets. Its `Findings` are rows and charts, with a module for each kind.
The `Analysis` of a study adds the comparisons across problems.
"""

from evostudy.pipeline.evidence.report.analysis._charting import RESOURCE_LABELS
from evostudy.pipeline.evidence.report.analysis._contest import (
    HYPERVOLUME,
    OBJECTIVE,
    Budget,
    Contest,
    Scale,
    spending,
)
from evostudy.pipeline.evidence.report.analysis._findings import Findings, Section
from evostudy.pipeline.evidence.report.analysis._loose import Comparison, compare_runs
from evostudy.pipeline.evidence.report.analysis._runs import RunRow
from evostudy.pipeline.evidence.report.analysis._study import Analysis, Standings
from evostudy.pipeline.evidence.report.analysis._suite import Family, Group, PairRow, suite_of
from evostudy.pipeline.evidence.report.analysis._trial import BEST, EVALUATIONS, Trial

__all__ = [
    "BEST",
    "EVALUATIONS",
    "HYPERVOLUME",
    "OBJECTIVE",
    "RESOURCE_LABELS",
    "Analysis",
    "Budget",
    "Comparison",
    "Contest",
    "Family",
    "Findings",
    "Group",
    "PairRow",
    "RunRow",
    "Scale",
    "Section",
    "Standings",
    "Trial",
    "compare_runs",
    "spending",
    "suite_of",
]
