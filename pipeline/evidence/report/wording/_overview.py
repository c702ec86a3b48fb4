"""The findings that fit on a terminal's screen."""

import textwrap
from collections import defaultdict
from collections.abc import Iterator
from itertools import compress, islice

from evostudy.pipeline.evidence._overview import Overview
from evostudy.pipeline.evidence.report.analysis import Analysis, Findings
from evostudy.pipeline.evidence.report.wording import _verdict as verdict
from evostudy.pipeline.evidence.report.wording._values import (
    NOTHING,
    describe_values,
    describe_winners,
    listed,
    result_lines,
)

_MAX_ROWS = 40
_MAX_SOLUTIONS = 3
_RESULTS = ("problem", "arm", "runs", "failures", "median", "mean rank", "validation", "final test")
_RANKING = ("problems", "arm", "runs", "failures", "mean rank")


def overview_of(analysis: Analysis) -> Overview:
    if sum(len(found.summary) for found in analysis.problems.values()) <= _MAX_ROWS:
        headings, rows, legend = list(_RESULTS), analysis.gather(_results), _legend(analysis)
    else:
        headings, rows, legend = list(_RANKING), list(_ranking(analysis)), []
    if len(rows) > _MAX_ROWS:
        legend = [f"The first {_MAX_ROWS} of {len(rows):,} rows; all are in tables/ranking.csv."]
    filled = [set(column) != {NOTHING} for column in zip(*rows, strict=True)]
    claims = verdict.search_claims(analysis) + verdict.final_claims(analysis)
    return Overview(
        verdict=[claim.headline for claim in claims],
        caveats=list(verdict.caveats(analysis)),
        headings=list(compress(headings, filled)),
        rows=[list(compress(row, filled)) for row in rows[:_MAX_ROWS]],
        legend=legend,
        solutions=list(islice(_solutions(analysis), _MAX_SOLUTIONS)),
    )


def _legend(analysis: Analysis) -> list[str]:
    problems_of = defaultdict(list)
    for name, found in analysis.problems.items():
        if found.is_ranked:
            problems_of["Median", describe_values(found)].append(name)
        if found.splits and (meaning := describe_winners(found)):
            problems_of["Validation and final values", meaning].append(name)
    return [f"{what} on {listed(names, 3)}: {text}." for (what, text), names in problems_of.items()]


def _results(found: Findings) -> Iterator[list[str]]:
    for line in result_lines(found):
        rank = found.ranks[line.arm]
        yield [
            found.name,
            line.arm + " (excluded)" * line.excluded,
            line.runs,
            str(line.failures),
            line.median.value,
            NOTHING if rank is None else f"{rank:.2f}",
            line.validation.value,
            line.final.value,
        ]


def _ranking(analysis: Analysis) -> Iterator[list[str]]:
    for group in analysis.search.groups:
        for row in group.ranking:
            counts = f"{row.runs:,}", f"{row.failures:,}"
            yield [group.label, row.arm, *counts, f"{row.mean_rank.value:.2f}"]


def _solutions(analysis: Analysis) -> Iterator[str]:
    for name, found in analysis.problems.items():
        problem = analysis.record.problems[name]
        if found.solutions and problem.kind in ("function", "program"):
            best = found.solutions[0]
            point = textwrap.shorten(best.solution[:400], 200, placeholder=" …")
            shown = "the report has its source" if problem.is_program else point
            where = name + verdict.UNEQUAL * found.has_unequal_budgets
            yield f"Best on {where}, by {best.arm} with seed {best.seed}: {shown}"
