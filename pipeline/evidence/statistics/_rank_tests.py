"""Two-sided rank tests that allow for ties: exact for small samples, else by the normal limit.

Ranks are doubled throughout, so that the middle rank of a tie is a whole number.
"""

import math
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache, reduce
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from evostudy.pipeline.evidence.statistics._arrays import Floats, portable

_EXACT_RUN_PAIRS = 256
_EXACT_DIFFERENCES = 50


class _Stratum(NamedTuple):
    """All that the null distribution on one problem depends on."""

    first: int
    second: int
    ties: tuple[int, ...]
    """How often each distinct value occurs, from best to worst."""


def rank_sum_test(
    samples: Sequence[tuple[Sequence[float], Sequence[float]]], design_effect: float = 1.0
) -> float:
    """The p-value for two arms, given the values of both on each problem.

    This is van Elteren's stratified test with equal weights, which on one problem is the
    Mann-Whitney test. `design_effect` multiplies the variance that it assumes.
    """
    strata, excesses = [], []
    for first, second in samples:
        distinct, ties = zip(*sorted(Counter([*first, *second]).items()), strict=True)
        rank = dict(zip(distinct, _doubled_ranks(ties), strict=True))
        expected = len(first) * (len(first) + len(second) + 1)
        strata.append(_Stratum(len(first), len(second), ties))
        excesses.append(sum(map(rank.__getitem__, first)) - expected)
    sizes = {(stratum.first, stratum.second) for stratum in strata}
    if len(sizes) == 1 and len(strata) * math.prod(*sizes) <= _EXACT_RUN_PAIRS:
        # Dependence also makes the steps coarser than those of the exact distribution.
        excess = (abs(sum(excesses)) - (design_effect - 1)) / math.sqrt(design_effect)
        return _exact_rank_sum(tuple(sorted(strata)), int(excess))
    return _normal_rank_sum(strata, excesses, design_effect)


def signed_rank_test(differences: Sequence[float]) -> float:
    """Wilcoxon's p-value for paired differences. Zeros are dropped."""
    sizes = sorted(Counter(abs(value) for value in differences if value).items())
    doubled = _doubled_ranks(tuple(count for _, count in sizes))
    rank = {size: place for (size, _), place in zip(sizes, doubled, strict=True)}
    signed = [rank[value] if value > 0 else -rank[-value] for value in differences if value]
    if len(signed) > _EXACT_DIFFERENCES:
        return _normal_tails(abs(sum(signed)), sum(place**2 for place in signed), correction=2)
    ways = np.zeros(2 * sum(map(abs, signed)) + 1)
    ways[0] = 1
    for place in signed:
        ways = ways + np.roll(ways, 2 * abs(place))
    return _exact_tails(ways, abs(sum(signed)))


@lru_cache(maxsize=1024)
def _doubled_ranks(ties: tuple[int, ...]) -> list[int]:
    return [below + above + 1 for below, above in pairwise(accumulate(ties, initial=0))]


@lru_cache(maxsize=4096)
def _exact_rank_sum(strata: tuple[_Stratum, ...], excess: int) -> float:
    return _exact_tails(reduce(np.convolve, map(_rank_sum_ways, strata)), excess)


@lru_cache(maxsize=4096)
def _rank_sum_ways(stratum: _Stratum) -> Floats:
    """The number of ways to get each rank sum, from the least possible to the greatest."""
    chosen, others = stratum.first, stratum.second
    least = chosen * (chosen + 1)
    ways = np.zeros((chosen + 1, least + 2 * chosen * others + 1))
    ways[0, 0] = 1
    for rank in np.repeat(_doubled_ranks(stratum.ties), stratum.ties).tolist():
        ways[1:, rank:] += ways[:-1, :-rank].copy()
    return ways[chosen, least:].copy()


def _exact_tails(ways: Floats, excess: int) -> float:
    """The share of `ways` that lie at least `excess` places from the middle one."""
    extreme = abs(np.arange(len(ways)) - len(ways) // 2) >= excess
    return portable(ways[extreme].sum() / ways.sum())


def _normal_rank_sum(strata: list[_Stratum], excesses: list[int], design_effect: float) -> float:
    total = variance = correction = 0.0
    for stratum, excess in zip(strata, excesses, strict=True):
        weight = 1 / (stratum.first * stratum.second)
        spread, step = _rank_sum_scale(stratum)
        total += weight * excess
        variance += weight * weight * spread
        correction = max(correction, weight * step / 2)
    return _normal_tails(abs(total), variance * design_effect, correction * design_effect)


@lru_cache(maxsize=4096)
def _rank_sum_scale(stratum: _Stratum) -> tuple[float, int]:
    """A rank sum's variance, and the step between its values, which heavy ties make coarse."""
    first, second, ties = stratum
    runs = first + second
    tied = sum(count**3 - count for count in ties) / (runs * (runs - 1))
    step = math.gcd(*(lower + upper for lower, upper in pairwise(ties)))
    return first * second * (runs + 1 - tied) / 3, max(2, step)


def _normal_tails(excess: float, variance: float, correction: float) -> float:
    if excess <= correction:
        return 1.0
    return portable(math.erfc((excess - correction) / math.sqrt(2 * variance)))
