"""Each run's winner on the search, selection and final data."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from evostudy.pipeline.evidence.report.analysis._contest import Contest, tally
from evostudy.pipeline.evidence.report.analysis._trial import Trial
from evostudy.pipeline.evidence.statistics import Estimate, Floats, median

Splits = dict[str, dict[str, Floats]]
"""By split and arm, the value of every planned run's winner. Only splits with data are present."""

_READERS: dict[str, Callable[[Trial], float | None]] = {
    "train": lambda trial: trial.manifest.winner.train if trial.manifest.winner else None,
    "validation": lambda trial: trial.manifest.winner.validation if trial.manifest.winner else None,
    "final": lambda trial: trial.cell.final.value if trial.cell.final else None,
}


class SplitRow(NamedTuple):
    """Medians over one winner a run."""

    arm: str
    problem: str
    runs: int
    failures: int
    """Runs that have no valid winner on the last of the splits."""
    train: Estimate
    validation: Estimate
    final: Estimate
    gap: Estimate
    """The final value less the value that selected the winner; positive if that was optimistic."""


def read_splits(contest: Contest) -> Splits:
    """Nothing for a problem that has search data alone. Excluded arms are left out."""
    trials = [trial for runs in contest.entrants.values() for trial in runs]
    held_out = {
        "validation": any(_READERS["validation"](trial) is not None for trial in trials),
        "final": any(trial.cell.final for trial in trials),
    }
    present = [split for split, has_data in held_out.items() if has_data]
    return {
        split: {
            arm: np.array([_value(trial, split) for trial in contest.trials[arm]])
            for arm in contest.entrants
        }
        for split in (["train", *present] if present else [])
    }


def split_rows(problem: str, splits: Splits, alpha: float) -> Iterator[SplitRow]:
    for arm in splits.get("train", {}):
        values = {split: by_arm[arm] for split, by_arm in splits.items()}
        *_, earlier, last = values.values()
        with np.errstate(invalid="ignore", over="ignore"):
            gaps = last - earlier if "final" in values else np.empty(0)
        train, validation, final = (median(values.get(split, []), alpha) for split in _READERS)
        yield SplitRow(arm, problem, *tally([last]), train, validation, final, median(gaps, alpha))


def _value(trial: Trial, split: str) -> float:
    if not trial.scored:
        return math.nan
    value = _READERS[split](trial) if trial.completed else None
    return value if value is not None and math.isfinite(value) else math.inf
