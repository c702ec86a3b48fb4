"""A synthetic, unbalanced classification task whose true probabilities are known."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evostudy.native.compiling import Floats, Integers

INFORMATIVE, NOISE, COPIES = 8, 12, 4
FEATURES = INFORMATIVE + NOISE + COPIES


class Rows(NamedTuple):
    features: NDArray[np.float32]
    labels: Integers

    def take(self, chosen: NDArray[np.bool_]) -> "Rows":
        return Rows(self.features[chosen], self.labels[chosen])

    def joined(self, more: "Rows") -> "Rows":
        return Rows(np.vstack([self.features, more.features]), np.append(self.labels, more.labels))


@lru_cache(maxsize=4)
def draw_rows(seed: int, count: int) -> Rows:
    rng = np.random.default_rng(seed)
    independent = rng.uniform(-1, 1, (count, INFORMATIVE + NOISE))
    copies = independent[:, :COPIES] + rng.normal(0, 0.03, (count, COPIES))
    labels = rng.random(count) < true_probabilities(independent)
    return Rows(np.hstack([independent, copies]).astype(np.float32), labels.astype(np.int64))


def true_probabilities(features: Floats) -> Floats:
    x = features.T
    logit = (
        -2.15
        + 1.25 * np.sin(np.pi * x[0] * x[1])
        + 0.95 * x[2]
        + 0.85 * x[2] ** 2
        + np.where(x[3] > 0.25, 1.0, -0.15)
        - 0.75 * np.abs(x[4])
        + 1.05 * x[5] * x[6]
        + 0.65 * x[7]
    )
    return np.asarray(1 / (1 + np.exp(-logit)))


def stratified_folds(labels: Integers, folds: int) -> Integers:
    """Each row's fold. The rows are in random order already, so each class is dealt out in turn."""
    return np.asarray(labels.argsort(stable=True).argsort() % folds)
