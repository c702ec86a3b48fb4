"""A plot area made of plain lines and text.

A study has curves for each of its problems, and Matplotlib's own axes would double their cost.
"""

from matplotlib.artist import Artist
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox, BboxTransform, TransformedBbox

from evostudy.pipeline.evidence.report.drawing import _canvas as canvas
from evostudy.pipeline.evidence.report.drawing._rulers import Ruler

_TICK = 0.05


class Plot:
    """Draws its frame at once. What is added is placed by the rulers, and clipped."""

    def __init__(
        self, figure: Figure, x: Ruler, y: Ruler, labels: tuple[str, str], right: float
    ) -> None:
        self._figure, self.x = figure, x
        (x_places, x_texts), (y_places, y_texts) = x.ticks(), y.ticks()
        box = canvas.plot_box(figure, 0.42 + canvas.text_width(y_texts), right)
        to_inches = BboxTransform(Bbox([[x.low, y.low], [x.high, y.high]]), box)
        self._transform = to_inches + figure.dpi_scale_trans
        self._clip = TransformedBbox(box, figure.dpi_scale_trans)

        across = to_inches.transform([(place, y.low) for place in x_places])[:, 0]
        up = to_inches.transform([(x.low, place) for place in y_places])[:, 1]
        frame = [[(box.x0, box.y1), (box.x0, box.y0), (box.x1, box.y0)]]
        frame += [[(at, box.y0), (at, box.y0 - _TICK)] for at in across]
        self._rule([[(box.x0 - _TICK, at), (box.x1, at)] for at in up], canvas.GRID)
        self._rule(frame, canvas.FAINT)
        for at, text in zip(across, x_texts, strict=True):
            self._write(at, box.y0 - 0.19, text, ha="center")
        for at, text in zip(up, y_texts, strict=True):
            self._write(box.x0 - 0.09, at, text, ha="right", va="center_baseline")
        self._write(box.x0 + box.width / 2, box.y0 - 0.37, labels[0], ha="center")
        self._write(0.14, box.y0 + box.height / 2, labels[1], va="center", rotation="vertical")

    def add(self, artist: Artist) -> None:
        artist.set(transform=self._transform, clip_box=self._clip)
        self._figure.add_artist(artist)

    def _rule(self, lines: list[list[tuple[float, float]]], colour: str) -> None:
        inches = self._figure.dpi_scale_trans
        rules = LineCollection(lines, colors=colour, linewidths=0.8, transform=inches, zorder=0)
        self._figure.add_artist(rules)

    def _write(self, x: float, y: float, text: str, **layout: str) -> None:
        inches = self._figure.dpi_scale_trans
        self._figure.text(x, y, text, layout, color=canvas.MUTED, transform=inches)
