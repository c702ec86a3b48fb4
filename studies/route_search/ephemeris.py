"""The bodies' states in the ecliptic frame of J2000: VSOP2013, and the asteroid's ellipse."""

import math
from functools import cache
from typing import Any

import numpy as np
import pykep
from numba import njit
from numpy.typing import NDArray

from .mission import AU, BODIES, DAY, FIRST_LAUNCH, LAST_LAUNCH, LONGEST_FLIGHT, SUN

Floats = NDArray[np.float64]

_PLANETS = {"V": "venus", "E": "earth_moon", "J": "jupiter", "S": "saturn"}
_SMALLEST_TERM = 1e-7
_TILT = math.radians(23.4392911)
_TO_ECLIPTIC = np.array(
    [[1, 0, 0], [0, math.cos(_TILT), math.sin(_TILT)], [0, -math.sin(_TILT), math.cos(_TILT)]]
)
_STEP_DAYS = 2.0


def states_along(bodies: str, dates: Floats) -> Floats:
    """(bodies, 2, 3): the position and the velocity of each body at its own date."""
    stops = zip(bodies, dates, strict=True)
    return np.array([_in_our_frame(body, np.array(_source(body).eph(day))) for body, day in stops])


def state_table() -> Floats:
    """(bodies, dates, 3, 3): position, velocity and acceleration throughout any mission."""
    dates = np.arange(FIRST_LAUNCH, LAST_LAUNCH + LONGEST_FLIGHT + 2 * _STEP_DAYS, _STEP_DAYS)
    states = np.array(
        [_in_our_frame(body, _source(body).eph_v(dates).reshape(-1, 2, 3)) for body in BODIES]
    )
    return np.concatenate([states, solar_pull(states[:, :, :1])], axis=2)


def solar_pull(positions: Floats) -> Floats:
    """The Sun's acceleration at positions (..., 3)."""
    pull: Floats = -SUN * positions / np.linalg.norm(positions, axis=-1, keepdims=True) ** 3
    return pull


@njit(error_model="numpy")
def look_up(table: Floats, body: int, date: float, found: Floats) -> None:
    """Fill `found` (2, 3) with a state, by cubic Hermite interpolation."""
    place = (date - FIRST_LAUNCH) / _STEP_DAYS
    row = int(place)
    late = place - row
    early, seconds = 1 - late, _STEP_DAYS * DAY
    for order in range(2):
        for axis in range(3):
            before = (1 + 2 * late) * table[body, row, order, axis]
            before += late * seconds * table[body, row, order + 1, axis]
            after = (1 + 2 * early) * table[body, row + 1, order, axis]
            after -= early * seconds * table[body, row + 1, order + 1, axis]
            found[order, axis] = early * early * before + late * late * after


@cache
def _source(body: str) -> Any:
    if body in _PLANETS:
        return pykep.planet(pykep.udpla.vsop2013(_PLANETS[body], _SMALLEST_TERM))
    eccentricity = 0.2734625
    *orientation, mean_anomaly = np.radians([6.40734, 128.34711, 264.78691, 320.479555])
    true_anomaly = pykep.m2f(mean_anomaly, eccentricity)
    elements = [2.5897261 * AU * 1e3, eccentricity, *orientation, true_anomaly]
    return pykep.planet(pykep.udpla.keplerian(pykep.epoch(2056.0), elements, SUN * 1e9))


def _in_our_frame(body: str, metres: Floats) -> Floats:
    """pykep gives the planets in the equatorial frame."""
    return (metres @ _TO_ECLIPTIC.T if body in _PLANETS else metres) / 1e3
