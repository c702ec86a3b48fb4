"""How an archive divides the space of descriptors: into a grid, or by the nearest centre."""

import math
from typing import NamedTuple

import numpy as np

from evostudy.native.compiling import Floats, Integers, helper, kernel

NO_NICHE = -1


class Niches(NamedTuple):
    """Either `shape` or `centres` is empty."""

    first_column: int
    """Where the descriptors begin in a row of values."""
    lower: Floats
    upper: Floats
    shape: Integers
    """The cells along each descriptor. The first descriptor changes fastest in a niche's number."""
    centres: Floats
    """(niches, descriptors) in the unit cube, in rising order of their first coordinate."""


@kernel
def locate(niches: Niches, values: Floats) -> Integers:
    """The niche of each row of values, or `NO_NICHE` if a descriptor is not finite.

    A descriptor beyond its bounds counts as lying on them.
    """
    first_column, lower, upper, shape, centres = niches
    located, shares = np.empty(len(values), np.int64), np.empty(len(lower))
    for i in range(len(values)):
        finite = True
        for k in range(len(shares)):
            value = values[i, first_column + k]
            finite &= math.isfinite(value)
            shares[k] = min(max((value - lower[k]) / (upper[k] - lower[k]), 0.0), 1.0)
        if not finite:
            located[i] = NO_NICHE
        else:
            located[i] = _cell(shape, shares) if len(shape) else _nearest(centres, shares)
    return located


@helper
def _cell(shape: Integers, shares: Floats) -> int:
    cell = 0
    for k in range(len(shape) - 1, -1, -1):
        # A value on the edge between two cells belongs to the upper one, however it rounds.
        cell = cell * shape[k] + min(int(shares[k] * shape[k] + 1e-9), shape[k] - 1)
    return cell


@helper
def _nearest(centres: Floats, shares: Floats) -> int:
    """Walk both ways from the point, until the first coordinate rules out a nearer centre."""
    low, high = 0, len(centres)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if centres[middle, 0] < shares[0] else (low, middle)
    nearest, least = 0, math.inf
    for step in (-1, 1):
        i = low if step > 0 else low - 1
        while 0 <= i < len(centres) and (centres[i, 0] - shares[0]) ** 2 < least:
            distance = 0.0
            for k in range(len(shares)):
                distance += (centres[i, k] - shares[k]) ** 2
            if distance < least:
                nearest, least = i, distance
            i += step
    return nearest
