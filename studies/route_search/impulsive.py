"""L0: coasting arcs, joined by sudden changes of speed that the real engine could not make."""

import math
from itertools import pairwise
from typing import Any

import numpy as np
from numba import njit

from .ephemeris import Floats, look_up
from .grammar import Route
from .lambert import MOST_ARCS, dot, find_arcs
from .mission import (
    BODIES,
    DAY,
    EXHAUST_SPEED,
    FIRST_LAUNCH,
    FREE_LAUNCH_SPEED,
    GIANTS,
    GRAVITY,
    LAST_LAUNCH,
    LAUNCH_MASS,
    LONGEST_FLIGHT,
    SAFE_RADIUS,
)

_INNER_LEG_DAYS = 14.0, 2_000.0
_OUTER_LEG_DAYS = 300.0, 4_200.0


class ImpulsiveTour:
    """One route. A *timing* is its launch date, then the days of each leg."""

    def __init__(self, route: Route, table: Floats) -> None:
        bodies = np.array([BODIES.index(body) for body in route.bodies])
        self._tour = table, bodies, np.array([digit == "1" for digit in route.directions])
        legs = [
            _OUTER_LEG_DAYS if set(ends) & set(GIANTS) else _INNER_LEG_DAYS
            for ends in pairwise(route.bodies)
        ]
        self.lower, self.upper = zip((FIRST_LAUNCH, LAST_LAUNCH), *legs, strict=True)

    def objectives(self, timings: Floats) -> Floats:
        """(count, 2): the negated score, and the years beyond the longest flight."""
        return self._fly(timings)[0][:, :2]

    def delta_v(self, timing: Floats) -> float:
        return float(self._fly(timing[np.newaxis])[0][0, 2])

    def relative_velocities(self, timing: Floats) -> Floats:
        """(legs, 2, 3): at both ends of each leg, as seen from the body there."""
        return self._fly(timing[np.newaxis])[1].reshape(-1, 2, 3)

    def _fly(self, timings: Floats) -> tuple[Floats, Floats]:
        count, legs = len(timings), timings.shape[1] - 1
        rows, chosen = np.zeros((count, 3)), np.zeros((count, legs, 2, 3))
        rows[:, 1] = (timings[:, 1:].sum(axis=1) - LONGEST_FLIGHT) / 365.25
        _choose_arcs(*self._tour, timings.cumsum(axis=1), rows, chosen)
        return rows, chosen


@njit(error_model="numpy")
def _choose_arcs(
    table: Floats, bodies: Any, clockwise: Any, dates: Floats, rows: Floats, chosen: Floats
) -> None:
    """For each row of dates, find the best chain of one arc a leg by dynamic programming."""
    legs = len(clockwise)
    states, arcs = np.empty((legs + 1, 2, 3)), np.empty((legs, MOST_ARCS, 2, 3))
    # The least delta-v up to each arc, and the arc before it on that chain.
    spent, came_from = np.empty((legs, MOST_ARCS)), np.empty((legs, MOST_ARCS))
    for row in range(len(dates)):
        if rows[row, 1] > 0:
            continue
        for stop in range(legs + 1):
            look_up(table, bodies[stop], dates[row, stop], states[stop])
        count = 0
        for leg in range(legs):
            earlier, seconds = count, (dates[row, leg + 1] - dates[row, leg]) * DAY
            count = find_arcs(
                states[leg, 0], states[leg + 1, 0], seconds, clockwise[leg], arcs[leg]
            )
            for arc in range(count):
                for end in range(2):
                    for axis in range(3):
                        arcs[leg, arc, end, axis] -= states[leg + end, 1, axis]
                leaving = arcs[leg, arc, 0]
                excess = max(0.0, math.sqrt(dot(leaving, leaving)) - FREE_LAUNCH_SPEED)
                spent[leg, arc] = math.inf if leg else excess
                for before in range(earlier):
                    if spent[leg - 1, before] < spent[leg, arc]:
                        impulse = flyby_impulse(arcs[leg - 1, before, 1], leaving, bodies[leg])
                        total = spent[leg - 1, before] + impulse
                        if total < spent[leg, arc]:
                            spent[leg, arc], came_from[leg, arc] = total, before

        last = -1
        for arc in range(count):
            mass = LAUNCH_MASS * math.exp(-spent[-1, arc] / EXHAUST_SPEED)
            objective = -mass * abs(dot(arcs[-1, arc, 1], states[-1, 1]))
            if objective < rows[row, 0]:
                rows[row, 0], rows[row, 2], last = objective, spent[-1, arc], arc
        if last < 0:
            rows[row, 0] = math.nan
            continue
        for leg in range(legs - 1, -1, -1):
            for end in range(2):
                for axis in range(3):
                    chosen[row, leg, end, axis] = arcs[leg, last, end, axis]
            last = int(came_from[leg, last]) if leg else 0


@njit(error_model="numpy")
def flyby_impulse(arriving: Floats, leaving: Floats, planet: int) -> float:
    """The delta-v that remains once the planet has bent the path all it can at its safe radius."""
    speed_in, speed_out = math.sqrt(dot(arriving, arriving)), math.sqrt(dot(leaving, leaving))
    half_sine = 1 / (1 + SAFE_RADIUS[planet] * speed_in * speed_in / GRAVITY[planet])
    cos_free = 1 - 2 * half_sine * half_sine
    cos_wanted = dot(arriving, leaving) / (speed_in * speed_out)
    if cos_wanted >= cos_free:
        return abs(speed_out - speed_in)
    sines = math.sqrt(max(0.0, (1 - cos_wanted * cos_wanted) * (1 - cos_free * cos_free)))
    cos_rest = min(1.0, cos_wanted * cos_free + sines)
    return math.sqrt((speed_out - speed_in) ** 2 + 2 * speed_in * speed_out * (1 - cos_rest))
