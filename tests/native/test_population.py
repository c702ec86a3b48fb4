import itertools

import numba
import numpy as np
import pytest

from evostudy.native.optimizers.population import rank
from evostudy.native.optimizers.variation import three_others


@numba.njit
def ranked(costs):
    order = np.empty(len(costs), np.int64)
    rank(costs, order)
    return order


@pytest.mark.parametrize("size", [1, 2, 31, 400, 401, 1000])
def test_rank_is_a_stable_sort(size):
    costs = np.random.default_rng(size).integers(0, size, size).astype(float)
    assert ranked(costs).tolist() == np.argsort(costs, stable=True).tolist()


def test_a_mutant_mixes_any_three_other_members():
    words = np.random.default_rng(0).integers(0, 2**64, 500, dtype=np.uint64)
    drawn = {three_others(word, 5, 2) for word in words}
    assert drawn == set(itertools.permutations([0, 1, 3, 4], 3))
