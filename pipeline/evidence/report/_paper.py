"""The main table, as Markdown and as LaTeX."""

import re
from collections.abc import Callable, Iterator

from evostudy.pipeline.evidence.report._analysis import Analysis
from evostudy.pipeline.evidence.report._wording import (
    NOTHING,
    confidence,
    describe_budget,
    describe_scale,
    result_lines,
)

_HEADINGS = ("Arm", "Runs", "Failures", "Median", "Interquartile mean", "Success", "Final test")
_MARKDOWN_SPECIAL = re.compile(r"[\\`*_{}\[\]<>()#+!|~$&:@]")
_NUMBER = re.compile(r"(-?\d(?:[\d.]|,(?=\d))*)(?:e(-?\d+))?")
_LATEX_SPECIAL = str.maketrans(
    {letter: rf"\{letter}" for letter in "&%$#_{}"}
    | {letter: f"{{{letter}}}" for letter in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        NOTHING: "--",
    }
)

_Block = tuple[str, str, list[list[str]]]
"""A problem's name, what its values mean, and its rows."""


def markdown_table(analysis: Analysis) -> bytes:
    columns = _columns(analysis)
    lines = [_caption(analysis)]
    for name, meaning, rows in _blocks(analysis, _markdown, str, "**{}**".format):
        lines += ["", f"**{name}**: {meaning}", ""]
        rule = [":--", *["--:"] * (len(_HEADINGS) - 1)]
        table = [list(_HEADINGS), rule, *rows]
        lines += ["| " + " | ".join(row[at] for at in columns) + " |" for row in table]
    return "\n".join([*lines, ""]).encode()


def latex_table(analysis: Analysis) -> bytes:
    columns = _columns(analysis)
    lines = [
        r"% Needs \usepackage{booktabs,longtable}",
        r"{\footnotesize\setlength{\tabcolsep}{4pt}",
        rf"\begin{{longtable}}{{l{'r' * (len(columns) - 1)}}}",
        rf"\caption{{{_latex(_caption(analysis))}}} \\",
    ]
    heading = [r"\toprule", " & ".join(_HEADINGS[at] for at in columns) + r" \\"]
    lines += [*heading, r"\endfirsthead", *heading, r"\endhead"]
    bold = r"{{\bfseries\boldmath {}}}".format
    for name, meaning, rows in _blocks(analysis, _latex, _latex_numbers, bold):
        lines += [
            r"\midrule",
            rf"\multicolumn{{{len(columns)}}}{{l}}{{{bold(name)}: {meaning}}} \\*",
        ]
        lines += [" & ".join(row[at] for at in columns) + r" \\" for row in rows]
    return "\n".join([*lines, r"\bottomrule", r"\end{longtable}}", ""]).encode()


def _caption(analysis: Analysis) -> str:
    return (
        f"Best feasible value at a common budget, with {confidence(analysis.record.alpha)} "
        "intervals. Failed, timed-out and infeasible runs rank worst. The best median is bold, "
        "which is no test of significance."
        + " Structure searches show their L0 proxy score, which proves nothing feasible."
        * any(found.is_by_proxy for found in analysis.problems.values())
        + (" Partial: some planned runs are missing." if analysis.record.partial else "")
    )


def _columns(analysis: Analysis) -> list[int]:
    problems = analysis.problems.values()
    optional = any(found.hits for found in problems), any(found.finals for found in problems)
    return [at for at, wanted in enumerate([True] * 5 + [*optional]) if wanted]


def _blocks(
    analysis: Analysis,
    text: Callable[[str], str],
    numbers: Callable[[str], str],
    bold: Callable[[str], str],
) -> Iterator[_Block]:
    for found in analysis.problems.values():
        rows = []
        for line in result_lines(found):
            shown = line.median, line.iqm, line.success, line.final
            median, *others = (numbers(str(value)) for value in shown)
            arm = text(line.arm) + (" (excluded)" if line.excluded else "")
            median = bold(median) if line.is_best else median
            rows.append([arm, line.runs, str(line.failures), median, *others])
        meaning = f"{describe_scale(found.scale)}, at {describe_budget(found.budget)}"
        yield text(found.name), meaning, rows


def _markdown(text: str) -> str:
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", " ".join(text.split()))


def _latex(text: str) -> str:
    return " ".join(text.split()).translate(_LATEX_SPECIAL)


def _latex_numbers(text: str) -> str:
    def in_math(number: re.Match[str]) -> str:
        power = rf"{{\cdot}}10^{{{number[2]}}}" if number[2] else ""
        return f"${number[1].replace(',', '{,}')}{power}$"

    return _NUMBER.sub(in_math, text.translate(_LATEX_SPECIAL))
