"""MAP-Elites (Mouret and Clune, 2015) with Iso+LineDD variation (Vassiliades and Mouret, 2018)."""

from typing import NamedTuple

import numpy as np

from evostudy.native.compiling import Floats, Integers, helper, kernel
from evostudy.native.costs import INFEASIBLE, INVALID
from evostudy.native.draws import Stream, below, fill_uniform, normal
from evostudy.native.meter import Meter, evaluate_rows, remaining
from evostudy.native.optimizers.niches import NO_NICHE, Niches, locate
from evostudy.native.optimizers.population import copy_row


class Archive(NamedTuple):
    """A row for each niche, and a last one for the point that is nearest to feasible.

    That point is no elite. It is a parent only for as long as there are none.
    """

    points: Floats
    values: Floats
    costs: Floats
    """`INVALID` for an empty row."""
    visits: Integers
    """How many feasible points fell into each niche."""
    occupied: Integers
    """The first `filled[0]` are the niches that have an elite."""
    filled: Integers


def new_archive(niches: int, dimension: int, width: int) -> Archive:
    """An empty archive, whose rows of values are `width` long."""
    rows = niches + 1
    points, values = np.zeros((rows, dimension)), np.zeros((rows, width))
    visits, occupied, filled = (np.zeros(size, np.int64) for size in (niches, niches, 1))
    return Archive(points, values, np.full(rows, INVALID), visits, occupied, filled)


@kernel
def admit(meter: Meter, archive: Archive, niches: Niches, points: Floats) -> None:
    """Evaluate `points` (count, dimension), and keep each that is the best of its niche so far."""
    values, costs = np.empty((len(points), archive.values.shape[1])), np.empty(len(points))
    done = evaluate_rows(meter, points, values, costs)
    _insert(archive, locate(niches, values[:done]), points, values, costs)


@kernel
def illuminate(
    meter: Meter,
    stream: Stream,
    archive: Archive,
    niches: Niches,
    batch: int,
    deviations: Floats,
    line_deviation: float,
    until: int,
) -> None:
    """Run whole batches until the meter has counted `until` evaluations, or has stopped."""
    lower, upper = meter.lower, meter.upper
    children = np.empty((batch, len(lower)))
    spare = np.full(1, len(archive.visits))
    while remaining(meter) and meter.tally[0].evaluations < until:
        parents, bred = archive.occupied[: archive.filled[0]], batch
        if not len(parents):
            parents, bred = spare, batch // 2 if archive.costs[-1] < INVALID else 0
            fill_uniform(stream, lower, upper, children)
        _vary(stream, archive.points, parents, deviations, line_deviation, children[:bred])
        _clip(children, lower, upper)
        admit(meter, archive, niches, children)


@helper
def _vary(
    stream: Stream,
    points: Floats,
    parents: Integers,
    deviations: Floats,
    line_deviation: float,
    children: Floats,
) -> None:
    for i in range(len(children)):
        a, b = parents[below(stream, len(parents))], parents[below(stream, len(parents))]
        along = line_deviation * normal(stream)
        for j in range(len(deviations)):
            base = points[a, j] + along * (points[b, j] - points[a, j])
            children[i, j] = base + deviations[j] * normal(stream)


@helper
def _clip(points: Floats, lower: Floats, upper: Floats) -> None:
    for i in range(len(points)):
        for j in range(len(lower)):
            points[i, j] = min(max(points[i, j], lower[j]), upper[j])


@helper
def _insert(
    archive: Archive, located: Integers, points: Floats, values: Floats, costs: Floats
) -> None:
    for i in range(len(located)):
        row = located[i]
        if costs[i] >= INFEASIBLE:
            row = len(archive.visits)
        elif row == NO_NICHE:
            continue
        else:
            archive.visits[row] += 1
            if archive.visits[row] == 1:
                archive.occupied[archive.filled[0]] = row
                archive.filled[0] += 1
        if costs[i] < archive.costs[row]:
            archive.costs[row] = costs[i]
            copy_row(points, i, archive.points, row)
            copy_row(values, i, archive.values, row)
