from itertools import combinations, product

import numpy as np
import pytest
from scipy import stats

from evostudy.pipeline.evidence.statistics import (
    compare_pairs,
    mean_ranks,
    problem_ranks,
    seeds_needed,
)

INF, NAN = np.inf, np.nan


def compare(suite, alpha=0.05):
    suite = np.array(suite, dtype=float)
    return compare_pairs(suite, list(combinations(range(suite.shape[1]), 2)), alpha)


def apart(arms, seeds):
    """One problem on which every run of an arm beats every run of the later arms."""
    return np.arange(arms * seeds).reshape(arms, seeds)


def test_an_effect_counts_ties_as_half_and_failures_as_worst():
    # 1 wins three times; 3 loses, ties and wins; the failure ties with the other failure.
    (test,) = compare([[[1, 3, INF], [2, 3, INF]]])
    assert test.effect.value == pytest.approx((3 + 1.5 + 0.5) / 9)


def test_the_interval_is_brunner_and_munzels():
    first, second = np.random.default_rng(0).normal([[0], [0.4]], [[1], [2]], (2, 25))
    (test,) = compare([[first, second]])
    error = (test.effect.value - 0.5) / stats.brunnermunzel(first, second).statistic
    assert test.effect[1:] == pytest.approx(stats.t.interval(0.95, 24, test.effect.value, error))


def test_problems_count_equally_whatever_their_scale_and_number_of_runs():
    suite = [[[1e9, 2e9, 3e9], [4e9, 5e9, 6e9]], [[2e-9, NAN, NAN], [1e-9, NAN, NAN]]]
    assert compare(suite)[0].effect.value == 0.5
    assert [rank.value for rank in mean_ranks(np.array(suite))] == [1.5, 1.5]


def test_a_rank_is_the_mean_over_every_draw_of_one_run_an_arm():
    values = np.array([[1, 5, INF], [2, 2, NAN], [0, 5, INF]])
    draws = product(*(row[~np.isnan(row)] for row in values))
    assert problem_ranks(values) == pytest.approx(stats.rankdata([*draws], axis=1).mean(axis=0))


def test_rank_intervals_agree_with_scipy():
    first, second = np.random.default_rng(0).normal([[0], [0.5]], size=(2, 30))

    def rank(ours, theirs, axis):
        return 1 + (ours[..., None] > theirs[..., None, :]).mean(axis=(-1, -2))

    expected = stats.bootstrap([first, second], rank, method="percentile", rng=0, n_resamples=3000)
    ours, _ = mean_ranks(np.array([[first, second]]))
    assert ours[1:] == pytest.approx(expected.confidence_interval, abs=0.015)


def test_a_seed_is_one_block_so_repeating_a_problem_adds_no_evidence():
    values = np.random.default_rng(3).normal([[0], [0.6]], size=(2, 8))
    (once,), (repeated,) = compare([values]), compare([values] * 10)
    assert repeated.effect == pytest.approx(once.effect)
    assert repeated.p_value == pytest.approx(once.p_value, rel=0.1)
    assert mean_ranks(np.array([values] * 10)) == mean_ranks(np.array([values]))


def test_holm_covers_the_declared_family_only():
    suite = apart(5, 5)[None].astype(float)
    (declared,) = compare_pairs(suite, [(1, 0)], 0.05)
    assert (declared.verdict, declared.p_holm) == ("worse", pytest.approx(2 / 252))
    among_ten = compare(suite)[0]
    assert (among_ten.verdict, among_ten.p_holm) == ("inconclusive", pytest.approx(20 / 252))
    assert among_ten.too_few_runs


@pytest.mark.parametrize(
    ("problems", "arms", "seeds"), [(1, 2, 4), (1, 5, 6), (3, 2, 4), (6, 2, 2), (1, 30, 9)]
)
def test_seeds_needed_is_where_a_clean_sweep_stops_being_inconclusive(problems, arms, seeds):
    assert seeds_needed(problems, arms * (arms - 1) // 2, 0.05) == seeds
    random = np.random.default_rng(0)
    for count, verdict in (seeds, "better"), (seeds - 1, "inconclusive"):
        suite = [random.permuted(apart(arms, count), axis=1) for _ in range(problems)]
        assert {test.verdict for test in compare(suite)} == {verdict}


def test_one_seed_settles_nothing_on_any_number_of_problems():
    (test,) = compare([[[1], [2]]] * 100)
    assert (test.verdict, test.too_few_runs) == ("inconclusive", True)


def test_arms_without_a_shared_problem_are_not_compared():
    assert compare([[[1, 2], [NAN, NAN]], [[NAN, NAN], [1, 2]]]) == []


@pytest.mark.parametrize(
    ("problems", "arms", "seeds", "shared_luck", "failures"),
    [(1, 2, 5, 0, 0), (1, 4, 10, 0, 0.4), (4, 3, 8, 0, 0.1), (5, 2, 5, 0.9, 0), (12, 4, 5, 0.5, 0)],
)
def test_identical_arms_are_rarely_called_different(problems, arms, seeds, shared_luck, failures):
    random, studies, alarms = np.random.default_rng(0), 1000, 0
    for _ in range(studies):
        suite = np.sqrt(1 - shared_luck) * random.normal(size=(problems, arms, seeds))
        suite += np.sqrt(shared_luck) * random.normal(size=(arms, seeds))
        suite[random.uniform(size=suite.shape) < failures] = INF
        alarms += any(test.verdict != "inconclusive" for test in compare(suite))
    assert 0 < alarms <= 0.05 * studies


def test_a_real_difference_is_mostly_found():
    suites = np.random.default_rng(0).normal([[0], [1]], size=(200, 4, 2, 8))
    assert np.mean([compare(suite)[0].verdict == "better" for suite in suites]) > 0.8
