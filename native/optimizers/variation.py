"""The steps that the kinds of differential evolution share."""

import numpy as np
from numpy.typing import NDArray

from evostudy.native.compiling import Floats, helper, kernel
from evostudy.native.lanes import WIDTH

Chances = NDArray[np.uint16]
"""A random number for each coordinate of a population. Low ones take the mutant's coordinate."""

_FIELD = np.uint64(2**21 - 1)


@kernel
def with_slack(size: int, rows: Floats) -> Floats:
    """A matrix of `size` rows that repeats `rows`, and can be read and written in whole vectors."""
    count, dimension = rows.shape
    matrix = np.zeros(size * dimension + WIDTH)[: size * dimension].reshape(size, dimension)
    for i in range(size):
        for j in range(dimension):
            matrix[i, j] = rows[i % count, j]
    return matrix


@helper
def pick(word: np.uint64, field: int, count: int) -> int:
    """An index below `count`, from the first, second or third 21 bits of a draw."""
    return int(np.int64((word >> np.uint64(21 * field)) & _FIELD)) * count >> 21


@helper
def cross(
    parents: Floats, lower: Floats, upper: Floats, chances: Chances, threshold: int, trials: Floats
) -> None:
    """Binomial crossover, as one flat loop over the population that `trials` holds mutants for.

    A mutant past a bound lands halfway between its parent and that bound.
    """
    for k in range(len(trials)):
        parent, mutant, low, high = parents[k], trials[k], lower[k], upper[k]
        mutant = 0.5 * (parent + low) if mutant < low else mutant
        mutant = 0.5 * (parent + high) if mutant > high else mutant
        trials[k] = mutant if chances[k] <= threshold else parent


@helper
def three_others(word: np.uint64, size: int, member: int) -> tuple[int, int, int]:
    """Three different members besides `member`, from one draw and with no branch."""
    a, b, c = pick(word, 0, size - 1), pick(word, 1, size - 2), pick(word, 2, size - 3)
    c += c >= b
    b, c = b + (b >= a), c + (c >= a)
    return a + (a >= member), b + (b >= member), c + (c >= member)
