"""The niches of an archive."""

from functools import lru_cache

import numpy as np

from evostudy.native.compiling import Floats
from evostudy.native.draws import new_stream
from evostudy.native.optimizers.niches import Niches
from evostudy.native.optimizers.sampling import uniform_points
from evostudy.pipeline.problems.numeric.loaded import LoadedProblem

_SAMPLES_PER_CENTRE = 32
_LEAST_SAMPLES = 10_000
_ROUNDS = 16


def divide(problem: LoadedProblem, shape: tuple[int, ...], centres: int | None) -> Niches:
    """A grid of this shape or, if it is empty, a tessellation with so many centres."""
    lower, upper = np.array([(d.lower, d.upper) for d in problem.outputs.descriptors], float).T
    return Niches(
        problem.objectives + problem.constraints,
        lower.copy(),
        upper.copy(),
        np.array(shape, dtype=np.int64),
        even_centres(centres, len(lower)) if centres else np.empty((0, len(lower))),
    )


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
    return centres[np.argsort(centres[:, 0], stable=True)]
