"""jSO (Brest, Maučec and Bošković, 2017): differential evolution that learns its own rates, while
its population shrinks to four over a known number of evaluations."""

import numpy as np

from evostudy.native.compiling import Floats, Integers, helper, kernel
from evostudy.native.draws import Stream, below, bits, fill_bits, normal
from evostudy.native.lanes import WIDTH, fma, load, store
from evostudy.native.meter import Meter, evaluate
from evostudy.native.optimizers.population import copy_row, has_converged, index_of_best, rank
from evostudy.native.optimizers.variation import Chances, cross, pick, with_slack

_SLOTS = 5
_FINAL_SIZE = 4


@kernel
def evolve(meter: Meter, stream: Stream, initial: Floats, evaluations: int) -> tuple[Floats, float]:
    """Improve the population `initial` (size, dimension); returns its best point and cost."""
    first_size, dimension = initial.shape
    # Displaced parents are kept in an archive, in the rows from `first_size` on.
    members, trials = with_slack(2 * first_size, initial), with_slack(first_size, initial)
    lower = with_slack(first_size, meter.lower.reshape(1, dimension)).ravel()
    upper = with_slack(first_size, meter.upper.reshape(1, dimension)).ravel()
    costs, trial_costs = np.empty(first_size), np.empty(first_size)
    order = np.empty(first_size, np.int64)
    words = np.empty(first_size * dimension // 4 + 1, np.uint64)
    chances = words.view(np.uint16)
    # Columns: F and CR. The last slot of the memory never changes.
    memory, rates = np.empty((_SLOTS, 2)), np.empty((first_size, 2))
    for slot in range(_SLOTS):
        memory[slot, 0], memory[slot, 1] = (0.3, 0.8) if slot < _SLOTS - 1 else (0.9, 0.9)

    size, archived, slot, spent = first_size, 0, 0, first_size
    running = evaluate(meter, members[:size], costs)
    while running and spent < evaluations and not has_converged(members[:size], costs[:size]):
        progress = spent / evaluations
        rank(costs[:size], order)
        fill_bits(stream, words[: size * dimension // 4 + 1])
        _draw_rates(stream, memory, progress, rates[:size])
        _mutate(stream, members, archived, order, rates, progress, trials[:size], chances)
        cross(members.ravel(), lower, upper, chances, 0, trials[:size].ravel())
        running = evaluate(meter, trials[:size], trial_costs[:size])
        spent += size

        if _learn(rates, costs[:size], trial_costs, memory[slot]):
            slot = (slot + 1) % (_SLOTS - 1)
        archived = _select(stream, trials[:size], trial_costs, members, costs, archived)
        planned = first_size + (_FINAL_SIZE - first_size) * min(spent / evaluations, 1.0)
        while size > int(planned + 0.5):
            size -= 1
            _drop_worst(members, costs, size)
        archived = min(archived, size)
    best = index_of_best(costs[:size])
    return members[best], costs[best]


@helper
def _draw_rates(stream: Stream, memory: Floats, progress: float, rates: Floats) -> None:
    highest_weight = 0.7 if progress < 0.6 else 1.0
    least_crossover = 0.7 if progress < 0.25 else 0.6 if progress < 0.5 else 0.0
    for i in range(len(rates)):
        slot, weight = below(stream, _SLOTS), 0.0
        while not weight > 0.0:
            weight = memory[slot, 0] + 0.1 * normal(stream) / normal(stream)  # A Cauchy draw.
        rates[i, 0] = min(weight, highest_weight)
        rates[i, 1] = min(max(memory[slot, 1] + 0.1 * normal(stream), least_crossover), 1.0)


@helper
def _mutate(
    stream: Stream,
    members: Floats,
    archived: int,
    order: Integers,
    rates: Floats,
    progress: float,
    mutants: Floats,
    chances: Chances,
) -> None:
    """DE/current-to-pBest-w/1. Leaves 0 in `chances` where a trial takes the mutant's value."""
    size, dimension = mutants.shape
    leaders = max(2, int((0.25 - 0.125 * progress) * size + 0.5))
    pull = 0.7 if progress < 0.2 else 0.8 if progress < 0.4 else 1.2
    for i in range(size):
        word = bits(stream)
        leader = order[pick(word, 0, leaders)]
        a, b = pick(word, 1, size - 1), pick(word, 2, size + archived - 2)
        b += b >= a
        a, b = a + (a >= i), b + (b >= i)
        b += (b >= size) * (len(order) - size)
        for j in range(0, dimension, WIDTH):
            here = load(members, (i, j))
            step = fma(pull, load(members, (leader, j)) - here, load(members, (a, j)))
            store(mutants, (i, j), fma(rates[i, 0], step - load(members, (b, j)), here))
        row, threshold = chances[i * dimension :], int(rates[i, 1] * 2**16)
        for j in range(dimension):
            row[j] = row[j] >= threshold
        row[below(stream, dimension)] = 0


@helper
def _learn(rates: Floats, costs: Floats, trial_costs: Floats, slot: Floats) -> bool:
    """Move a slot halfway to the Lehmer means of the rates that succeeded, if any did."""
    for column in range(2):
        sums, squares = 0.0, 0.0
        for i in range(len(costs)):
            weighted = max(costs[i] - trial_costs[i], 0.0) * rates[i, column]
            sums += weighted
            squares += weighted * rates[i, column]
        if column == 0 and sums == 0.0:
            return False
        slot[column] = 0.5 * (slot[column] + (squares / sums if sums > 0.0 else 0.0))
    return True


@helper
def _select(
    stream: Stream, trials: Floats, trial_costs: Floats, members: Floats, costs: Floats, kept: int
) -> int:
    """Replace the beaten parents. Returns the new length of the archive, which had `kept` rows."""
    size = len(trials)
    for i in range(size):
        if trial_costs[i] < costs[i]:
            place = kept if kept < size else below(stream, size)
            copy_row(members, i, members, len(costs) + place)
            kept = min(kept + 1, size)
        if trial_costs[i] <= costs[i]:
            costs[i] = trial_costs[i]
            copy_row(trials, i, members, i)
    return kept


@helper
def _drop_worst(members: Floats, costs: Floats, last: int) -> None:
    worst = last
    for i in range(last):
        worst = i if costs[i] > costs[worst] else worst
    costs[worst] = costs[last]
    copy_row(members, last, members, worst)
