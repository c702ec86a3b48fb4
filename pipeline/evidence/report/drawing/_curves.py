"""Progress over work spent: convergence bands and runtime ECDFs."""

import math

import numpy as np
from matplotlib.cbook import pts_to_poststep
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text

from evostudy.pipeline.evidence.report.drawing import _canvas as canvas
from evostudy.pipeline.evidence.report.drawing._charts import Columns, Curves
from evostudy.pipeline.evidence.report.drawing._palette import Look
from evostudy.pipeline.evidence.report.drawing._plot import Plot
from evostudy.pipeline.evidence.report.drawing._rulers import Ruler, linear_ruler, value_ruler
from evostudy.pipeline.evidence.statistics import Floats

SOLVED = 1e-8
"""The distance to the optimum at which a log axis ends, however far the arms got."""

_LEVELS = ("value", "low", "high")
_START_TO_END = 5
"""How much of the early descent is shown, in multiples of the arms' spread in the second half."""


def draw_curves(spec: Curves, data: Columns, looks: dict[str, Look]) -> Figure:
    rows = {arm: data["arm"] == arm for arm in dict.fromkeys(data["arm"].tolist())}
    sign = -1 if spec.maximize else 1
    arms = sorted(rows, key=lambda arm: sign * data["value"][rows[arm]][-1])
    named = arms if spec.name_all else canvas.stand_out(arms)
    others = arms[len(named) :]
    keys = [_key(arm, data["value"][rows[arm]], looks) for arm in named]
    keys += [canvas.Key(f"{len(others)} more", None)] if others else []
    if others:  # So many bands would hide the lines.
        data = {name: column for name, column in data.items() if name not in ("low", "high")}

    x_ruler, y_ruler = _x_ruler(spec, data["spent"]), choose_y_ruler(spec, data)
    width = 7.5 if spec.name_all else 5.4
    figure = canvas.new_figure(spec.title, width, max(2.3, canvas.LINE_HEIGHT * len(keys)))
    plot = Plot(figure, x_ruler, y_ruler, (spec.x_label, spec.y_label), canvas.legend_width(keys))
    canvas.add_legend(figure, keys)

    floor = SOLVED if spec.y_scale == "distance" else -math.inf
    placed = {
        name: y_ruler.place(np.maximum(data[name], floor)) for name in _LEVELS if name in data
    }
    placed["value"][np.isinf(data["value"])] = np.nan
    placed["spent"] = x_ruler.place(data["spent"])
    placed["runs_ended"] = data.get("runs_ended", np.zeros(len(data["spent"])))
    curves = {arm: {name: column[rows[arm]] for name, column in placed.items()} for arm in arms}
    grey = [
        _steps(*(curves[arm][axis][::-3][::-1] for axis in ("spent", "value"))) for arm in others
    ]
    plot.add(LineCollection(grey, colors=canvas.FAINT, linewidths=0.6))
    for place, arm in reversed(list(enumerate(named))):
        _draw_arm(plot, curves[arm], looks[arm], place)
    if spec.y_scale == "distance":
        _draw_level(plot, math.log10(SOLVED), "solved")
    if spec.target is not None and spec.target > floor:
        _draw_level(plot, float(y_ruler.place(spec.target)), "target")
    return figure


def choose_y_ruler(spec: Curves, data: Columns) -> Ruler:
    if spec.y_scale == "share":
        return Ruler(-0.02, 1.02)
    targets = [] if spec.target is None else [spec.target]
    if spec.y_scale == "distance":
        farthest = np.max([*data["value"][np.isfinite(data["value"])], *targets, 1])
        return Ruler(math.log10(SOLVED) - 0.8, math.log10(farthest) + 0.4, log=True)
    drawn = np.array([data[name] for name in _LEVELS if name in data])
    shown = np.append(drawn, targets)
    whole = linear_ruler(shown) if spec.maximize else value_ruler(shown)
    if whole.log:
        return whole
    # On a linear axis, bad first guesses would flatten the differences that matter.
    late = data["spent"] >= np.median(data["spent"])
    end = linear_ruler(np.append(drawn[:, late], targets))
    reach = _START_TO_END * (end.high - end.low)
    return linear_ruler(np.clip(shown[np.isfinite(shown)], end.high - reach, end.low + reach))


def _x_ruler(spec: Curves, spent: Floats) -> Ruler:
    if spec.log_x:
        return Ruler(0, math.log10(max(spent.max(), 10)) * 1.01, log=True)
    return Ruler(0, float(spent.max()) * 1.01 or 1)


def _key(arm: str, values: Floats, looks: dict[str, Look]) -> canvas.Key:
    name = canvas.shorten(arm)
    return canvas.Key(name if math.isfinite(values[-1]) else f"{name} (no result)", looks[arm])


def _draw_arm(plot: Plot, curve: Columns, look: Look, place: int) -> None:
    """The line is dotted from where the first run ended: from there on, values are carried."""
    x, y = curve["spent"], curve["value"]
    if "low" in curve:
        outline = np.concatenate([_steps(x, curve["low"]), _steps(x, curve["high"])[::-1]])
        fill = PolyCollection([outline], facecolors=look.colour, alpha=0.15, linewidths=0)
        plot.add(fill)
    running = max(1, int((curve["runs_ended"] == 0).sum()))
    parts = [_steps(x[:running], y[:running]), _steps(x[running - 1 :], y[running - 1 :])]
    lines = LineCollection(
        parts, colors=look.colour, linewidths=1.3, linestyles=["-", ":"], zorder=3
    )
    plot.add(lines)
    # Each arm has its markers at other places, so that one line cannot hide another.
    marked = [*range(place % 6 * len(x) // 18, len(x) - 2, max(1, len(x) // 3)), -1]
    plot.add(
        Line2D(x[marked], y[marked], linestyle="", marker=look.marker, color=look.colour, zorder=4)
    )


def _draw_level(plot: Plot, place: float, label: str) -> None:
    left, right, _ = plot.x
    plot.add(
        Line2D([left, right], [place, place], color=canvas.MUTED, linewidth=0.7, linestyle="--")
    )
    plot.add(Text(left, place, f" {label}", verticalalignment="bottom", size=7))


def _steps(x: Floats, y: Floats) -> Floats:
    """The corners of a step function."""
    turns = np.concatenate(([True], y[1:] != y[:-1]))
    turns[-1] = True
    return np.transpose(pts_to_poststep(x[turns], y[turns]))
