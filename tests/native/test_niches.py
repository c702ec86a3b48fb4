import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from evostudy.native.optimizers.niches import NO_NICHE, grid, locate, tessellation


def test_a_grid_clips_at_its_edges_and_has_no_niche_for_nan():
    rows = [[0, -1], [3.9, -1], [0, 0.5], [4, 1], [-7, 1e300], [np.nan, 0], [1, np.inf]]
    located = locate(grid(0, np.array([0.0, -1]), np.array([4.0, 1]), (4, 2)), np.array(rows))
    assert located.tolist() == [0, 3, 4, 7, 4, NO_NICHE, NO_NICHE]


@given(st.integers(1, 500))
def test_each_count_gets_a_cell_of_its_own(cells):
    counts = np.arange(cells, dtype=float).reshape(-1, 1)
    niches = grid(0, np.zeros(1), np.full(1, float(cells)), (cells,))
    assert locate(niches, counts).tolist() == list(range(cells))


@given(st.integers(1, 400), st.integers(1, 5), st.integers(0, 2**32))
def test_a_tessellation_finds_the_nearest_centre(count, dimension, seed):
    generator = np.random.default_rng(seed)
    centres, shares = generator.random((count, dimension)) ** 3, generator.random((50, dimension))
    niches = tessellation(0, np.zeros(dimension), np.full(dimension, 8.0), centres)
    nearest = np.linalg.norm(shares[:, np.newaxis] - centres, axis=2).argmin(axis=1)
    assert locate(niches, 8 * shares).tolist() == nearest.tolist()
