"""How an arm looks, in every figure and table."""

from typing import NamedTuple

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222")
"""Okabe and Ito's colour-blind safe palette, without its yellow, which is too pale on white."""

_SHAPES = (("o", "●"), ("s", "■"), ("^", "▲"), ("D", "◆"), ("v", "▼"), ("*", "★"))


class Look(NamedTuple):
    colour: str
    marker: str
    """Matplotlib's name for the shape."""
    glyph: str


def assign_looks(arms: list[str]) -> dict[str, Look]:
    """Seven colours and six shapes keep 42 arms apart."""
    return {
        arm: Look(COLOURS[place % len(COLOURS)], *_SHAPES[place % len(_SHAPES)])
        for place, arm in enumerate(arms)
    }
