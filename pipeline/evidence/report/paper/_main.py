"""The main table for a paper: a block for each problem, with every estimate and its interval."""

from itertools import compress

from evostudy.pipeline.evidence.report.analysis import Analysis, Findings
from evostudy.pipeline.evidence.report.paper._typesetting import Block, Row, Table
from evostudy.pipeline.evidence.report.wording import (
    ResultLine,
    confidence,
    describe_values,
    describe_winners,
    result_lines,
)

_HEADINGS = ("Runs", "Failures", "Median", "Interquartile mean", "Success", "Final test")


def main_table(analysis: Analysis) -> Table:
    problems = analysis.problems.values()
    wanted = [True] * 4 + [any(f.hits for f in problems), any(f.finals for f in problems)]
    caption = (
        f"Best feasible value at a common budget, with {confidence(analysis.record.alpha)} "
        "intervals." + " Success is reaching the hardest target." * wanted[4]
    )
    blocks = [
        Block(found.name, _meaning(found), [_row(at, wanted) for at in result_lines(found)])
        for found in problems
    ]
    headings = ["Arm", *compress(_HEADINGS, wanted)]
    return Table(f"{caption} {fine_print(analysis)}", headings, blocks)


def fine_print(analysis: Analysis) -> str:
    """What the caption of any table of medians must say."""
    return (
        "Failed, timed-out and infeasible runs rank worst. The best median is bold, "
        "which is no test of significance."
        + " Structure searches show their L0 proxy score, which proves nothing feasible."
        * any(found.is_by_proxy for found in analysis.problems.values())
        + " Some planned runs are missing, so this is partial." * analysis.record.partial
    )


def _meaning(found: Findings) -> str:
    final = describe_winners(found) if found.finals else None
    return describe_values(found) + (f"; final test: {final}" if final else "")


def _row(line: ResultLine, wanted: list[bool]) -> Row:
    shown = line.runs, line.failures, line.median, line.iqm, line.success, line.final
    name = line.arm + " (excluded)" * line.excluded
    bold = (_HEADINGS.index("Median"),) if line.is_best else ()
    return Row(name, list(map(str, compress(shown, wanted))), bold)
