"""Flies a winner again by numerical integration, and checks each rule without L1's own code."""

import math
from functools import partial

import numpy as np
from scipy.integrate import solve_ivp

from . import grammar, mission
from .ephemeris import Floats, solar_pull, states_along
from .flight import Flight
from .impulsive import flyby_impulse

_ALLOWED = {
    "miss_km": 1_000.0,
    "speed_miss_km_s": 1e-3,
    "flyby_impulse_km_s": 1e-3,
    "launch_speed_km_s": mission.FREE_LAUNCH_SPEED + 1e-5,
    "throttle": 1.0,
    "days_outside_limits": 1e-3,
    "km_too_near_sun": 0.0,
}


def fly_again(structure: str, x: Floats) -> dict[str, float]:
    return inspect(Flight.from_numbers(grammar.parse(structure).bodies, x), tolerance=1e-13)


def fly_roughly(structure: str, x: Floats) -> dict[str, float]:
    """For trial runs, which so leave `fly_again` unopened."""
    return inspect(Flight.from_numbers(grammar.parse(structure).bodies, x), tolerance=1e-11)


def inspect(flight: Flight, tolerance: float) -> dict[str, float]:
    """The worst case of each rule, and the negated score as `value`: NaN if a rule is broken."""
    paths = list(flight.paths(partial(integrate, tolerance=tolerance)))
    ends = np.array([path[-1] for path in paths]) - states_along(flight.bodies, flight.dates)[1:]
    planets = map(mission.BODIES.index, flight.bodies[1:-1])
    seconds = np.diff(flight.dates)[:, np.newaxis] * mission.DAY / flight.impulses.shape[1]
    burnt = -np.diff(flight.masses()).reshape(len(paths), -1)
    launch, days = flight.dates[0], flight.dates[-1] - flight.dates[0]
    nearest = min(np.linalg.norm(path[:, 0], axis=1).min() for path in paths)
    worst = {
        "miss_km": np.linalg.norm(ends[:, 0], axis=1).max(),
        "speed_miss_km_s": np.linalg.norm(ends[:, 1] - flight.velocities[:, 1], axis=1).max(),
        "flyby_impulse_km_s": max(
            map(flyby_impulse, ends[:, 1], flight.velocities[1:, 0], planets)
        ),
        "launch_speed_km_s": np.linalg.norm(flight.velocities[0, 0]),
        "throttle": (burnt * mission.EXHAUST_SPEED / seconds).max() / mission.THRUST,
        "days_outside_limits": max(
            0.0,
            mission.FIRST_LAUNCH - launch,
            launch - mission.LAST_LAUNCH,
            days - mission.LONGEST_FLIGHT,
        ),
        "km_too_near_sun": max(0.0, mission.NEAREST_TO_SUN - nearest),
    }
    holds = all(worst[rule] <= limit for rule, limit in _ALLOWED.items())
    return {"value": -flight.score(ends[-1, 1]) if holds else math.nan, **worst}


def integrate(start: Floats, seconds: float, tolerance: float) -> Floats:
    """A `Coast` that gives each nearest and farthest point on the way, then the end."""
    solution = solve_ivp(
        lambda _, state: np.concatenate([state[3:], solar_pull(state[:3])]),
        (0, seconds),
        start.ravel(),
        method="DOP853",
        events=lambda _, state: state[:3] @ state[3:],
        rtol=tolerance,
        atol=tolerance,
    )
    return np.append(solution.y_events[0], solution.y[:, -1]).reshape(-1, 2, 3)
