"""How an archive divides the space of descriptors: into a grid, or by the nearest centre."""

import math
from typing import NamedTuple

import numpy as np

from evostudy.native.compiling import Floats, Integers, helper, kernel
from evostudy.native.lanes import WIDTH, fma, if_less, load, spread, store, total
from evostudy.native.optimizers.population import index_of_best

NO_NICHE = -1

_BLOCK = 4 * WIDTH


class Niches(NamedTuple):
    """What `grid` and `tessellation` return. Either `shape` or `centres` is empty."""

    first_column: int
    """Where the descriptors begin in a row of values."""
    lower: Floats
    upper: Floats
    shape: Integers
    centres: Floats
    blocks: Floats
    """The centres in runs of `_BLOCK`, each with a row for every coordinate and one of numbers."""


def grid(first_column: int, lower: Floats, upper: Floats, shape: tuple[int, ...]) -> Niches:
    """So many cells along each descriptor. The first changes fastest in a niche's number."""
    cells = np.array(shape, dtype=np.int64)
    return Niches(first_column, lower, upper, cells, np.empty((0, 0)), np.empty((0, 0, 0)))


def tessellation(first_column: int, lower: Floats, upper: Floats, centres: Floats) -> Niches:
    """A niche around each row of `centres`, which are shares of the descriptors' ranges."""
    order = np.argsort(centres[:, 0], stable=True)
    order = np.pad(order, (0, -len(order) % _BLOCK), mode="edge")
    rows = np.column_stack([centres[order], order])
    blocks = rows.reshape(-1, _BLOCK, rows.shape[1]).transpose(0, 2, 1).copy()
    return Niches(first_column, lower, upper, np.empty(0, np.int64), centres, blocks)


@kernel
def locate(niches: Niches, values: Floats) -> Integers:
    """The niche of each row of values, or `NO_NICHE` if a descriptor is not finite.

    A descriptor beyond its bounds counts as lying on them.
    """
    first_column, lower, upper, shape, _, blocks = niches
    located, shares = np.empty(len(values), np.int64), np.empty(len(lower))
    scratch = np.empty((2, WIDTH))
    for i in range(len(values)):
        finite = True
        for k in range(len(shares)):
            value = values[i, first_column + k]
            finite &= math.isfinite(value)
            shares[k] = min(max((value - lower[k]) / (upper[k] - lower[k]), 0.0), 1.0)
        if not finite:
            located[i] = NO_NICHE
        else:
            located[i] = _cell(shape, shares) if len(shape) else _nearest(blocks, shares, scratch)
    return located


@helper
def _cell(shape: Integers, shares: Floats) -> int:
    cell = 0
    for k in range(len(shape) - 1, -1, -1):
        # A value on the edge between two cells belongs to the upper one, however it rounds.
        cell = cell * shape[k] + min(int(shares[k] * shape[k] + 1e-9), shape[k] - 1)
    return cell


@helper
def _nearest(blocks: Floats, shares: Floats, scratch: Floats) -> int:
    """Walk both ways through the blocks, until the first coordinate rules out a nearer centre."""
    # Any block is a correct one to begin at, and for even centres this one is close.
    first = int(shares[0] * (len(blocks) - 1) + 0.5)
    least, numbers = spread(math.inf), spread(0.0)
    for step in (1, -1):
        block, edge = (first, 0) if step > 0 else (first - 1, _BLOCK - 1)
        while 0 <= block < len(blocks):
            gap = max(step * (blocks[block, 0, edge] - shares[0]), 0.0)
            if total(if_less(gap * gap, least, 0.0, 1.0)):
                break
            for j in range(0, _BLOCK, WIDTH):
                distances = spread(0.0)
                for k in range(len(shares)):
                    offsets = load(blocks, (block, k, j)) - shares[k]
                    distances = fma(offsets, offsets, distances)
                numbers = if_less(distances, least, load(blocks, (block, len(shares), j)), numbers)
                least = if_less(distances, least, distances, least)
            block += step
    store(scratch, (0, 0), least)
    store(scratch, (1, 0), numbers)
    return int(scratch[1, index_of_best(scratch[0])])
