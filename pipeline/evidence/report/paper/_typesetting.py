"""Tables as Markdown and as LaTeX."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import zip_longest
from typing import NamedTuple

from evostudy.pipeline.evidence.report.wording import NOTHING

_MARKDOWN_SPECIAL = re.compile(r"[\\`*_{}\[\]<>()#+!|~$&:@]")
_NUMBER = re.compile(r"(-?\d(?:[\d.]|,(?=\d))*)(?:e(-?\d+))?")
# pdfLaTeX refuses these in text, and arms have names such as (μ,λ)-ES. It has no omicron, and no
# capitals that look like Latin ones.
_GREEK = {
    letter: f"$\\{name.title() if letter.isupper() else name}$"
    for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
    for name in [unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")]
} | {"\N{MICRO SIGN}": r"$\mu$"}
_LIGATURE = re.compile(r"([-,])(?=\1)")
_LATEX_SPECIAL = str.maketrans(
    {letter: rf"\{letter}" for letter in "&%$#_{}"}
    | {letter: f"{{{letter}}}" for letter in "[]*"}
    | _GREEK
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "≤": r"$\le$",
        "≥": r"$\ge$",
        "⊕": r"$\oplus$",
        "⊖": r"$\ominus$",
        NOTHING: r"\textendash{}",
    }
)


class Row(NamedTuple):
    name: str
    numbers: list[str]
    bold: tuple[int, ...] = ()
    """Places in `numbers`."""
    marks: tuple[str, ...] = ()
    """A sign to follow each number."""


class Block(NamedTuple):
    """Rows under a title of their own."""

    title: str
    meaning: str
    rows: list[Row]


class Table(NamedTuple):
    caption: str
    headings: list[str]
    blocks: list[Block]


def as_markdown(tables: Iterable[Table]) -> bytes:
    parts = []
    for caption, headings, blocks in tables:
        parts.append(_markdown(caption))
        head = [list(map(_markdown, headings)), [":--", *["--:"] * (len(headings) - 1)]]
        for title, meaning, rows in blocks:
            body = list(map(_markdown_cells, rows))
            parts.append(f"**{_markdown(title)}**: {meaning}")
            parts.append("\n".join(f"| {' | '.join(cells)} |" for cells in head + body))
    return ("\n\n".join(parts) + "\n").encode()


def as_latex(tables: Iterable[Table]) -> bytes:
    lines = [r"% Needs \usepackage{booktabs,longtable}"]
    for caption, headings, blocks in tables:
        head = [r"\toprule", " & ".join(map(_latex, headings)) + r" \\"]
        lines += [
            r"{\footnotesize\setlength{\tabcolsep}{6pt}",
            # A table that is wider than the text reaches into both margins alike.
            r"\setlength{\LTleft}{-4cm plus 1fill}\setlength{\LTright}{\LTleft}",
            rf"\begin{{longtable}}{{l{'r' * (len(headings) - 1)}}}",
            rf"\caption{{{_latex(caption)}}} \\",
            *[*head, r"\endfirsthead", *head, r"\endhead"],
        ]
        for title, meaning, rows in blocks:
            text = f"{_bold(_latex(title))}: {_latex(meaning)}"
            lines += [r"\midrule", rf"\multicolumn{{{len(headings)}}}{{l}}{{{text}}} \\*"]
            lines += map(_latex_row, rows)
        lines += [r"\bottomrule", r"\end{longtable}}"]
    return "\n".join([*lines, ""]).encode()


def _markdown_cells(row: Row) -> list[str]:
    numbers = (f"**{text}**" if at in row.bold else text for at, text in enumerate(row.numbers))
    marked = zip_longest(numbers, row.marks, fillvalue="")
    return [_markdown(row.name), *(f"{number} {mark}".strip() for number, mark in marked)]


def _markdown(text: str) -> str:
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", " ".join(text.split()))


def _latex_row(row: Row) -> str:
    numbers = map(_latex_numbers, row.numbers)
    cells = (_bold(text) if at in row.bold else text for at, text in enumerate(numbers))
    # Marks take no width, so that the digits of a column stay in line.
    marks = (rf"\rlap{{\,{_latex(mark)}}}" if mark else "" for mark in row.marks)
    marked = map("".join, zip_longest(cells, marks, fillvalue=""))
    return " & ".join([_latex(row.name), *marked]) + r" \\"


def _bold(latex: str) -> str:
    return rf"{{\bfseries\boldmath {latex}}}"


def _latex(text: str) -> str:
    return _LIGATURE.sub(r"\1{}", " ".join(text.split()).translate(_LATEX_SPECIAL))


def _latex_numbers(text: str) -> str:
    def in_math(number: re.Match[str]) -> str:
        power = rf"{{\cdot}}10^{{{number[2]}}}" if number[2] else ""
        return f"${number[1].replace(',', '{,}')}{power}$"

    return _NUMBER.sub(in_math, text.translate(_LATEX_SPECIAL))
