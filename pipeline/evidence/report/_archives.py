"""The quality-diversity archives with which runs ended."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from evostudy.pipeline.evidence.report._contest import Contest
from evostudy.pipeline.evidence.report._fronts import column_label
from evostudy.pipeline.evidence.report._indicators import (
    IndicatorRow,
    best_arms,
    median_run,
    summarize,
)
from evostudy.pipeline.evidence.report._names import FileNames
from evostudy.pipeline.evidence.report._trial import Trial, number_columns
from evostudy.pipeline.evidence.report.drawing import Archive, Chart
from evostudy.pipeline.evidence.statistics import Floats

_ROLE = "qd_archive"
_CENTRES_ROLE = "centers"


def retention_rows(contest: Contest, alpha: float) -> Iterator[IndicatorRow]:
    """The share of elites that stay in their niche on validation data, for arms that have any."""
    for arm, trials in contest.entrants.items():
        flags = [_elites(trial).get("retained_niche") for trial in trials]
        if any(kept is not None for kept in flags):
            shares = np.array([0.0 if kept is None else np.mean(kept == 1) for kept in flags])
            yield summarize(arm, contest, "niche_retention", shares, alpha)


def archive_charts(name: str, contest: Contest) -> Iterator[Chart]:
    """A map of the median run of each of the best arms, all on one colour scale."""
    arms = [arm for arm, runs in contest.entrants.items() if any(map(_has_archive, runs))]
    trials = [median_run(contest, arm) for arm in best_arms(contest, arms)]
    maps = [(trial, niches) for trial in trials if (niches := _niches(trial))]
    stems = FileNames()
    for trial, niches in maps:
        quality = np.concatenate([other["quality"] for _, other in maps])
        across, up = trial.manifest.descriptors
        shape = (trial.manifest.qd or {}).get("grid_shape")
        spec = Archive(
            name=f"{name}.{stems.claim(trial.cell.arm)}",
            title=f"{contest.name}: {trial.cell.arm}, seed {trial.cell.seed}",
            x_label=column_label(across),
            y_label=column_label(up),
            extent=(*(across.bounds or (0.0, 1.0)), *(up.bounds or (0.0, 1.0))),
            quality_range=(float(np.nanmin(quality)), float(np.nanmax(quality))),
            grid_shape=(shape[0], shape[1]) if shape else None,
        )
        yield Chart(spec, pa.table({k: pa.array(v, from_pandas=True) for k, v in niches.items()}))


def _has_archive(trial: Trial) -> bool:
    return trial.completed and _ROLE in trial.manifest.links


def _elites(trial: Trial) -> dict[str, Floats]:
    return number_columns(trial.run.table(_ROLE)) if trial.run and _has_archive(trial) else {}


def _niches(trial: Trial) -> dict[str, Floats]:
    """The centre and quality of every niche; nothing for an archive that is empty or not flat."""
    elites, descriptors = _elites(trial), trial.manifest.descriptors
    if trial.run is None or "quality_train" not in elites or len(descriptors) != 2:
        return {}
    if shape := (trial.manifest.qd or {}).get("grid_shape"):
        ranges = [descriptor.bounds or (0.0, 1.0) for descriptor in descriptors]
        middles = [
            low + (high - low) * (np.arange(count) + 0.5) / count
            for (low, high), count in zip(ranges, shape, strict=True)
        ]
        x, y = (grid.ravel() for grid in np.meshgrid(*middles))
        occupied = elites["grid_y"] * shape[0] + elites["grid_x"]
    else:
        *_, x, y = number_columns(trial.run.table(_CENTRES_ROLE)).values()
        occupied = elites["niche_id"]
    quality = np.full(len(x), np.nan)
    quality[occupied.astype(int)] = elites["quality_train"]
    return {"x": x, "y": y, "quality": quality}
