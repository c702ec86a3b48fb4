"""From effects and tests to verdicts, for a family of pairs of arms."""

import math
from collections.abc import Sequence
from itertools import count
from typing import Literal, NamedTuple

import numpy as np

from evostudy.pipeline.evidence.statistics._arrays import Floats
from evostudy.pipeline.evidence.statistics._effects import improvement_probability
from evostudy.pipeline.evidence.statistics._estimates import Estimate
from evostudy.pipeline.evidence.statistics._rank_tests import rank_sum_test

Verdict = Literal["better", "worse", "inconclusive"]


class PairTest(NamedTuple):
    """One arm against another, on the problems where both have scores."""

    first: int
    second: int
    effect: Estimate
    """The probability that a run of the first arm beats a run of the second."""
    by_problem: list[float]
    """That probability on each shared problem."""
    p_value: float
    p_holm: float
    verdict: Verdict
    too_few_runs: bool
    """The verdict is inconclusive, and no outcome of so few runs could have settled it."""


def compare_pairs(suite: Floats, pairs: Sequence[tuple[int, int]], alpha: float) -> list[PairTest]:
    """Test a family of pairs, with a chance of at most `alpha` that any verdict is a false alarm.

    A verdict needs a rank-sum test that is significant after Holm's correction, and an interval
    for the effect that leaves out one half, since that test also reacts to unequal spread. Pairs
    that share no problem are left out.
    """
    scored = [[row[~np.isnan(row)].tolist() for row in values] for values in suite]
    shared = {(a, b): [(on[a], on[b]) for on in scored if on[a] and on[b]] for a, b in pairs}
    family = [pair for pair, samples in shared.items() if samples]
    effects = improvement_probability(suite, family, alpha)
    factors = zip(family, effects.design_effect.tolist(), strict=True)
    p_values = np.array([rank_sum_test(shared[pair], factor) for pair, factor in factors])
    estimates = np.transpose([effects.probability, effects.low, effects.high]).tolist()
    columns = estimates, effects.by_problem.T.tolist(), p_values.tolist(), holm(p_values).tolist()
    tests = []
    for pair, estimate, by_problem, p_value, p_holm in zip(family, *columns, strict=True):
        effect, sizes = Estimate(*estimate), [(len(a), len(b)) for a, b in shared[pair]]
        verdict: Verdict = "inconclusive"
        if (
            p_holm <= alpha
            and not effect.low <= 0.5 <= effect.high
            and _is_replicated(sizes, alpha)
        ):
            verdict = "better" if effect.value > 0.5 else "worse"
        too_few = verdict == "inconclusive" and not _could_decide(sizes, len(family), alpha)
        chances = [chance for chance in by_problem if not math.isnan(chance)]
        tests.append(PairTest(*pair, effect, chances, p_value, p_holm, verdict, too_few))
    return tests


def holm(p_values: Floats) -> Floats:
    """Holm's step-down adjustment for one family of tests."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def seeds_needed(problems: int, family: int, alpha: float) -> int:
    """The fewest seeds with which an arm that always wins is called better."""
    return next(n for n in count(1) if _could_decide([(n, n)] * problems, family, alpha))


def _is_replicated(sizes: list[tuple[int, int]], alpha: float) -> bool:
    """Whether the seeds alone, or the problems alone, are enough for a test to reach `alpha`.

    One seed never is: its luck carries from problem to problem, and nothing shows how far.
    """
    if min(map(max, zip(*sizes, strict=True))) < 2:
        return False
    return max(*map(_log_orderings, sizes), len(sizes) * math.log(2)) >= math.log(2 / alpha)


def _could_decide(sizes: list[tuple[int, int]], family: int, alpha: float) -> bool:
    enough = sum(map(_log_orderings, sizes)) >= math.log(2 * family / alpha)
    return enough and _is_replicated(sizes, alpha)


def _log_orderings(size: tuple[int, int]) -> float:
    """The logarithm of the number of ways in which the runs of two arms can interleave."""
    first, second = size
    return math.lgamma(first + second + 1) - math.lgamma(first + 1) - math.lgamma(second + 1)
