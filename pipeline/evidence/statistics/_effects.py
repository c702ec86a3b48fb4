"""The probability of improvement: how often a run of one arm beats a run of another."""

from typing import NamedTuple

import numpy as np
from scipy import special

from evostudy.pipeline.evidence.statistics._arrays import Floats, scored_mean


class Effects(NamedTuple):
    """For each pair of arms, how often the first wins. A tie counts as half."""

    probability: Floats
    low: Floats
    high: Floats
    """The Brunner-Munzel interval. It needs two seeds, and has no width if they all agree."""
    by_problem: Floats
    """Shape (problems, pairs); NaN where either arm has no score."""
    design_effect: Floats
    """Kish's factor on the variance, for seeds whose luck carries from problem to problem."""


def win_shares(suite: Floats) -> Floats:
    """Shape (problems, arms, rivals, seeds): the share of a rival's runs that each run beats."""
    problems, arms, seeds = suite.shape
    shares = np.full((problems, arms, arms, seeds), np.nan)
    for problem, values in enumerate(suite):
        for rival, row in enumerate(values):
            ordered = np.sort(row[~np.isnan(row)])
            if doubled := 2 * len(ordered):
                ahead = ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")
                shares[problem, :, rival] = (doubled - ahead) / doubled
    return np.where(np.isnan(suite)[:, :, None], np.nan, shares)


def improvement_probability(
    suite: Floats, pairs: list[tuple[int, int]], alpha: float = 0.05
) -> Effects:
    """Effects over the problems that each pair shares, which count equally.

    A seed gives an arm the same random stream on every problem, so its runs form one block: the
    uncertainty comes from the differences between whole seeds.
    """
    first, second = np.array(pairs, dtype=np.intp).reshape(-1, 2).T
    shares = win_shares(suite)
    won, lost = shares[:, first, second], shares[:, second, first]
    by_problem = scored_mean(won, axis=2)
    probability = scored_mean(by_problem, axis=0).round(12)
    (ours, our_freedom), (theirs, their_freedom) = _seed_variance(won), _seed_variance(lost)
    error = np.sqrt(ours + theirs).round(12)
    # Hsu's cautious degrees of freedom: Welch's give too narrow an interval with five seeds.
    freedom = np.minimum(our_freedom, their_freedom)
    half = np.where(error == 0, 0, error * special.stdtrit(freedom, 1 - alpha / 2))
    low, high = np.clip([probability - half, probability + half], 0, 1).round(10)
    places = np.stack([shares[:, first, first], shares[:, second, second]]) - 0.5
    design_effect = _design_effect(np.where(np.isnan([won, lost]), 0, places))
    return Effects(probability, low, high, by_problem.round(12), design_effect)


def _design_effect(places: Floats) -> Floats:
    """From each run's centred rank within its own arm: shape (2, problems, pairs, seeds).

    It is near one if seeds rank anew on each problem, and the number of problems if they never do.
    One pair's few seeds often understate it, so no pair gets less than all pairs show together.
    """
    together = (places.sum(axis=1) ** 2).sum(axis=(0, 2))
    apart = (places**2).sum(axis=(0, 1, 3))
    with np.errstate(invalid="ignore"):
        overall = np.fmax(together.sum() / apart.sum(), 1)
        return np.asarray(np.fmax(together / apart, overall).round(10))


def _seed_variance(shares: Floats) -> tuple[Floats, Floats]:
    """The variance that one arm's seeds add to each effect, and its degrees of freedom."""
    counts = (~np.isnan(shares)).sum(axis=2, keepdims=True)
    problems = (counts > 0).sum(axis=(0, 2))
    freedom = (~np.isnan(shares)).any(axis=0).sum(axis=1, dtype=np.float64) - 1
    with np.errstate(divide="ignore", invalid="ignore"):
        deviations = (shares - scored_mean(shares, axis=2)[..., None]) / counts
        by_seed = (np.nansum(deviations, axis=0) ** 2).sum(axis=1)
        # Among a few seeds, luck may cancel across problems by chance. That earns no certainty.
        squares = np.maximum(by_seed, np.nansum(deviations**2, axis=(0, 2)))
        variance = squares / problems**2 * (freedom + 1) / freedom
    return variance, freedom
