"""Figures with a row for each arm: the ranking, and the winners on each data split."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from evostudy.pipeline.evidence.report.drawing import _canvas as canvas
from evostudy.pipeline.evidence.report.drawing._charts import Columns, Ranking, Winners
from evostudy.pipeline.evidence.report.drawing._palette import Look
from evostudy.pipeline.evidence.report.drawing._rulers import Ruler, linear_ruler, value_ruler
from evostudy.pipeline.evidence.statistics import quartiles

_ROW_HEIGHT = 0.24
_BAR_SPACING = 0.07


def draw_ranking(spec: Ranking, data: Columns, looks: dict[str, Look]) -> Figure:
    arms = data["arm"].tolist()
    names = [canvas.shorten(arm, 36) for arm in arms]
    figure = canvas.new_figure(spec.title, 7.5, _ROW_HEIGHT * len(arms) + 0.1)
    lanes = _assign_lanes(spec.unresolved)
    spacing = min(_BAR_SPACING, 1.5 / (max(lanes, default=0) + 1))
    margin = 0.25 + spacing * max(lanes, default=0)
    axes = canvas.add_plot(figure, 0.25 + canvas.text_width(names), margin)
    _label_rows(axes, names)
    ranks = range(1, len(arms) + 1, 1 + len(arms) // 16)
    axes.set(xlim=(0.85, len(arms) + 0.15), xticks=ranks, xlabel="mean rank (1 is best)")
    axes.grid(axis="x")
    colours = [looks[arm].colour for arm in arms]
    axes.hlines(range(len(arms)), data["mean_rank_low"], data["mean_rank_high"], colours)
    for row, (arm, rank) in enumerate(zip(arms, data["mean_rank"], strict=True)):
        axes.plot(rank, row, looks[arm].marker, color=looks[arm].colour, markersize=6)
    plot_width = axes.get_position().width * figure.get_figwidth()
    for span, lane in zip(spec.unresolved, lanes, strict=True):
        x = 1 + (0.1 + spacing * lane) / plot_width
        beside = axes.get_yaxis_transform()
        axes.plot([x, x], span, color=canvas.MUTED, linewidth=2, clip_on=False, transform=beside)
    return figure


def draw_winners(spec: Winners, data: Columns, looks: dict[str, Look]) -> Figure:
    """A thin line for each run, and a thick one through each arm's medians."""
    values = np.transpose([data[split] for split in spec.splits])
    runs = {arm: values[data["arm"] == arm] for arm in dict.fromkeys(data["arm"].tolist())}
    medians = {arm: quartiles(rows)[1] for arm, rows in runs.items()}
    arms = sorted(runs, key=lambda arm: medians[arm][-1] * (-1 if spec.maximize else 1))
    named = canvas.stand_out(arms)
    keys = [canvas.Key(canvas.shorten(arm), looks[arm]) for arm in named]
    keys += [canvas.Key(f"{len(arms) - len(named)} more", None)] if arms != named else []

    ruler = linear_ruler(values) if spec.maximize else value_ruler(values)
    figure = canvas.new_figure(spec.title, 5.4, 2.3)
    left = 0.42 + canvas.text_width(ruler.ticks()[1])
    axes = canvas.add_plot(figure, left, canvas.legend_width(keys))
    canvas.add_legend(figure, keys)
    ruler.mark(axes.yaxis, spec.y_label)
    columns = np.arange(len(spec.splits))
    axes.set(xlim=(-0.2, columns[-1] + 0.2), xticks=columns, xticklabels=spec.splits)
    axes.grid()
    for arm in reversed(arms):
        if arm not in named:
            _join(axes, ruler, medians[arm][None], color=canvas.FAINT, linewidth=0.6)
            continue
        colour, marker, _ = looks[arm]
        _join(axes, ruler, runs[arm][:30], color=colour, linewidth=0.5, alpha=0.35)
        _join(axes, ruler, medians[arm][None], color=colour, linewidth=1.8, marker=marker, zorder=3)
    return figure


def _join(axes: Axes, ruler: Ruler, rows: np.ndarray, **style: object) -> None:
    """A line through each row, with gaps where a winner has no valid value."""
    places = np.where(np.isfinite(rows), ruler.place(rows), np.nan)
    broken = np.pad(places, ((0, 0), (0, 1)), constant_values=np.nan)
    axes.plot(np.tile(np.arange(broken.shape[1]), len(rows)), broken.ravel(), **style)  # type: ignore[arg-type]


def _label_rows(axes: Axes, names: list[str]) -> None:
    axes.set(ylim=(len(names) - 0.4, -0.6), yticks=range(len(names)), yticklabels=names)
    axes.tick_params(axis="y", length=0, labelcolor=canvas.INK)


def _assign_lanes(spans: list[tuple[int, int]]) -> list[int]:
    """The first lane in which each span overlaps no earlier one."""
    ends: dict[int, int] = {}
    lanes = []
    for first, last in spans:
        lane = next(lane for lane in range(len(spans)) if ends.get(lane, -1) < first)
        ends[lane] = last
        lanes.append(lane)
    return lanes
