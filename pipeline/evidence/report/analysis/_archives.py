"""The quality-diversity archives with which runs ended."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from evostudy.pipeline.evidence.report._names import FileNames
from evostudy.pipeline.evidence.report.analysis._contest import Contest
from evostudy.pipeline.evidence.report.analysis._fronts import column_label
from evostudy.pipeline.evidence.report.analysis._indicators import (
    IndicatorRow,
    best_arms,
    median_run,
    summarize,
)
from evostudy.pipeline.evidence.report.analysis._trial import Trial, number_columns
from evostudy.pipeline.evidence.report.drawing import Archive, Chart
from evostudy.pipeline.evidence.statistics import Floats
from evostudy.pipeline.results import Column, Manifest

_ROLE = "qd_archive"
_CENTRES_ROLE = "centers"
_PROJECTION = 24, 24


def retention_rows(contest: Contest, alpha: float) -> Iterator[IndicatorRow]:
    """The share of elites that stay in their niche on validation data, for arms that have any."""
    for arm, trials in contest.entrants.items():
        flags = [_elites(trial).get("retained_niche") for trial in trials]
        if any(kept is not None for kept in flags):
            shares = np.array([0.0 if kept is None else np.nanmean(kept) for kept in flags])
            yield summarize(arm, contest, "niche_retention", shares, alpha)


def archive_charts(name: str, contest: Contest) -> Iterator[Chart]:
    """A map of the median run of each of the best arms, all on one colour scale."""
    arms = [arm for arm, runs in contest.entrants.items() if any(map(_has_archive, runs))]
    trials = [median_run(contest, arm) for arm in best_arms(contest, arms)]
    maps = [(trial, niches) for trial in trials if (niches := _niches(trial))]
    stems = FileNames()
    for trial, niches in maps:
        quality = np.concatenate([other["quality"] for _, other in maps])
        across, up, *_ = trial.manifest.descriptors
        spec = Archive(
            name=f"{name}.{stems.claim(trial.cell.arm)}",
            title=f"{contest.name}: {trial.cell.arm}, seed {trial.cell.seed}",
            x_label=column_label(across),
            y_label=column_label(up),
            extent=(*_range(across), *_range(up)),
            quality_range=(float(np.nanmin(quality)), float(np.nanmax(quality))),
            grid_shape=_grid_shape(trial.manifest),
        )
        yield Chart(spec, pa.table({k: pa.array(v, from_pandas=True) for k, v in niches.items()}))


def _has_archive(trial: Trial) -> bool:
    return trial.completed and _ROLE in trial.manifest.links


def _elites(trial: Trial) -> dict[str, Floats]:
    return number_columns(trial.run.table(_ROLE)) if trial.run and _has_archive(trial) else {}


def _niches(trial: Trial) -> dict[str, Floats]:
    """The centre and quality of every place on the map; nothing if there is no map to draw."""
    elites, descriptors = _elites(trial), trial.manifest.descriptors
    if trial.run is None or "quality_train" not in elites or len(descriptors) < 2:
        return {}
    if (shape := _grid_shape(trial.manifest)) is None:
        centres = number_columns(trial.run.table(_CENTRES_ROLE))
        x, y = (centres[descriptor.column] for descriptor in descriptors)
        places = elites["niche_id"]
    else:
        edges = [np.linspace(*_range(descriptors[at]), shape[at] + 1) for at in range(2)]
        x, y = (grid.ravel() for grid in np.meshgrid(*((e[1:] + e[:-1]) / 2 for e in edges)))
        column, row = (
            elites[name]
            if name in elites
            else np.digitize(elites[f"{descriptors[at].column}_train"], edges[at][1:-1])
            for at, name in enumerate(("grid_x", "grid_y"))
        )
        places = np.asarray(row * shape[0] + column)
    quality = np.full(len(x), np.nan)
    np.fmin.at(quality, places.astype(int), elites["quality_train"])
    return {"x": x, "y": y, "quality": quality}


def _grid_shape(manifest: Manifest) -> tuple[int, int] | None:
    """None for a map of Voronoi cells. More than two descriptors are projected onto a grid."""
    if shape := (manifest.qd or {}).get("grid_shape"):
        return shape[0], shape[1]
    return _PROJECTION if len(manifest.descriptors) > 2 else None


def _range(descriptor: Column) -> tuple[float, float]:
    return descriptor.bounds or (0.0, 1.0)
