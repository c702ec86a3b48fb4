"""Multi-objective differential evolution: DE/rand/1/bin, with parents chosen by tournament.

The state is a *pool* of points, values and costs. Its first half holds the trials and its second
half the members, in no order. A place that has no member yet has the cost `inf`.
"""

import math

import numpy as np

from evostudy.native.compiling import Floats, Integers, helper, kernel
from evostudy.native.costs import INFEASIBLE, INVALID
from evostudy.native.draws import Stream, below, bits, fill_bits, fill_uniform, normal, uniform
from evostudy.native.meter import Meter, evaluate_rows, remaining
from evostudy.native.optimizers.population import copy_row, index_of_best
from evostudy.native.optimizers.survival import survivors
from evostudy.native.optimizers.variation import Chances, pick, three_others

Pool = tuple[Floats, Floats, Floats]

# Differences cannot move a coordinate on which all members agree, so some trials get a normal step.
_KICK_CHANCE = 0.2
_KICK_SHARE = 0.1


def new_pool(size: int, dimension: int, width: int) -> Pool:
    """An empty pool for a population of `size`, whose rows of values are `width` long."""
    return np.zeros((2 * size, dimension)), np.zeros((2 * size, width)), np.full(2 * size, math.inf)


@kernel
def admit(meter: Meter, pool: Pool, count: int) -> None:
    """Evaluate the first `count` trials, and let those that survive replace members."""
    points, values, costs = pool
    size = len(costs) // 2
    done = evaluate_rows(meter, points[:count], values[:count], costs[:count])
    for i in range(done, size):
        costs[i] = math.inf
    lives = np.zeros(2 * size, np.int64)
    for i in survivors(values, costs, len(meter.weights), size):
        lives[i] = 1
    _replace_members(points, values, costs, lives)


@kernel
def evolve(
    meter: Meter,
    stream: Stream,
    pool: Pool,
    mutation: tuple[float, float],
    crossover: tuple[float, float],
    until: int,
) -> None:
    """Run whole generations until the meter has counted `until` evaluations, or has stopped.

    Each trial draws F from the range `mutation` and takes one of the two rates in `crossover`: a
    low one suits separable problems, and a high one the others.
    """
    points, values, costs = pool
    size, dimension = len(points) // 2, points.shape[1]
    members, trials, lower, upper = points[size:], points[:size], meter.lower, meter.upper
    words = np.empty(size * dimension // 4 + 1, np.uint64)
    chances = words.view(np.uint16)[: size * dimension].reshape(size, dimension)
    mates = np.empty((size, 2), np.int64)
    while remaining(meter) and meter.tally[0].evaluations < until:
        if costs[size + index_of_best(costs[size:])] >= INVALID:
            fill_uniform(stream, lower, upper, trials)
        else:
            _choose(stream, values[size:], costs[size:], len(meter.weights), mates.ravel())
            fill_bits(stream, words)
            _breed(stream, members, mates, lower, upper, mutation, crossover, chances, trials)
        admit(meter, pool, size)


@helper
def _choose(stream: Stream, values: Floats, costs: Floats, objectives: int, out: Integers) -> None:
    """Fill `out` with members that three random challengers did not dominate.

    This speeds up the approach to the front, and has no effect once all members are on it.
    """
    for i in range(len(out)):
        holder, word = below(stream, len(costs)), bits(stream)
        for turn in range(3):
            challenger = pick(word, turn, len(costs))
            no_worse = True
            for k in range(objectives):
                no_worse &= values[challenger, k] <= values[holder, k]
            wins = (costs[challenger] < costs[holder]) & (no_worse | (costs[holder] >= INFEASIBLE))
            holder = challenger if wins else holder
        out[i] = holder


@helper
def _breed(
    stream: Stream,
    members: Floats,
    mates: Integers,
    lower: Floats,
    upper: Floats,
    mutation: tuple[float, float],
    crossover: tuple[float, float],
    chances: Chances,
    trials: Floats,
) -> None:
    size, dimension = members.shape
    for i in range(size):
        own, a = mates[i, 0], mates[i, 1]
        _, b, c = three_others(bits(stream), size, a)
        weight = mutation[0] + uniform(stream) * (mutation[1] - mutation[0])
        threshold = int(2**16 * (crossover[0] if uniform(stream) < 0.5 else crossover[1]))
        chances[i, below(stream, dimension)] = 0
        for j in range(dimension):
            mutant = members[a, j] + weight * (members[b, j] - members[c, j])
            mutant = min(max(mutant, lower[j]), upper[j])
            parent = members[own, j]
            trials[i, j] = mutant if chances[i, j] <= threshold else parent
        if uniform(stream) < _KICK_CHANCE:
            j = below(stream, dimension)
            moved = trials[i, j] + _KICK_SHARE * normal(stream) * (upper[j] - lower[j])
            trials[i, j] = min(max(moved, lower[j]), upper[j])


@helper
def _replace_members(points: Floats, values: Floats, costs: Floats, lives: Integers) -> None:
    place = size = len(costs) // 2
    for i in range(size):
        if lives[i]:
            while lives[place]:
                place += 1
            copy_row(points, i, points, place)
            copy_row(values, i, values, place)
            costs[place] = costs[i]
            place += 1
