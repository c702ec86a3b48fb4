import numpy as np

from evostudy.pipeline.evidence.statistics import (
    expected_running_time,
    first_hits,
    runtime_ecdf,
    value_at,
)

INF = np.inf
SPENT, BEST = np.array([10.0, 40, 110]), np.array([9.0, 4, 1])


def test_a_log_is_a_step_function():
    assert value_at(SPENT, BEST, [9, 10, 39, 100, 500]).tolist() == [INF, 9, 9, 4, 1]


def test_a_target_is_hit_at_or_below_its_value():
    assert first_hits(SPENT, BEST, np.array([20, 4, 3.9, 0])).tolist() == [10, 40, 110, INF]


def test_the_ecdf_keeps_unsuccessful_runs_in_its_denominator():
    hits = np.array([[10, 30], [20, INF]])
    assert runtime_ecdf(hits, np.array([5, 20, 1e9])).tolist() == [0, 0.5, 0.75]


def test_expected_running_time_charges_unsuccessful_runs_in_full():
    hits = np.array([[10, 30, INF], [20, INF, INF], [30, 50, INF]])
    runtimes = expected_running_time(hits, np.array([100, 80, 100]))
    assert runtimes.tolist() == [20, (30 + 80 + 50) / 2, INF]


def test_an_unknown_count_matters_only_where_that_run_missed():
    runtimes = expected_running_time(np.array([[10, 30], [20, INF]]), np.array([100, np.nan]))
    np.testing.assert_equal(runtimes, [15, np.nan])
