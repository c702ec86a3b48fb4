"""The figures that runs describe themselves: lines, points, a heat map and arrows."""

from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from evostudy.pipeline.evidence.report.drawing import _canvas as canvas
from evostudy.pipeline.evidence.report.drawing._charts import Columns, Layered
from evostudy.pipeline.evidence.report.drawing._palette import COLOURS, Look, assign_looks
from evostudy.pipeline.evidence.report.drawing._rulers import Ruler, linear_ruler
from evostudy.pipeline.evidence.statistics import Floats
from evostudy.pipeline.results import Layer

_WIDTH, _HEIGHT = 6.2, 2.6
_SCALE_WIDTH = 1.0
_UNEVEN_PIXELS = 400
_LARGEST = 1e150
_DASHES = ("-", "--")


def draw_layers(spec: Layered, data: Columns) -> Figure:
    layers, described = spec.figure.layers, spec.figure
    data = {name: column if name == "part" else _drawable(column) for name, column in data.items()}
    marks = [_rows(data, data["layer"] == number) for number in range(len(layers))]
    series = [
        (layer, " ".join(filter(None, [layer.label, part])), _rows(rows, rows["part"] == part))
        for layer, rows in zip(layers, marks, strict=True)
        if layer.kind in ("lines", "points")
        for part in dict.fromkeys(rows["part"].tolist())
    ]
    looks = list(assign_looks([str(number) for number in range(len(series))]).values())
    named = [(name, look) for (_, name, _), look in zip(series, looks, strict=True) if name]
    keys = [canvas.Key(canvas.shorten(name), look) for name, look in named]
    maps = [(a, rows) for a, rows in zip(layers, marks, strict=True) if a.kind == "heatmap"]
    cells = _located(maps[0][1]) if maps else None
    x_ruler = _ruler(data["x"], cells["x"] if cells else None)
    y_ruler = (
        _log_ruler(data["y"])
        if described.log_y
        else _ruler(data["y"], cells["y"] if cells else None)
    )

    beside = canvas.legend_width(keys) if keys else 0.2
    left = 0.42 + canvas.text_width(y_ruler.ticks()[1])
    right = beside + (_SCALE_WIDTH if cells else 0)
    figure = canvas.new_figure(spec.title, _WIDTH, _HEIGHT + canvas.LINE_HEIGHT)
    place = 0.1, figure.get_figheight() - 0.38
    caption = canvas.shorten(spec.run, 80)
    figure.text(*place, caption, color=canvas.MUTED, transform=figure.dpi_scale_trans)
    axes = canvas.add_plot(figure, left, right, top=canvas.LINE_HEIGHT)
    if cells:
        scale = canvas.add_plot(figure, _WIDTH - right + 0.12, right - 0.22, top=canvas.LINE_HEIGHT)
        _draw_heatmap(axes, scale, maps[0][0], cells)
    for layer, rows in zip(layers, marks, strict=True):
        if layer.kind == "arrows":
            _draw_arrows(axes, rows, "white" if cells else canvas.INK)
    for (layer, _, rows), look, dashes in zip(series, looks, _dashes(), strict=False):
        _draw_series(axes, layer, x_ruler.place(rows["x"]), y_ruler.place(rows["y"]), look, dashes)
    x_ruler.mark(axes.xaxis, canvas.shorten(described.x_label or layers[0].x, 44))
    y_ruler.mark(axes.yaxis, canvas.shorten(described.y_label or layers[0].y, 44))
    if described.equal_scales:
        axes.set_aspect("equal")
    canvas.add_legend(figure, keys)
    return figure


def _drawable(numbers: Floats) -> Floats:
    """Without what would overflow, and without negative zeros, which a CSV file may lose."""
    return np.where(np.abs(numbers) < _LARGEST, numbers + 0.0, np.nan)


def _rows(data: Columns, chosen: np.ndarray) -> Columns:
    return {name: column[chosen] for name, column in data.items()}


def _located(rows: Columns) -> Columns | None:
    known = np.isfinite(rows["x"]) & np.isfinite(rows["y"])
    return _rows(rows, known) if known.any() else None


def _dashes() -> "cycle[str]":
    """The second round of colours is dashed."""
    return cycle(dashes for dashes in _DASHES for _ in COLOURS)


def _ruler(values: Floats, centres: Floats | None) -> Ruler:
    """A heat map, whose cells have these centres, reaches to the frame."""
    if centres is None:
        return linear_ruler(values)
    return linear_ruler(np.concatenate([values, _edges(np.unique(centres))]), margin=0)


def _log_ruler(values: Floats) -> Ruler:
    low, high, _ = linear_ruler(np.log10(values[values > 0]), margin=0)
    return Ruler(float(np.floor(low)), float(np.floor(high) + 1), log=True)


def _edges(centres: Floats) -> Floats:
    halves = np.diff(centres) / 2 if len(centres) > 1 else np.array([0.5])
    inner = (centres[1:] + centres[:-1]) / 2
    return np.concatenate([[centres[0] - halves[0]], inner, [centres[-1] + halves[-1]]])


def _pixels(centres: Floats) -> np.ndarray:
    """The cell under each of some evenly spaced pixels."""
    edges = _edges(centres)
    if np.allclose(np.diff(edges), edges[1] - edges[0], rtol=1e-3, atol=0):
        return np.arange(len(centres))
    return np.searchsorted(edges[1:-1], np.linspace(edges[0], edges[-1], _UNEVEN_PIXELS))


def _draw_heatmap(axes: Axes, scale: Axes, layer: Layer, cells: Columns) -> None:
    (x, columns), (y, rows) = (np.unique(cells[axis], return_inverse=True) for axis in "xy")
    shades = linear_ruler(cells["value"], margin=0)
    grid = np.full((len(y), len(x)), np.nan)
    grid[rows, columns] = shades.place(cells["value"])
    axes.set_facecolor(canvas.FAINT)
    image = axes.imshow(
        grid[np.ix_(_pixels(y), _pixels(x))],
        vmin=shades.low,
        vmax=shades.high,
        extent=(_edges(x)[0], _edges(x)[-1], _edges(y)[0], _edges(y)[-1]),
        origin="lower",
        aspect="auto",
        interpolation="none",
    )
    axes.figure.colorbar(image, cax=scale)
    shades.mark(scale.yaxis, canvas.shorten(layer.label or layer.value or "", 44))


def _draw_arrows(axes: Axes, rows: Columns, colour: str) -> None:
    """The longest is about as long as evenly spread arrows are apart."""
    arrows = np.array([rows[name] for name in ("x", "y", "u", "v")])
    x, y, u, v = arrows[:, np.isfinite(arrows).all(axis=0)]
    if longest := np.hypot(u, v).max(initial=0):
        u, v, scale = u / longest, v / longest, max(np.sqrt(len(x)), 8)
        axes.quiver(x, y, u, v, angles="uv", color=colour, scale=scale, width=0.003, pivot="middle")


def _draw_series(axes: Axes, layer: Layer, x: Floats, y: Floats, look: Look, dashes: str) -> None:
    if layer.kind == "lines":
        marked = {"marker": look.marker, "markevery": max(1, len(x) // 3), "markersize": 3.5}
        axes.plot(x, y, dashes, color=look.colour, linewidth=1.2, **marked)  # type: ignore[arg-type]
    else:
        axes.plot(x, y, look.marker, color=look.colour, mec="white", mew=0.4)
