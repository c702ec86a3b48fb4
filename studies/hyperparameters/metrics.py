"""How good predicted probabilities are. A row counts as predicted positive from one half up."""

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

from evostudy.native.compiling import Floats, Integers

_CLIP = 1e-6
_BINS = 10


def measure(labels: Integers, probabilities: Floats) -> dict[str, float]:
    clipped, predicted = np.clip(probabilities, _CLIP, 1 - _CLIP), probabilities >= 0.5
    hits = np.sum(labels[predicted])
    bins = reliability(labels, probabilities)
    return {
        "log_loss": -np.log(np.where(labels, clipped, 1 - clipped)).mean(),
        "brier": np.mean((probabilities - labels) ** 2),
        "pr_auc": average_precision_score(labels, probabilities),
        "roc_auc": roc_auc_score(labels, probabilities),
        "ece": np.average(np.abs(bins["observed"] - bins["predicted"]), weights=bins["rows"]),
        "recall": hits / labels.sum(),
        "precision": hits / max(int(predicted.sum()), 1),
        "predicted_positive_rate": predicted.mean(),
        "sharpness": probabilities.std(),
    }


def reliability(labels: Integers, probabilities: Floats) -> dict[str, Floats]:
    """For each tenth of probability that has rows: their mean prediction and share of positives."""
    bins = np.minimum((probabilities * _BINS).astype(np.int64), _BINS - 1)
    _, members, rows = np.unique(bins, return_inverse=True, return_counts=True)
    return {
        "predicted": np.bincount(members, probabilities) / rows,
        "observed": np.bincount(members, labels) / rows,
        "rows": rows.astype(float),
    }
