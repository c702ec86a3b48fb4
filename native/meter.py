# mypy: allow-untyped-calls
"""The meter: the only way from an optimizer to its problem. It counts, caps and logs.

A point's *values* are one row: objectives, constraints, descriptors, physical work. `measure`
gives those rows. `evaluate` also folds each into one cost, and keeps the record of a
single-objective search. Both stop for good once `tally.stop` is set.
"""

import math
from enum import IntEnum
from typing import Any

import numpy as np
from numba import types
from numba.experimental import structref

from evostudy.native.calls import call_back, call_model, clock
from evostudy.native.compiling import Floats, Integers, helper, kernel, routine
from evostudy.native.costs import INFEASIBLE, INVALID, fold

_CLOCK_INTERVAL = 0.005


class Stop(IntEnum):
    """Why a meter refuses further points."""

    RUNNING = 0
    EVALUATIONS = 1
    TARGET = 2
    WALL_SECONDS = 3
    ERROR = 4


TALLY = np.dtype(
    [
        ("model", np.intp),  # The compiled model's address, or 0.
        ("interpret", np.intp),  # Python's callback: evaluates `staged` rows, sets `answered`.
        ("flush", np.intp),  # Python's callback: empties the log.
        ("constraints", np.int64),
        ("cap", np.int64),
        ("overshoot", np.int64),  # How far past the cap the batch that crosses it may go.
        ("target", np.float64),
        ("deadline", np.float64),
        ("evaluations", np.int64),
        ("invalid", np.int64),
        ("clipped", np.int64),
        ("stop", np.int64),
        ("best", np.float64),
        ("shortlist_worst", np.float64),
        ("logged", np.int64),
        ("time", np.float64),
        ("stride", np.int64),  # How many compiled evaluations run between looks at the clock.
        ("staged", np.int64),
        ("answered", np.int64),
    ],
    align=True,
)


@structref.register
class _MeterType(types.StructRef):
    pass


class Meter(structref.StructRefProxy):
    """A handle on the arrays given to `new_meter`. Python reads them through its own references."""

    tally: Any
    data: Floats
    lower: Floats
    upper: Floats
    integers: Integers
    weights: Floats
    staged_points: Floats
    staged_values: Floats
    values: Floats
    work: Floats
    log: Floats
    best_point: Floats
    shortlist: Floats


structref.define_proxy(Meter, _MeterType, list(Meter.__annotations__))


@kernel
def new_meter(*arrays: Any) -> Meter:
    """Join arrays, in the order of `Meter`'s fields.

    `integers` lists the coordinates to round, and `weights` has a number for each objective.
    The staged arrays carry rows to and from Python.
    `work` sums the last columns of the values. A row of `log` is (evaluations, time, cost), and
    one of `shortlist` is a cost and its point.
    """
    return Meter(*arrays)


@routine
def remaining(meter: Meter) -> int:
    """How many evaluations are left; 0 once the search is over."""
    tally = meter.tally[0]
    return int(tally.cap - tally.evaluations) if tally.stop == Stop.RUNNING else 0


@kernel
def measure(meter: Meter, points: Floats, values: Floats) -> int:
    """Fill `values` (count, width) for the first rows of `points` (count, dimension).

    Returns how many, which is fewer than all only when the search is over. Integer coordinates
    of `points` are rounded in place.
    """
    tally = meter.tally[0]
    count = min(len(points), remaining(meter) + tally.overshoot)
    round_integers(meter.integers, meter.lower, meter.upper, points)
    done = 0
    while done < count and tally.stop == Stop.RUNNING:
        size = min(count - done, len(meter.staged_points))
        if tally.model:
            end = min(count, done + tally.stride)
            done = _run_compiled(tally.model, meter.data, points, values, done, end)
            size = min(end - done, 1)  # Python decides what a point means where the model raised.
        if size:
            done += _run_interpreted(meter, points, values, done, size)
        before, tally.time = tally.time, clock()
        quick = tally.time - before < _CLOCK_INTERVAL
        tally.stride = min(2 * tally.stride, 1024) if quick else 1
        if tally.time >= tally.deadline and tally.stop == Stop.RUNNING:
            tally.stop = Stop.WALL_SECONDS
    tally.evaluations += done
    if tally.evaluations >= tally.cap and tally.stop != Stop.ERROR:
        tally.stop = Stop.EVALUATIONS
    _add_work(meter.work, values, done)
    return done


@kernel
def evaluate(meter: Meter, points: Floats, costs: Floats) -> bool:
    """Fill `costs` (count,) for `points` (count, dimension); False once the search is over."""
    tally = meter.tally[0]
    if len(meter.values) < len(points):
        meter.values = np.empty((len(points), meter.values.shape[1]))
    # An optimizer keeps its unrounded points, whose spread lets it move on to other integers.
    rounded = points.copy() if len(meter.integers) else points
    done = measure(meter, rounded, meter.values)
    fold(meter.values, done, meter.weights, tally.constraints, costs)
    _record(tally, rounded, done, costs, meter.log, meter.best_point, meter.shortlist)
    if tally.best <= tally.target and tally.stop != Stop.ERROR:
        tally.stop = Stop.TARGET
    return bool(tally.stop == Stop.RUNNING)


@kernel
def evaluate_rows(meter: Meter, points: Floats, values: Floats, costs: Floats) -> int:
    """`evaluate`, which also fills `values` (count, width). Returns how many points it reached."""
    before, own_values = meter.tally[0].evaluations, meter.values
    meter.values = values
    evaluate(meter, points, costs)
    meter.values = own_values
    return int(meter.tally[0].evaluations - before)


@kernel
def evaluate_foreign(meter: Meter, points: Floats, costs: Floats) -> bool:
    """`evaluate` for points that may lie outside the box; they are moved to its edge.

    Returns whether every point got its cost, even if the last of them ended the search.
    """
    for i in range(points.shape[0]):
        moved = False
        for j in range(points.shape[1]):
            if math.isnan(points[i, j]):
                raise ValueError("the optimizer proposed a point with a NaN coordinate")
            inside = min(max(points[i, j], meter.lower[j]), meter.upper[j])
            moved |= inside != points[i, j]
            points[i, j] = inside
        meter.tally[0].clipped += moved and i < remaining(meter)
    tally = meter.tally[0]
    goal = tally.evaluations + len(points)
    evaluate(meter, points, costs)
    return bool(tally.evaluations == goal)


@kernel
def evaluate_point(meter: Meter, x: Floats) -> tuple[float, bool]:
    """`evaluate_foreign` for one point: its cost, and whether it got one."""
    costs = np.empty(1)
    reached = evaluate_foreign(meter, x.reshape(1, len(x)), costs)
    return costs[0], reached


@helper
def _record(
    tally: Any,
    points: Floats,
    done: int,
    costs: Floats,
    log: Floats,
    best_point: Floats,
    shortlist: Floats,
) -> None:
    for i in range(done):
        cost = costs[i]
        tally.invalid += cost == INVALID
        if cost < tally.shortlist_worst:
            tally.shortlist_worst = _shortlist(shortlist, points[i], cost)
        if cost < tally.best:
            tally.best = cost
            for j in range(len(best_point)):
                best_point[j] = points[i, j]
            if cost < INFEASIBLE:
                log[tally.logged, 0] = tally.evaluations - done + i + 1
                log[tally.logged, 1] = tally.time
                log[tally.logged, 2] = cost
                tally.logged += 1
                if tally.logged == len(log):
                    call_back(tally.flush)
                    tally.logged = 0


@helper
def _shortlist(shortlist: Floats, point: Floats, cost: float) -> float:
    """Put a point in the place of the worst, unless it is listed. Returns the new worst cost."""
    worst, listed = 0, False
    for i in range(len(shortlist)):
        worst = i if shortlist[i, 0] > shortlist[worst, 0] else worst
        j = 0
        while j < len(point) and shortlist[i, j + 1] == point[j]:
            j += 1
        listed |= j == len(point)
    if not listed:
        shortlist[worst, 0] = cost
        for j in range(len(point)):
            shortlist[worst, j + 1] = point[j]
    for i in range(len(shortlist)):
        cost = max(cost, shortlist[i, 0])
    return cost


@helper
def _run_compiled(
    model: int, data: Floats, points: Floats, values: Floats, i: int, end: int
) -> int:
    """Evaluate rows from `i` on; returns `end`, or the row at which the model raised."""
    while i < end and call_model(model, points[i], data, values[i]):
        i += 1
    return i


@routine
def _run_interpreted(meter: Meter, points: Floats, values: Floats, first: int, count: int) -> int:
    tally = meter.tally[0]
    _copy_rows(points, first, meter.staged_points, 0, count)
    tally.staged, tally.answered = count, 0
    call_back(tally.interpret)
    _copy_rows(meter.staged_values, 0, values, first, tally.answered)
    return int(tally.answered)


@helper
def _copy_rows(source: Floats, start: int, target: Floats, place: int, count: int) -> None:
    for i in range(count):
        for j in range(source.shape[1]):
            target[place + i, j] = source[start + i, j]


@helper
def round_integers(integers: Integers, lower: Floats, upper: Floats, points: Floats) -> None:
    """Round the listed coordinates of `points` (count, dimension) in place, inside the box."""
    for k in range(len(integers)):
        j = integers[k]
        for i in range(len(points)):
            whole = np.floor(points[i, j] + 0.5)
            points[i, j] = min(max(whole, np.ceil(lower[j])), np.floor(upper[j])) + 0.0  # Not -0.


@helper
def _add_work(work: Floats, values: Floats, count: int) -> None:
    for k in range(len(work)):
        for i in range(count):
            work[k] += values[i, values.shape[1] - len(work) + k]
