from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from evostudy.pipeline.evidence.statistics import holm, rank_sum_test, signed_rank_test

tied_samples = st.lists(st.sampled_from([0.0, 1.0, 2.0, np.inf]), min_size=3, max_size=3)


@pytest.mark.parametrize(
    ("sizes", "method"), [((5, 5), "exact"), ((3, 9), "exact"), ((30, 25), "asymptotic")]
)
def test_one_problem_is_mann_whitney(sizes, method):
    random = np.random.default_rng(0)
    first, second = random.normal(size=sizes[0]), random.normal(0.7, size=sizes[1])
    expected = stats.mannwhitneyu(first, second, method=method).pvalue
    assert rank_sum_test([(first, second)]) == pytest.approx(expected)


def test_the_normal_limit_allows_for_ties():
    first, second = np.random.default_rng(0).integers(0, [[20], [26]], (2, 40))
    assert rank_sum_test([(first, second)]) == pytest.approx(stats.mannwhitneyu(first, second)[1])


@given(st.lists(st.tuples(tied_samples, tied_samples), min_size=1, max_size=2))
def test_ties_and_strata_agree_with_counting_every_assignment(samples):
    ranks = [stats.rankdata(first + second) - 3.5 for first, second in samples]
    sums = [[sum(chosen) for chosen in combinations(stratum, 3)] for stratum in ranks]
    observed = abs(sum(stratum[:3].sum() for stratum in ranks))
    expected = np.mean([abs(sum(parts)) >= observed for parts in product(*sums)])
    assert rank_sum_test(samples) == pytest.approx(expected)


def test_one_seed_on_each_problem_is_the_sign_test():
    samples = [([0], [1])] * 9 + [([1], [0])]
    assert rank_sum_test(samples) == pytest.approx(stats.binomtest(9, 10).pvalue)


def test_a_few_outliers_among_many_ties_prove_nothing():
    # Each outlier is in the second arm by a coin toss, so four of four have p = 0.125.
    assert rank_sum_test([([0] * 20, [0] * 19 + [1])] * 4) == pytest.approx(0.125, abs=0.01)


def test_five_pairs_cannot_be_significant():
    assert signed_rank_test([1, 2, 3, 4, 5]) == 0.0625
    assert signed_rank_test([0, 0]) == 1


@pytest.mark.parametrize(("size", "method"), [(12, "exact"), (80, "asymptotic")])
def test_signed_ranks_agree_with_scipy(size, method):
    differences = np.random.default_rng(0).normal(0.3, size=size)
    expected = stats.wilcoxon(differences, method=method, correction=True).pvalue
    assert signed_rank_test(differences) == pytest.approx(expected)


def test_signed_ranks_with_ties_agree_with_every_sign_flip():
    differences = [1, 1, -1, 2, 2, 0, 3, -2, 3]
    expected = stats.wilcoxon(differences, method=stats.PermutationMethod(np.inf)).pvalue
    assert signed_rank_test(differences) == pytest.approx(expected)


def test_holm_steps_down_and_never_falls():
    adjusted = holm(np.array([0.04, 0.01, 0.03, 0.6, 0.7]))
    assert adjusted == pytest.approx([0.12, 0.05, 0.12, 1, 1])
