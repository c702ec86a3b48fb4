"""Small operations on a population: points (size, dimension) and their costs (size,)."""

from evostudy.native.compiling import Floats, Integers, helper
from evostudy.native.lanes import WIDTH, load, store

_COUNTING_LIMIT = 400


@helper
def index_of_best(costs: Floats) -> int:
    """The first of the lowest costs."""
    best, lowest = 0, costs[0]
    for i in range(1, len(costs)):
        if costs[i] < lowest:
            best, lowest = i, costs[i]
    return best


@helper
def copy_row(source: Floats, row: int, target: Floats, place: int) -> None:
    """`target[place] = source[row]`, without the checks that make a short copy slow."""
    length = source.shape[1]
    if length < WIDTH:
        for j in range(length):
            target[place, j] = source[row, j]
        return
    for start in range(0, length, WIDTH):
        j = min(start, length - WIDTH)
        store(target, (place, j), load(source, (row, j)))


@helper
def has_converged(points: Floats, costs: Floats) -> bool:
    """Whether the members' costs, or the members themselves, differ only by rounding."""
    lowest = highest = costs[0]
    for i in range(len(costs)):
        lowest, highest = min(lowest, costs[i]), max(highest, costs[i])
    if highest - lowest <= 1e-14 * abs(lowest):
        return True
    for i in range(1, len(points)):
        for j in range(points.shape[1]):
            if abs(points[i, j] - points[0, j]) > 1e-14 * abs(points[0, j]):
                return False
    return True


@helper
def rank(costs: Floats, order: Integers) -> None:
    """Fill `order` with the indices from best to worst; ties keep their order."""
    size = len(costs)
    if size > _COUNTING_LIMIT:
        _heap_sort(costs, order)
        return
    # Counting the better members vectorizes, where a sort would mispredict its branches.
    for i in range(size):
        order[i] = -1
    for i in range(size):
        place, cost = 0, costs[i]
        for k in range(size):
            place += costs[k] < cost
        while order[place] >= 0:
            place += 1
        order[place] = i


@helper
def _heap_sort(costs: Floats, order: Integers) -> None:
    size = len(costs)
    for i in range(size):
        order[i] = i
    for turn in range(size + size // 2 - 1, 0, -1):
        parent, end = max(turn - size, 0), min(turn, size)
        if turn < size:
            order[0], order[end] = order[end], order[0]
        while 2 * parent + 1 < end:
            child = 2 * parent + 1
            child += child + 1 < end and _precedes(costs, order[child], order[child + 1])
            if not _precedes(costs, order[parent], order[child]):
                break
            order[parent], order[child] = order[child], order[parent]
            parent = child


@helper
def _precedes(costs: Floats, a: int, b: int) -> bool:
    return bool((costs[a] < costs[b]) | ((costs[a] == costs[b]) & (a < b)))
