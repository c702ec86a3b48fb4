"""Which points of a multi-objective population live on."""

import math

import numpy as np

from evostudy.native.compiling import Floats, Integers, helper, kernel
from evostudy.native.costs import INFEASIBLE
from evostudy.native.lanes import WIDTH, Lanes, fma, if_less, load, spread, store
from evostudy.native.optimizers.population import index_of_best, rank

_PROTECTED = 1e300


@kernel
def survivors(values: Floats, costs: Floats, objectives: int, count: int) -> Integers:
    """The indices of the `count` best rows of `values`, in the order of their costs.

    Feasible rows come before all others, and are taken front by front. The front that does not
    fit is thinned out. The rest are judged by their costs, which grow with the violation.
    """
    order = np.empty(len(costs), np.int64)
    rank(costs, order)
    feasible = 0
    while feasible < len(order) and costs[order[feasible]] < INFEASIBLE:
        feasible += 1
    if feasible <= count:
        return order[:count]
    _order_ties(values, costs, objectives, order, feasible)

    columns = np.empty((objectives, feasible + WIDTH))
    depths, isolation = np.empty(feasible + WIDTH), np.empty(feasible)
    members, scratch = np.empty(feasible, np.int64), np.empty(WIDTH)
    _gather(values, order, feasible, columns)
    _find_depths(columns, feasible, depths, scratch)
    last, size, surplus = _last_front(depths, order, feasible, count, members)
    _gather(values, members, size, columns)
    _thin_out(columns, size, surplus, isolation, scratch)

    kept = seen = 0
    for i in range(feasible):
        lives = depths[i] < last
        if depths[i] == last:
            lives = isolation[seen] < math.inf
            seen += 1
        order[kept] = order[i]
        kept += lives
    return order[:count]


@helper
def _order_ties(
    values: Floats, costs: Floats, objectives: int, order: Integers, count: int
) -> None:
    """Sort equal costs by their objectives, after which no row dominates one before it."""
    for end in range(1, count):
        i = end
        while i and costs[order[i - 1]] == costs[order[i]]:
            a, b, k = order[i - 1], order[i], 0
            while k < objectives - 1 and values[a, k] == values[b, k]:
                k += 1
            if values[a, k] <= values[b, k]:
                break
            order[i - 1], order[i] = b, a
            i -= 1


@helper
def _gather(values: Floats, rows: Integers, count: int, columns: Floats) -> None:
    """Transpose some rows. Each column ends in a vector of points that are worse than any."""
    for k in range(len(columns)):
        for i in range(count):
            columns[k, i] = values[rows[i], k]
        store(columns, (k, count), spread(math.inf))


@helper
def _find_depths(columns: Floats, count: int, depths: Floats, scratch: Floats) -> None:
    """Number each point's front, from 1. A repeat counts as dominated by its original."""
    for i in range(len(depths)):
        depths[i] = 0.0
    for i in range(count):
        deepest = spread(0.0)
        for j in range(0, i, WIDTH):
            depth = if_less(columns[0, i], load(columns, (0, j)), 0.0, load(depths, j))
            depth = if_less(columns[1, i], load(columns, (1, j)), 0.0, depth)
            for k in range(2, len(columns)):
                depth = if_less(columns[k, i], load(columns, (k, j)), 0.0, depth)
            deepest = if_less(deepest, depth, depth, deepest)
        depths[i] = 1.0 - _least(0.0 - deepest, scratch)


@helper
def _last_front(
    depths: Floats, order: Integers, feasible: int, count: int, members: Integers
) -> tuple[int, int, int]:
    """List the front that brings the total to `count`: its depth, its size and the surplus."""
    depth = total = size = 0
    while total < count:
        depth, size = depth + 1, 0
        for i in range(feasible):
            members[size] = order[i]
            size += depths[i] == depth
        total += size
    return depth, size, total - count


@helper
def _thin_out(columns: Floats, size: int, surplus: int, isolation: Floats, scratch: Floats) -> None:
    """Remove the least isolated point, again and again, and mark it with `inf` in `isolation`.

    The best point of each objective goes only after all others, and the first point last of all.
    """
    for i in range(size):
        isolation[i] = 0.0
    for k in range(len(columns)):
        isolation[_normalize(columns[k], size)] = _PROTECTED
    isolation[0] = 2 * _PROTECTED
    for i in range(size):
        if surplus and isolation[i] < _PROTECTED:
            isolation[i] = _isolation(columns, size, i, scratch)
    while surplus:
        i = index_of_best(isolation[:size])
        # A removal can only isolate the others more, so only the least needs to be up to date.
        current = _isolation(columns, size, i, scratch) if isolation[i] < _PROTECTED else 0.0
        if current > isolation[i]:
            isolation[i] = current
        else:
            isolation[i] = columns[0, i] = math.inf
            surplus -= 1


@helper
def _normalize(column: Floats, size: int) -> int:
    """Move the least value to 0 and the mean to 1, which one outlier cannot squash as it would a
    range. Returns where the least is."""
    best = index_of_best(column[:size])
    least, total = column[best], 0.0
    for i in range(size):
        total += column[i] - least
    for i in range(size):
        column[i] = (column[i] - least) / total * size if 0.0 < total < math.inf else 0.0
    return best


@helper
def _isolation(columns: Floats, size: int, i: int, scratch: Floats) -> float:
    """The squared distance to the nearest point, counting only where that one is worse.

    This is the shift-based density of Li, Yang and Liu (2014). Unlike crowding distance it also
    favours points that are ahead of their neighbours, so it works with many objectives.
    """
    own, columns[0, i] = columns[0, i], math.inf
    nearest = spread(0.5 * _PROTECTED)
    for j in range(0, size, WIDTH):
        distance = _add_excess(load(columns, (0, j)) - own, spread(0.0))
        distance = _add_excess(load(columns, (1, j)) - columns[1, i], distance)
        for k in range(2, len(columns)):
            distance = _add_excess(load(columns, (k, j)) - columns[k, i], distance)
        nearest = if_less(distance, nearest, distance, nearest)
    columns[0, i] = own
    return _least(nearest, scratch)


@helper
def _add_excess(gap: Lanes, squares: Lanes) -> Lanes:
    excess = if_less(0.0, gap, gap, 0.0)
    return fma(excess, excess, squares)


@helper
def _least(lanes: Lanes, scratch: Floats) -> float:
    store(scratch, 0, lanes)
    return float(min(min(scratch[0], scratch[1]), min(scratch[2], scratch[3])))
