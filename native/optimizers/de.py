"""Differential evolution with binomial crossover (Storn and Price, 1997)."""

import numpy as np

from evostudy.native.compiling import Floats, helper, kernel
from evostudy.native.draws import Stream, below, bits, fill_bits, uniform
from evostudy.native.lanes import WIDTH, fma, load, store
from evostudy.native.meter import Meter, evaluate
from evostudy.native.optimizers.population import copy_row, has_converged, index_of_best
from evostudy.native.optimizers.variation import Chances, cross, three_others, with_slack


@kernel
def evolve(
    meter: Meter,
    stream: Stream,
    lower: Floats,
    upper: Floats,
    population: Floats,
    mutation: tuple[float, float],
    crossover: float,
    greed: float,
    generations: int,
) -> tuple[Floats, float]:
    """Improve a population (size, dimension) in place, in a box; returns its best point and cost.

    The mutant is a + greed * (best - a) + F * (b - c) for three other members, so a greed of 0 is
    DE/rand/1 and one of 1 is DE/best/1. Each generation draws F from the range `mutation`.
    """
    size, dimension = population.shape
    members, trials = with_slack(size, population), with_slack(size, population)
    lows = with_slack(size, lower.reshape(1, dimension)).ravel()
    highs = with_slack(size, upper.reshape(1, dimension)).ravel()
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
        cross(members.ravel(), lows, highs, chances, threshold, trials.ravel())
        running = evaluate(meter, trials, trial_costs)
        _select(trials, trial_costs, members, costs)
    for i in range(size):
        copy_row(members, i, population, i)
    best = index_of_best(costs)
    return members[best], costs[best]


@helper
def _mutate(
    stream: Stream,
    members: Floats,
    best: int,
    weight: float,
    greed: float,
    mutants: Floats,
    chances: Chances,
) -> None:
    size, dimension = members.shape
    for i in range(size):
        a, b, c = three_others(bits(stream), size, i)
        # A row's last vector spills into the next row, which is written afterwards.
        for j in range(0, dimension, WIDTH):
            base = load(members, (a, j))
            base = fma(greed, load(members, (best, j)) - base, base)
            difference = load(members, (b, j)) - load(members, (c, j))
            store(mutants, (i, j), fma(weight, difference, base))
        # One coordinate always comes from the mutant.
        chances[i * dimension + below(stream, dimension)] = 0


@helper
def _select(trials: Floats, trial_costs: Floats, members: Floats, costs: Floats) -> None:
    for i in range(len(costs)):
        if trial_costs[i] <= costs[i]:
            costs[i] = trial_costs[i]
            copy_row(trials, i, members, i)
