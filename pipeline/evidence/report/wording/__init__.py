"""Results in words and rounded numbers: the values, the verdict and the overview."""

from evostudy.pipeline.evidence.report.wording._overview import overview_of
from evostudy.pipeline.evidence.report.wording._values import (
    NOTHING,
    ResultLine,
    confidence,
    counted,
    describe_budget,
    describe_scale,
    describe_values,
    describe_winners,
    listed,
    percent,
    result_lines,
    show_share,
    show_value,
    show_values,
)
from evostudy.pipeline.evidence.report.wording._verdict import (
    caveats,
    controls,
    final_caveats,
    final_claims,
    from_both_sides,
    search_claims,
    winners_first,
)

__all__ = [
    "NOTHING",
    "ResultLine",
    "caveats",
    "confidence",
    "controls",
    "counted",
    "describe_budget",
    "describe_scale",
    "describe_values",
    "describe_winners",
    "final_caveats",
    "final_claims",
    "from_both_sides",
    "listed",
    "overview_of",
    "percent",
    "result_lines",
    "search_claims",
    "show_share",
    "show_value",
    "show_values",
    "winners_first",
]
