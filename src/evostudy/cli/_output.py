"""Printing for people and for programs."""

import re
import sys
from collections.abc import Sequence

import msgspec


def print_json(value: object) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")


def print_note(text: object) -> None:
    print(printable(str(text)), file=sys.stderr)


def print_table(
    header: Sequence[str], rows: Sequence[Sequence[object]], texts: int | None = None
) -> None:
    """Text to the left and numbers to the right. Only the display is rounded.

    For numbers that are written out already, `texts` says how many columns come before them.
    """
    lines = [list(header), *([_shown(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    is_text = [any(isinstance(row[i], str) for row in rows) for i in range(len(header))]
    if texts is not None:
        is_text = [i < texts for i in range(len(header))]
    for line in lines:
        cells = zip(line, widths, is_text, strict=True)
        print(
            "  ".join(cell.ljust(w) if text else cell.rjust(w) for cell, w, text in cells).rstrip()
        )


def dollars(amount: float) -> str:
    """To the cent, unless that would hide most of it."""
    return f"${amount:.4f}" if 0 < amount < 0.1 else f"${amount:,.2f}"


def printable(text: str) -> str:
    """Text from a file or a model, without what a terminal would act on."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text)


def _shown(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:.6g}"
    return f"{value:,}" if type(value) is int else printable(str(value))
