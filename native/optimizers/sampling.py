"""Searches that learn nothing: the baselines."""

import numpy as np

from evostudy.native.compiling import Floats, kernel
from evostudy.native.draws import Stream, below, fill_uniform, uniform
from evostudy.native.meter import Meter, evaluate

_BATCH = 64


@kernel
def uniform_points(stream: Stream, lower: Floats, upper: Floats, count: int) -> Floats:
    """(count, dimension) independent points of a box."""
    points = np.empty((count, len(lower)))
    fill_uniform(stream, lower, upper, points)
    return points


@kernel
def sample_uniformly(meter: Meter, stream: Stream) -> None:
    """Evaluate independent points until the search is over."""
    costs = np.empty(_BATCH)
    while evaluate(meter, uniform_points(stream, meter.lower, meter.upper, _BATCH), costs):
        pass


@kernel
def sample_latin_hypercube(meter: Meter, stream: Stream, count: int) -> None:
    """Evaluate `count` points that fall into each of `count` slices of each coordinate once."""
    lower, upper = meter.lower, meter.upper
    slices = np.empty((len(lower), count), np.int32)
    for j in range(len(lower)):
        for i in range(count):
            slices[j, i] = i
    for first in range(0, count, _BATCH):
        points = np.empty((min(_BATCH, count - first), len(lower)))
        for j in range(len(lower)):
            for i in range(first, first + len(points)):
                # One step of a Fisher-Yates shuffle.
                pick = i + below(stream, count - i)
                share = (slices[j, pick] + uniform(stream)) / count
                slices[j, pick] = slices[j, i]
                points[i - first, j] = min(lower[j] + share * (upper[j] - lower[j]), upper[j])
        if not evaluate(meter, points, np.empty(len(points))):
            return
