"""Estimates from one sample of runs, with their intervals."""

import math
from collections.abc import Callable
from functools import lru_cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from evostudy.pipeline.evidence.statistics._arrays import Floats, Indices, portable
from evostudy.pipeline.evidence.statistics._resampling import percentile_interval, resamples


class Estimate(NamedTuple):
    """A value with its confidence interval. What cannot be estimated is NaN.

    An interval without width is degenerate: the runs agree, which says little about the next one.
    """

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan


def median(values: ArrayLike, alpha: float = 0.05) -> Estimate:
    """The median of the scored runs, with a percentile bootstrap interval."""
    return _trimmed_mean(values, lambda count: (count - 1) // 2, alpha)


def interquartile_mean(values: ArrayLike, alpha: float = 0.05) -> Estimate:
    """The mean without the best and worst quarter, with a percentile bootstrap interval."""
    return _trimmed_mean(values, lambda count: count // 4, alpha)


def mean(values: ArrayLike, alpha: float = 0.05) -> Estimate:
    """The mean, with a percentile bootstrap interval."""
    return _trimmed_mean(values, lambda count: 0, alpha)


def quartiles(values: Floats) -> tuple[Floats, Floats, Floats]:
    """The lower quartile, median and upper quartile of each column of (runs, checkpoints)."""
    ordered, count = np.sort(values, axis=0), len(values)
    outside = math.ceil(count / 4) - 1
    middle = ordered[(count - 1) // 2 : count // 2 + 1]
    return ordered[outside], _ordered_mean(middle), ordered[-1 - outside]


def wilson_interval(successes: int, runs: int, alpha: float = 0.05) -> Estimate:
    """A success rate with Wilson's score interval."""
    if runs == 0:
        return Estimate()
    z = portable(NormalDist().inv_cdf(1 - alpha / 2))
    centre = (successes + z * z / 2) / (runs + z * z)
    half = z * math.sqrt(successes * (runs - successes) / runs + z * z / 4) / (runs + z * z)
    low = 0.0 if successes == 0 else centre - half
    high = 1.0 if successes == runs else centre + half
    return Estimate(successes / runs, low, high)


def _trimmed_mean(values: ArrayLike, trim: Callable[[int], int], alpha: float) -> Estimate:
    """`trim` gives the number of values to drop at each end of a sample of some size."""
    sample = np.asarray(values, dtype=float)
    ordered = np.sort(sample[~np.isnan(sample)])
    count = len(ordered)
    if count == 0:
        return Estimate()
    kept = slice(trim(count), count - trim(count))
    value = float(_ordered_mean(ordered[kept]))
    if count == 1:
        return Estimate(value)
    replicates = _ordered_mean(ordered[_ordered_resamples(count)[kept]])
    return Estimate(value, *percentile_interval(replicates, alpha))


def _ordered_mean(ordered: Floats) -> Floats:
    """Means along a sorted first axis, which cannot overflow and keep a constant as it is."""
    with np.errstate(over="ignore", invalid="ignore"):
        total = (ordered / len(ordered)).sum(axis=0)
    means: Floats = np.minimum(np.maximum(total, ordered[0]), ordered[-1])
    return means


@lru_cache(maxsize=8)
def _ordered_resamples(count: int) -> Indices:
    """Shape (count, resamples). Sorted indices into a sorted sample give a sorted resample."""
    narrow = np.min_scalar_type(count)
    batches = [np.sort(batch[:, 0].astype(narrow)) for batch in resamples(count)]
    return np.ascontiguousarray(np.concatenate(batches).T)
