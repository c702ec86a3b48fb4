"""The niches of an archive."""

from functools import lru_cache

import numpy as np

from evostudy.native.compiling import Floats
from evostudy.native.draws import new_stream
from evostudy.native.optimizers.niches import Niches, grid, tessellation
from evostudy.native.optimizers.sampling import uniform_points
from evostudy.pipeline.problems.numeric.loaded import LoadedProblem

_SAMPLES_PER_CENTRE = 32
_LEAST_SAMPLES = 10_000
_ROUNDS = 16


def divide(problem: LoadedProblem, shape: tuple[int, ...], centres: int | None) -> Niches:
    """A grid of this shape or, if it is empty, a tessellation with so many centres."""
    bounds = [(descriptor.lower, descriptor.upper) for descriptor in problem.outputs.descriptors]
    lower, upper = np.array(bounds, dtype=float).T.copy()
    first_column = problem.objectives + problem.constraints
    if centres is None:
        return grid(first_column, lower, upper, shape)
    return tessellation(first_column, lower, upper, even_centres(centres, len(bounds)))


@lru_cache(maxsize=4)
def even_centres(count: int, dimension: int) -> Floats:
    """Lloyd's algorithm in the unit cube. Its seed is fixed, so all runs share their niches."""
    from scipy.spatial import KDTree

    size = max(_LEAST_SAMPLES, _SAMPLES_PER_CENTRE * count)
    samples = uniform_points(new_stream(0), np.zeros(dimension), np.ones(dimension), size)
    centres = samples[:count].copy()
    for _ in range(_ROUNDS):
        owners = KDTree(centres).query(samples)[1]
        sizes = np.bincount(owners, minlength=count)[:, np.newaxis]
        sums = np.column_stack([np.bincount(owners, column, count) for column in samples.T])
        np.divide(sums, sizes, out=centres, where=sizes > 0)
    return centres
