"""Ranks of arms, from 1 for the best.

An arm's rank on a problem is the place that it can expect when one run of each arm is drawn at
random. Every arm needs a scored run on every problem of the suite.
"""

import numpy as np

from evostudy.pipeline.evidence.statistics._arrays import Floats, Indices
from evostudy.pipeline.evidence.statistics._estimates import Estimate
from evostudy.pipeline.evidence.statistics._resampling import percentile_interval, resamples


def problem_ranks(values: Floats) -> Floats:
    """Each arm's rank on one problem, from values of shape (arms, seeds)."""
    ranks: Floats = _weighted_ranks(values, np.ones((*values.shape, 1)))[:, 0]
    return ranks


def mean_ranks(suite: Floats, alpha: float = 0.05) -> list[Estimate]:
    """Each arm's mean rank over equally weighted problems.

    The percentile bootstrap draws whole seeds, for each arm apart, and keeps the problems fixed.
    """
    _, arms, seeds = suite.shape
    ranks = np.mean([problem_ranks(values) for values in suite], axis=0).round(12).tolist()
    if seeds == 1:
        return [Estimate(rank) for rank in ranks]
    batches = []
    for drawn in resamples(seeds, arms):
        counts = _count_draws(drawn)
        batches.append(sum(_weighted_ranks(values, counts) for values in suite) / len(suite))
    replicates = np.concatenate(batches, axis=1).round(12)
    return [
        Estimate(rank, *percentile_interval(row, alpha))
        for rank, row in zip(ranks, replicates, strict=True)
    ]


def _count_draws(drawn: Indices) -> Floats:
    """How often each seed was drawn: shape (arms, seeds, resamples)."""
    batch, arms, seeds = drawn.shape
    places = (np.arange(arms)[:, None] * seeds + drawn) * batch + np.arange(batch)[:, None, None]
    counts = np.bincount(places.ravel(), minlength=drawn.size)
    return counts.reshape(arms, seeds, batch).astype(float)


def _weighted_ranks(values: Floats, counts: Floats) -> Floats:
    """Shape (arms, resamples), where each run counts as often as its seed was drawn."""
    scored = ~np.isnan(values)[..., None]
    weights = counts * scored
    # A resample of nothing but unscored seeds leaves that arm's runs as they are.
    weights += scored & (weights.sum(axis=1, keepdims=True) == 0)
    weights /= weights.sum(axis=1, keepdims=True)

    order = np.argsort(values, axis=None, kind="stable")
    ordered = values.ravel()[order]
    ahead = np.zeros((len(order) + 1, counts.shape[2]))
    np.cumsum(weights.reshape(len(order), -1)[order], axis=0, out=ahead[1:])
    better, no_worse = ordered.searchsorted(values, "left"), ordered.searchsorted(values, "right")
    ranks: Floats = 0.5 + (weights * (ahead[better] + ahead[no_worse])).sum(axis=1) / 2
    return ranks
