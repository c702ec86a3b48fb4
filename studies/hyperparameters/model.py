"""Tuning by cross-validation, and selection on rows of its own. All candidates share the seeds."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from evostudy.native.compiling import Floats

from .dataset import Rows, draw_rows, stratified_folds
from .forest import Configuration, Prediction, fit_and_predict
from .metrics import measure

MOST_NODES = 2_000_000

Split = dict[str, int]
"""The `seed` and the number of `rows`."""


def tune(
    x: Floats, tuning: Split, fold_seeds: Sequence[int], most_trees: int, least_recall: float
) -> list[float]:
    """One fit for each fold, scored together on the rows that each left out."""
    configuration, rows = Configuration.decode(x, most_trees), rows_of(tuning)
    folds = stratified_folds(rows.labels, len(fold_seeds))
    fits = [
        fit_and_predict(configuration, rows.take(folds != fold), rows.take(folds == fold), seed)
        for fold, seed in enumerate(fold_seeds)
    ]
    labels = rows.labels[folds.argsort(stable=True)]
    metrics = measure(labels, np.concatenate([fit.probabilities for fit in fits])) | _size(fits)
    return _row(metrics, configuration, len(labels), len(fits), least_recall)


def select(
    x: Floats,
    tuning: Split,
    selection: Split,
    selection_seeds: Sequence[int],
    most_trees: int,
    least_recall: float,
) -> list[float]:
    """One fit on all tuning rows for each new seed."""
    configuration, rows = Configuration.decode(x, most_trees), rows_of(tuning)
    metrics = refit(configuration, rows, rows_of(selection), selection_seeds)
    return _row(metrics, configuration, len(rows.labels), len(selection_seeds), least_recall)


def refit(
    configuration: Configuration, fitted: Rows, asked: Rows, seeds: Sequence[int]
) -> dict[str, float]:
    """The mean of each metric over one fit for each seed."""
    fits = [fit_and_predict(configuration, fitted, asked, seed) for seed in seeds]
    scores = [measure(asked.labels, fit.probabilities) for fit in fits]
    losses = [score["log_loss"] for score in scores]
    return {
        **{name: float(np.mean([score[name] for score in scores])) for name in scores[0]},
        "log_loss_sdev": float(np.std(losses, ddof=1)) if len(seeds) > 1 else math.nan,
        **_size(fits),
    }


def rows_of(split: Split) -> Rows:
    return draw_rows(split["seed"], split["rows"])


def describe(x: Floats, most_trees: int) -> dict[str, Any]:
    return Configuration.decode(x, most_trees)._asdict()


def _size(fits: list[Prediction]) -> dict[str, float]:
    return {
        "model_bytes": float(np.mean([fit.model_bytes for fit in fits])),
        "inference_work": float(np.mean([fit.inference_work for fit in fits])),
    }


def _row(
    metrics: dict[str, float],
    configuration: Configuration,
    rows: int,
    fits: int,
    least_recall: float,
) -> list[float]:
    """Objectives, constraints, descriptors and work, in the order that study.yaml names them."""
    return [
        *(metrics["log_loss"], -metrics["pr_auc"], metrics["brier"]),
        *(metrics["model_bytes"], metrics["inference_work"]),
        *(least_recall - metrics["recall"], configuration.most_nodes(rows) / MOST_NODES - 1),
        *(metrics["precision"], metrics["sharpness"]),
        *(fits, fits * configuration.trees),
    ]
