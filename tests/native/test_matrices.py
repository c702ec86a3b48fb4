import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evostudy.native.matrices import add_outer_products, cholesky, padded, times_upper


@numba.njit
def update_factor_and_apply(matrix, rows, size, factor, product):
    add_outer_products(matrix, 0.5, rows, rows)
    definite = cholesky(matrix, size, factor)
    times_upper(rows, factor, product)
    return definite


@given(size=st.integers(1, 23), sign=st.sampled_from([1, -1]))
def test_agrees_with_numpy(size, sign):
    width = padded(size)
    rows, matrix, factor = np.zeros((8, width)), np.zeros((width, width)), np.zeros((width, width))
    rows[:, :size] = np.random.default_rng(size).normal(size=(8, size))
    matrix[:size, :size] = sign * 100 * np.eye(size)
    expected = (0.5 * matrix + rows.T @ rows)[:size, :size]
    product = np.empty_like(rows)

    assert update_factor_and_apply(matrix, rows, size, factor, product) == (sign > 0)
    if sign > 0:
        upper = np.linalg.cholesky(expected, upper=True)
        assert product[:, :size] == pytest.approx(rows[:, :size] @ upper)
