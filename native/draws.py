"""Random numbers that inline into kernels: SplitMix64 (Steele, Lea and Flood, 2014).

A stream is one counter in an array, so a loop that fills a buffer has no chain between its
draws and vectorizes.
"""

import math

import numpy as np
from numpy.typing import NDArray

from evostudy.native.compiling import Floats, helper

Stream = NDArray[np.uint64]

_STEP = np.uint64(0x9E3779B97F4A7C15)
_LAYERS = 256
_TAIL = 3.6541528853610088
_LAYER_AREA = 0.00492867323399


def new_stream(seed: int) -> Stream:
    """The state that the functions below advance."""
    return np.array([seed % 2**64], dtype=np.uint64)


def split_mix(value: int) -> int:
    """The first draw of the stream that starts at `value`, for deriving seeds in Python."""
    with np.errstate(over="ignore"):
        return int(bits(new_stream(value)))


@helper
def _mix(z: np.uint64) -> np.uint64:
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@helper
def bits(stream: Stream) -> np.uint64:
    """64 random bits."""
    stream[0] += _STEP
    return _mix(stream[0])


@helper
def fill_bits(stream: Stream, out: NDArray[np.uint64]) -> None:
    """The same as `bits` for each element, but vectorized."""
    counter = stream[0]
    for i in range(len(out)):
        counter += _STEP
        out[i] = _mix(counter)
    stream[0] = counter


@helper
def uniform(stream: Stream) -> float:
    """Uniform on [0, 1)."""
    return float(np.int64(bits(stream) >> np.uint64(11))) * 2.0**-53


@helper
def below(stream: Stream, count: int) -> int:
    """Uniform on 0 .. count - 1, for a count far below 2**32."""
    return int(np.int64(((bits(stream) >> np.uint64(32)) * np.uint64(count)) >> np.uint64(32)))


@helper
def fill_uniform(stream: Stream, lower: Floats, upper: Floats, points: Floats) -> None:
    """Fill `points` (count, dimension) uniformly from a box."""
    for i in range(points.shape[0]):
        for j in range(points.shape[1]):
            points[i, j] = min(lower[j] + uniform(stream) * (upper[j] - lower[j]), upper[j])


def _layer_edges() -> Floats:
    """The right edges of layers of equal area under the normal density, widest first."""
    edges = [_LAYER_AREA / math.exp(-0.5 * _TAIL**2), _TAIL]
    while len(edges) < _LAYERS:
        height = _LAYER_AREA / edges[-1] + math.exp(-0.5 * edges[-1] ** 2)
        edges.append(math.sqrt(-2 * math.log(height)))
    return np.array([*edges, 0.0])


_EDGES = _layer_edges()
_HEIGHTS = np.exp(-0.5 * _EDGES**2)


@helper
def normal(stream: Stream) -> float:
    """Standard normal, by the ziggurat of Marsaglia and Tsang (2000)."""
    while True:
        word = bits(stream)
        layer = word & np.uint64(_LAYERS - 1)
        x: float = (np.int64(word) >> 11) * 2.0**-52 * _EDGES[layer]
        if abs(x) < _EDGES[layer + np.uint64(1)]:
            return x
        if layer == 0:
            return math.copysign(_tail(stream), x)
        low, high = _HEIGHTS[layer], _HEIGHTS[layer + np.uint64(1)]
        if low + uniform(stream) * (high - low) < math.exp(-0.5 * x * x):
            return x


@helper
def _tail(stream: Stream) -> float:
    while True:
        excess = -math.log(1.0 - uniform(stream)) / _TAIL
        if -2.0 * math.log(1.0 - uniform(stream)) > excess * excess:
            return _TAIL + excess
