"""The seeded bootstrap."""

import math
from collections.abc import Iterator

import numpy as np

from evostudy.pipeline.evidence.statistics._arrays import Floats, Indices

RESAMPLES = 2000
_BATCH_ELEMENTS = 1 << 20


def resamples(count: int, samples: int = 1, width: int = 0) -> Iterator[Indices]:
    """Indices drawn with replacement from `range(count)`, in batches of (batch, samples, count).

    `width` is how many numbers the caller makes of one resample. It bounds memory, and has no
    effect on the draws.
    """
    # Of NumPy's generators, only this one promises the same stream in every version.
    stream = np.random.RandomState(0)
    batch = max(1, _BATCH_ELEMENTS // max(width, samples * count))
    for done in range(0, RESAMPLES, batch):
        shape = min(batch, RESAMPLES - done), samples, count
        yield stream.randint(count, size=shape, dtype=np.int64)


def percentile_interval(replicates: Floats, alpha: float) -> tuple[float, float]:
    """Order statistics, equally far from both ends: between infinities nothing interpolates."""
    ordered = np.sort(replicates)
    outside = max(0, math.ceil(len(ordered) * alpha / 2) - 1)
    return float(ordered[outside]), float(ordered[-1 - outside])
