import numpy as np
import pytest

from evostudy.pipeline.evidence.statistics import attainment_surface, hypervolume, igd_plus

FRONT, EMPTY = np.array([[1.0, 3], [2, 1]]), np.empty((0, 2))
REFERENCE = np.array([4.0, 4])


def test_hypervolume_ignores_points_that_are_invalid_or_beyond_the_reference():
    spoilt = np.array([*FRONT, [np.nan, 0], [0, 5], [-np.inf, 2]])
    assert hypervolume(spoilt, REFERENCE) == 1 * 1 + 2 * 3


def test_an_empty_front_scores_worst():
    assert hypervolume(EMPTY, REFERENCE) == 0
    assert igd_plus(EMPTY, FRONT) == np.inf


def test_igd_plus_counts_only_shortfalls():
    # (1, 3) is 1 short of (0, 9), in the first objective alone; (2, 1) is (1, 1) short of (1, 0).
    assert igd_plus(FRONT, np.array([[0.0, 9], [1, 0]])) == pytest.approx((1 + 2**0.5) / 2)


def test_attainment_counts_runs_with_empty_fronts():
    fronts = [np.array([[1.0, 3]]), np.array([[2.0, 1]]), EMPTY]
    assert attainment_surface(fronts, 1).tolist() == [[1, 3], [2, 1]]
    assert attainment_surface(fronts, 2).tolist() == [[2, 3]]
    assert attainment_surface(fronts, 3).tolist() == []
