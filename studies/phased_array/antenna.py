"""An array's hardware state, and the beams that it forms."""

from typing import NamedTuple

import numpy as np

from evostudy.native.compiling import Floats, Integers
from evostudy.native.simulators.linear_array import measure_beams

from .faults import ELEMENTS, Cases, Complexes

PHASE_CODES = 64
ATTENUATOR_CODES = 32
ATTENUATOR_STEP_DB = 0.5
HALF_WAVE = 0.5 * np.arange(ELEMENTS, dtype=np.float64)


class Beams(NamedTuple):
    """A value for each case."""

    peak_deg: Floats
    hpbw_deg: Floats
    """The width at half power."""
    psll_db: Floats
    """The peak sidelobe level: the most power outside the main lobe's first nulls."""
    peak_power: Floats


class Setting(NamedTuple):
    """A value for each element."""

    phase_codes: Integers
    attenuator_codes: Integers
    active: Integers = np.ones(ELEMENTS, np.int64)
    positions: Floats = HALF_WAVE
    """In wavelengths."""

    @property
    def excitations(self) -> Complexes:
        amplitudes = self.active * 10 ** (-ATTENUATOR_STEP_DB * self.attenuator_codes / 20)
        return np.asarray(amplitudes * np.exp(2j * np.pi * self.phase_codes / PHASE_CODES))

    @property
    def taper_efficiency(self) -> float:
        amplitudes = np.abs(self.excitations)
        return float(amplitudes.sum() ** 2 / (self.active.sum() * (amplitudes**2).sum()))

    def beams(self, cases: Cases) -> Beams:
        excitations = cases.gains * self.excitations
        parts = excitations.real.copy(), excitations.imag.copy()
        return Beams(*measure_beams(*parts, self.positions + cases.shifts, cases.points).T)

    def power(self, degrees: Floats, gains: Complexes | float = 1.0) -> Floats:
        """(angles,), or (cases, angles) for rows of gains."""
        phases = 2 * np.pi * np.outer(self.positions, np.sin(np.radians(degrees)))
        return np.asarray(np.abs((gains * self.excitations) @ np.exp(1j * phases)) ** 2)


def to_codes(units: Floats, count: int) -> Integers:
    """Equal bins of the unit interval."""
    return np.minimum((units * count).astype(np.int64), count - 1)


def to_units(codes: Integers, count: int) -> Floats:
    """The middles of those bins."""
    return (codes + 0.5) / count


def steering_codes(positions: Floats, degrees: float) -> Integers:
    turns = -positions * np.sin(np.radians(degrees))
    return np.asarray(np.rint(PHASE_CODES * turns).astype(np.int64) % PHASE_CODES)
