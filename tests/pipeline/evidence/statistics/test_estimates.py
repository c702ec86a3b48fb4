import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from evostudy.pipeline.evidence.statistics import (
    interquartile_mean,
    mean,
    median,
    quartiles,
    wilson_interval,
)

INF, NAN = math.inf, math.nan


@given(st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=20))
def test_values_agree_with_scipy(values):
    assert median(values).value == pytest.approx(np.median(values), abs=1e-9)
    assert mean(values).value == pytest.approx(np.mean(values), abs=1e-9)
    assert interquartile_mean(values).value == pytest.approx(
        stats.trim_mean(values, 0.25), abs=1e-9
    )


def test_intervals_agree_with_scipy():
    values = np.random.default_rng(1).normal(size=200)
    for ours, statistic in (median, np.median), (interquartile_mean, _trimmed):
        expected = stats.bootstrap([values], statistic, method="percentile", rng=1)
        assert ours(values)[1:] == pytest.approx(expected.confidence_interval, abs=0.02)


def _trimmed(values, axis):
    return stats.trim_mean(values, 0.25, axis)


def test_median_interval_of_five_runs_is_their_range():
    # A resample's median is the least value with chance P(Binomial(5, 0.2) >= 3) = 0.058.
    assert median([4, 1, 5, 3, 2]) == (3, 1, 5)
    assert median([4, 1, 5, 3, 2], alpha=0.2) == (3, 2, 4)


def test_failures_rank_worst_and_unscored_runs_do_not_count():
    assert median([1, 2, INF, NAN]) == (2, 1, INF)
    assert median([1, INF]).value == INF
    assert interquartile_mean([1, 2, 3, INF]).value == 2.5
    assert np.isnan(median([NAN])).all()


def test_one_run_has_no_interval_and_a_constant_has_no_width():
    assert np.isnan(median([7])[1:]).all()
    assert interquartile_mean([0.1] * 12) == (0.1, 0.1, 0.1)


@given(st.lists(st.floats(allow_nan=False, min_value=-1.79e308), min_size=2, max_size=12))
def test_any_values_give_an_ordered_estimate_within_their_range(values):
    for estimate in median(values), interquartile_mean(values):
        assert min(values) <= estimate.low <= estimate.value <= estimate.high <= max(values)


def test_quartiles_never_interpolate_towards_a_failure():
    runs = np.array([[1, 1], [2, 2], [3, INF], [4, INF], [5, INF]])
    assert np.array(quartiles(runs)).tolist() == [[2, 2], [3, INF], [4, INF]]


@pytest.mark.parametrize(("successes", "runs"), [(0, 5), (4, 5), (5, 5), (81, 263)])
def test_wilson_agrees_with_scipy(successes, runs):
    expected = stats.binomtest(successes, runs).proportion_ci(0.9, "wilson")
    assert wilson_interval(successes, runs, 0.1) == pytest.approx((successes / runs, *expected))
