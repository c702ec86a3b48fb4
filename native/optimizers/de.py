"""Differential evolution with binomial crossover (Storn and Price, 1997)."""

import numpy as np
from numpy.typing import NDArray

from evostudy.native.compiling import Floats, helper, kernel
from evostudy.native.draws import Stream, bits, fill_bits, uniform
from evostudy.native.lanes import WIDTH, fma, load, store
from evostudy.native.meter import Meter, evaluate
from evostudy.native.optimizers.population import copy_row, has_converged, index_of_best

_FIELD = np.uint64(2**21 - 1)


@kernel
def evolve(
    meter: Meter,
    stream: Stream,
    initial: Floats,
    mutation: tuple[float, float],
    crossover: float,
    greed: float,
    generations: int,
) -> tuple[Floats, float]:
    """Improve the population `initial` (size, dimension); returns its best point and cost.

    The mutant is a + greed * (best - a) + F * (b - c) for three other members, so a greed of 0 is
    DE/rand/1 and one of 1 is DE/best/1. Each generation draws F from the range `mutation`.
    """
    size, dimension = initial.shape
    members, trials = _with_slack(size, dimension), _with_slack(size, dimension)
    lower, upper = np.empty((size, dimension)), np.empty((size, dimension))
    for i in range(size):
        for j in range(dimension):
            members[i, j], lower[i, j], upper[i, j] = initial[i, j], meter.lower[j], meter.upper[j]
    costs, trial_costs = np.empty(size), np.empty(size)
    words = np.empty(size * dimension // 4 + 1, np.uint64)
    chances = words.view(np.uint16)
    threshold = int(crossover * 2**16)

    running = evaluate(meter, members, costs)
    for generation in range(generations):
        if not running or (generation % 8 == 7 and has_converged(members, costs)):
            break
        weight = mutation[0] + uniform(stream) * (mutation[1] - mutation[0])
        fill_bits(stream, words)
        _mutate(stream, members, index_of_best(costs), weight, greed, trials, chances)
        _cross(members.ravel(), lower.ravel(), upper.ravel(), chances, threshold, trials.ravel())
        running = evaluate(meter, trials, trial_costs)
        _select(trials, trial_costs, members, costs)
    best = index_of_best(costs)
    return members[best], costs[best]


@kernel
def _with_slack(size: int, dimension: int) -> Floats:
    """A matrix whose last row can be read and written in whole vectors."""
    return np.zeros(size * dimension + WIDTH)[: size * dimension].reshape(size, dimension)


@helper
def _mutate(
    stream: Stream,
    members: Floats,
    best: int,
    weight: float,
    greed: float,
    mutants: Floats,
    chances: NDArray[np.uint16],
) -> None:
    size, dimension = members.shape
    for i in range(size):
        a, b, c = _three_others(bits(stream), size, i)
        # A row's last vector spills into the next row, which is written afterwards.
        for j in range(0, dimension, WIDTH):
            base = load(members, (a, j))
            base = fma(greed, load(members, (best, j)) - base, base)
            difference = load(members, (b, j)) - load(members, (c, j))
            store(mutants, (i, j), fma(weight, difference, base))
        # One coordinate always comes from the mutant.
        chances[i * dimension + _scale(bits(stream), dimension)] = 0


@helper
def _three_others(word: np.uint64, size: int, member: int) -> tuple[int, int, int]:
    """Three different members besides `member`, from one draw and with no branch."""
    a = _scale(word, size - 1)
    b = _scale(word >> np.uint64(21), size - 2)
    c = _scale(word >> np.uint64(42), size - 3)
    c += c >= b
    b, c = b + (b >= a), c + (c >= a)
    return a + (a >= member), b + (b >= member), c + (c >= member)


@helper
def _scale(word: np.uint64, count: int) -> int:
    return int(np.int64(word & _FIELD)) * count >> 21


@helper
def _cross(
    parents: Floats,
    lower: Floats,
    upper: Floats,
    chances: NDArray[np.uint16],
    threshold: int,
    trials: Floats,
) -> None:
    """One flat loop over the population. A mutant past a bound lands halfway to it instead."""
    for k in range(len(trials)):
        parent, mutant, low, high = parents[k], trials[k], lower[k], upper[k]
        mutant = 0.5 * (parent + low) if mutant < low else mutant
        mutant = 0.5 * (parent + high) if mutant > high else mutant
        trials[k] = mutant if chances[k] <= threshold else parent


@helper
def _select(trials: Floats, trial_costs: Floats, members: Floats, costs: Floats) -> None:
    for i in range(len(costs)):
        if trial_costs[i] <= costs[i]:
            costs[i] = trial_costs[i]
            copy_row(trials, i, members, i)
