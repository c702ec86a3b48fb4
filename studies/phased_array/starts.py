"""Textbook designs to begin from. Random codes almost never form a usable beam."""

import numpy as np

from evostudy.native.compiling import Floats

from .antenna import (
    ATTENUATOR_CODES,
    ATTENUATOR_STEP_DB,
    HALF_WAVE,
    PHASE_CODES,
    steering_codes,
    to_units,
)
from .faults import ELEMENTS
from .model import SCAN_DEG, SLOTS, TARGET_DEG


def starts(formulation: str) -> list[Floats]:
    if formulation == "codebook":
        edges = np.linspace(-SCAN_DEG, SCAN_DEG, 13)
        directions = (edges[:-1] + edges[1:]) / 2
        return [steered(degrees, level) for degrees in directions for level in range(16, 44, 4)]
    if formulation == "trade_off":
        keys = _middle_first(ELEMENTS)
        return [np.r_[steered(TARGET_DEG, 20), keys, count] for count in np.linspace(0, 1, 7)]
    if formulation == "geometry":
        return [np.r_[_middle_first(SLOTS), np.full(SLOTS, 0.5), _attenuations(34)]]
    return [analytic_beam()]


def analytic_beam() -> Floats:
    """Of the tapers 4 dB apart, the one that does best on the training cases."""
    return steered(TARGET_DEG, 28)


def steered(degrees: float, sidelobes_db: float) -> Floats:
    phases = to_units(steering_codes(HALF_WAVE, degrees), PHASE_CODES)
    return np.concatenate([phases, _attenuations(sidelobes_db)])


def chebyshev_taper(sidelobes_db: float) -> Floats:
    """Dolph's amplitudes, whose sidelobes all lie this far below the peak."""
    order = ELEMENTS - 1
    stretch = np.cosh(np.arccosh(10 ** (sidelobes_db / 20)) / order)
    angles = np.pi * np.arange(ELEMENTS) / ELEMENTS
    pattern = np.polynomial.Chebyshev.basis(order)(stretch * np.cos(angles))
    amplitudes = np.cos(np.outer(2 * np.arange(ELEMENTS) - order, angles)) @ pattern
    return np.asarray(amplitudes / amplitudes.max())


def _attenuations(sidelobes_db: float) -> Floats:
    steps = np.rint(-20 * np.log10(chebyshev_taper(sidelobes_db)) / ATTENUATOR_STEP_DB)
    return to_units(np.minimum(steps, ATTENUATOR_CODES - 1).astype(np.int64), ATTENUATOR_CODES)


def _middle_first(count: int) -> Floats:
    """Keys that prefer a filled aperture."""
    return np.abs(np.linspace(-1, 1, count))
