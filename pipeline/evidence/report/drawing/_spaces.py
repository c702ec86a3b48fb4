"""Objective space and descriptor space: Pareto fronts and archives."""

from itertools import combinations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from evostudy.pipeline.evidence.report.drawing import _canvas as canvas
from evostudy.pipeline.evidence.report.drawing._charts import Archive, Columns, Fronts
from evostudy.pipeline.evidence.report.drawing._palette import Look
from evostudy.pipeline.evidence.report.drawing._rulers import Ruler, linear_ruler, value_ruler
from evostudy.pipeline.evidence.statistics import Floats

_MAX_PANELS = 6
_MAX_POINTS = 300
_PANEL_HEIGHT = 2.3
_VORONOI_PIXELS = 240


def draw_fronts(spec: Fronts, data: Columns, looks: dict[str, Look]) -> Figure:
    arms = list(dict.fromkeys(data["arm"].tolist()))
    keys = [canvas.Key(canvas.shorten(arm), looks[arm]) for arm in arms]
    points = np.transpose([data[f"f{number}"] for number in range(1, len(spec.labels) + 1)])
    rulers = [linear_ruler(values) for values in points.T]
    panels = list(combinations(range(len(rulers)), 2))[:_MAX_PANELS]
    across = min(len(panels), 3)
    down, width = len(panels) // across, 5.4 if across == 1 else 9.5
    row_height, right = _PANEL_HEIGHT + 0.5, canvas.legend_width(keys)
    figure = canvas.new_figure(spec.title, width, down * row_height - 0.5)
    canvas.add_legend(figure, keys)
    for place, (x, y) in enumerate(panels):
        row, column = divmod(place, across)
        start, end = ((width - right) * edge / across for edge in (column, column + 1))
        left = start + 0.42 + canvas.text_width(rulers[y].ticks()[1])
        axes = canvas.add_plot(
            figure, left, width - end, (down - 1 - row) * row_height, row * row_height
        )
        rulers[x].mark(axes.xaxis, canvas.shorten(spec.labels[x], 36))
        rulers[y].mark(axes.yaxis, canvas.shorten(spec.labels[y], 36))
        placed = np.transpose([rulers[x].place(points[:, x]), rulers[y].place(points[:, y])])
        for arm in reversed(arms):
            parts = {
                part: _thinned(placed[(data["arm"] == arm) & (data["part"] == part)])
                for part in ("best", "median", "worst")
            }
            colour, marker, _ = looks[arm]
            if len(rulers) == 2:
                _draw_surfaces(axes, parts, looks[arm])
            else:
                axes.plot(*parts["median"].T, marker, color=colour, markersize=2.5)
    return figure


def draw_archive(spec: Archive, data: Columns) -> Figure:
    figure = canvas.new_figure(spec.title, 5.4, 3)
    x_ruler, y_ruler = Ruler(*spec.extent[:2]), Ruler(*spec.extent[2:])
    axes = canvas.add_plot(figure, 0.42 + canvas.text_width(y_ruler.ticks()[1]), 1.3)
    shades = value_ruler(np.array(spec.quality_range))
    image = axes.imshow(
        shades.place(_rasterize(spec, data)),
        cmap="viridis_r",
        vmin=shades.low,
        vmax=shades.high,
        extent=spec.extent,
        origin="lower",
        aspect="auto",
        interpolation="none",
    )
    x_ruler.mark(axes.xaxis, canvas.shorten(spec.x_label, 44))
    y_ruler.mark(axes.yaxis, canvas.shorten(spec.y_label, 44))
    axes.spines[:].set_visible(True)
    scale = canvas.add_plot(figure, 4.25, 1.03)
    figure.colorbar(image, cax=scale)
    shades.mark(scale.yaxis, "quality (lower is better)")
    return figure


def _draw_surfaces(axes: Axes, parts: dict[str, Floats], look: Look) -> None:
    right, top = axes.get_xlim()[1], axes.get_ylim()[1]
    for part, corners in parts.items():
        if not len(corners):
            continue
        x, y = corners.T
        style = {"linewidth": 1.4} if part == "median" else {"linewidth": 0.6, "alpha": 0.55}
        axes.step([x[0], *x, right], [top, *y, y[-1]], where="post", color=look.colour, **style)  # type: ignore[arg-type]
    marked = parts["median"][:: max(1, len(parts["median"]) // 4)]
    axes.plot(*marked.T, look.marker, color=look.colour)


def _thinned(points: Floats) -> Floats:
    kept = np.linspace(0, len(points) - 1, min(len(points), _MAX_POINTS)).round().astype(int)
    return points.take(kept, axis=0)


def _rasterize(spec: Archive, data: Columns) -> Floats:
    """Shape (rows, columns): the quality of the niche whose centre is nearest to each pixel."""
    from scipy.spatial import KDTree  # Slow to import, and few studies have archives.

    columns, rows = spec.grid_shape or (_VORONOI_PIXELS, _VORONOI_PIXELS)
    left, right, bottom, top = spec.extent
    centres = np.transpose(
        [(data["x"] - left) / (right - left), (data["y"] - bottom) / (top - bottom)]
    )
    pixels = np.meshgrid((np.arange(columns) + 0.5) / columns, (np.arange(rows) + 0.5) / rows)
    _, nearest = KDTree(centres).query(np.stack(pixels, axis=-1))
    return np.asarray(data["quality"][nearest])
