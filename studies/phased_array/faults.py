"""What can go wrong with an array: one set of cases to search on, and other kinds to check on."""

from functools import cache
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evostudy.native.compiling import Floats

ELEMENTS = 16
POINTS = 4001
FINE_POINTS = 2 * POINTS - 1

Complexes = NDArray[np.complex128]


class Cases(NamedTuple):
    """Rows of factors on the excitations, and of shifts in wavelengths. The first is faultless."""

    gains: Complexes
    shifts: Floats
    points: int


FAULTLESS = Cases(np.ones((1, ELEMENTS), complex), np.zeros((1, ELEMENTS)), POINTS)


@cache
def training_cases(seed: int) -> Cases:
    """49: none, small phase and amplitude errors, single failures and pairs that are apart."""
    rng = np.random.default_rng(seed)
    apart = [pair for pair in combinations(range(ELEMENTS), 2) if pair[1] - pair[0] > 1]
    gains = np.vstack(
        [
            FAULTLESS.gains,
            _phase_errors(rng, 4, degrees=5),
            _amplitude_errors(rng, 4, decibels=0.5),
            _failures(np.arange(ELEMENTS)[:, np.newaxis]),
            _failures(rng.choice(apart, 24, replace=False)),
        ]
    )
    return Cases(gains, np.zeros(gains.shape), POINTS)


@cache
def held_out_cases(seed: int) -> Cases:
    """22, on a finer grid: none, larger phase errors, failed neighbours and misplaced elements."""
    rng = np.random.default_rng(seed)
    gains = np.vstack(
        [
            FAULTLESS.gains,
            _phase_errors(rng, 4, degrees=10),
            _failures([(first, first + 1) for first in range(ELEMENTS - 1)]),
            np.ones((2, ELEMENTS)),
        ]
    )
    shifts = np.zeros(gains.shape)
    shifts[-2:] = rng.normal(0, 0.02, (2, ELEMENTS))
    return Cases(gains, shifts, FINE_POINTS)


def as_built_cases(seed: int, count: int) -> Cases:
    """None, then `count` arrays that each have every small error at once and a failed element."""
    rng = np.random.default_rng(seed)
    errors = _phase_errors(rng, count, degrees=5) * _amplitude_errors(rng, count, decibels=0.5)
    gains = np.vstack([FAULTLESS.gains, errors * _failures(rng.choice(ELEMENTS, (count, 1)))])
    shifts = np.vstack([FAULTLESS.shifts, rng.normal(0, 0.02, (count, ELEMENTS))])
    return Cases(gains, shifts, FINE_POINTS)


def _phase_errors(rng: np.random.Generator, count: int, degrees: float) -> Complexes:
    return np.exp(1j * np.radians(rng.normal(0, degrees, (count, ELEMENTS))))


def _amplitude_errors(rng: np.random.Generator, count: int, decibels: float) -> Floats:
    return 10 ** (rng.normal(0, decibels, (count, ELEMENTS)) / 20)


def _failures(failed: Any) -> Floats:
    gains = np.ones((len(failed), ELEMENTS))
    np.put_along_axis(gains, np.array(failed), 0, axis=1)
    return gains
