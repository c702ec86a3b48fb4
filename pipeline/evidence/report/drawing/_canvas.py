"""The frame that all figures share. Sizes are fixed, in inches: automatic layout is slow."""

from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import Bbox

from evostudy.pipeline.evidence.report.drawing._palette import COLOURS, Look

INK, MUTED, FAINT, GRID = "#1f2933", "#616e7c", "#c3cad2", "#e9ecf0"
LINE_HEIGHT = 0.17

STYLE: dict[str, Any] = {
    "svg.hashsalt": "evostudy",
    "svg.fonttype": "path",
    "text.parse_math": False,
    "font.family": "DejaVu Sans",
    "font.size": 8,
    "text.color": INK,
    "axes.edgecolor": FAINT,
    "axes.labelcolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": GRID,
    "lines.markersize": 4.5,
    "xtick.color": FAINT,
    "ytick.color": FAINT,
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": MUTED,
}

_NAMED_IN_A_CROWD = 5
_LETTER_WIDTH = 0.072
_TOP, _BOTTOM = 0.4, 0.5


class Key(NamedTuple):
    """A line of a legend."""

    text: str
    look: Look | None
    """None for the arms that are drawn in grey."""


def stand_out(arms: list[str]) -> list[str]:
    """Which of these arms, given best first, are named and coloured. The others are grey."""
    return arms if len(arms) <= len(COLOURS) else arms[:_NAMED_IN_A_CROWD]


def new_figure(title: str, width: float, plot_height: float) -> Figure:
    figure = Figure(figsize=(width, _TOP + plot_height + _BOTTOM))
    top = figure.get_figheight() - 0.2
    shown = shorten(title, int(width / _LETTER_WIDTH / 1.35))
    figure.text(0.1, top, shown, size=9.5, weight="bold", transform=figure.dpi_scale_trans)
    return figure


def plot_box(figure: Figure, left: float, right: float, bottom: float = 0, top: float = 0) -> Bbox:
    """The area within these margins; the last two add to the room for the labels and the title."""
    width, height = figure.get_size_inches()
    return Bbox([[left, bottom + _BOTTOM], [width - right, height - top - _TOP]])


def add_plot(figure: Figure, left: float, right: float, bottom: float = 0, top: float = 0) -> Axes:
    """Axes that fill a `plot_box`."""
    box = plot_box(figure, left, right, bottom, top)
    return figure.add_axes(Bbox(box.get_points() / figure.get_size_inches()).bounds)


def add_legend(figure: Figure, keys: list[Key]) -> None:
    """A column in the right margin, which is `legend_width` wide."""
    inches = figure.dpi_scale_trans
    left = figure.get_figwidth() - legend_width(keys) + 0.18
    for row, (text, look) in enumerate(keys):
        y = figure.get_figheight() - _TOP - (row + 0.5) * LINE_HEIGHT
        colour, marker = (look.colour, look.marker) if look else (FAINT, "_")
        figure.add_artist(Line2D([left], [y], color=colour, marker=marker, transform=inches))
        figure.text(left + 0.1, y, text, va="center_baseline", transform=inches)


def legend_width(keys: list[Key]) -> float:
    return 0.36 + text_width([key.text for key in keys])


def text_width(texts: list[str]) -> float:
    return _LETTER_WIDTH * max(map(len, texts), default=0)


def shorten(text: str, limit: int = 26) -> str:
    """One line that keeps both ends of a name, as swept arms differ at the end."""
    line = "".join(letter if letter.isprintable() else " " for letter in text)
    head = limit // 3
    return line if len(line) <= limit else f"{line[:head]}…{line[head + 1 - limit :]}"
