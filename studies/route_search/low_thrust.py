"""L1: the real engine, in the Sims-Flanagan model, which gives each segment of a leg one impulse.

All legs are solved together. Dates and flyby velocities may move, but flybys are unpowered.
"""

from typing import NamedTuple

import numpy as np
import pykep

from .descent import Linearized
from .ephemeris import Floats, solar_pull, states_along
from .flight import Flight
from .mission import (
    AU,
    BODIES,
    DAY,
    EXHAUST_SPEED,
    FIRST_LAUNCH,
    FREE_LAUNCH_SPEED,
    GRAVITY,
    LAST_LAUNCH,
    LAUNCH_MASS,
    LONGEST_FLIGHT,
    SAFE_RADIUS,
    SUN,
    THRUST,
)

_SPEED_UNIT = (SUN / AU) ** 0.5
_DATE_UNIT = AU / _SPEED_UNIT / DAY
_MISMATCH_UNITS = np.repeat([AU, _SPEED_UNIT], 3)
_NUDGE = 1e-7
_ROUNDING = 0.02
"""Takes the kink out of the propellant's cost at zero thrust, where a descent would stall."""


class Plan(NamedTuple):
    dates: Floats
    velocities: Floats
    """(legs, 2, 3): at both ends of each leg, as seen from the body there."""
    controls: Floats
    """(legs, segments, 3). A control w gives the throttle w / sqrt(1 + |w|^2), always below 1."""

    @classmethod
    def coasting(cls, dates: Floats, velocities: Floats) -> "Plan":
        # A throttle of exactly zero has no direction, and so no gradient.
        return cls(dates, velocities, np.full((len(velocities), 1, 3), 1e-4))

    @property
    def stretch(self) -> Floats:
        squares: Floats = (self.controls**2).sum(axis=2, keepdims=True)
        return np.sqrt(1 + squares)

    @property
    def segment_seconds(self) -> Floats:
        """(legs, 1, 1)"""
        seconds: Floats = np.diff(self.dates).reshape(-1, 1, 1) * DAY / self.controls.shape[1]
        return seconds

    def split(self, segments: int) -> "Plan":
        """The same thrust history on another number of segments."""
        nearest = (np.arange(segments) + 0.5) * self.controls.shape[1] / segments
        return self._replace(controls=self.controls[:, nearest.astype(int)])

    def flight(self, bodies: str) -> Flight:
        impulses, mass = THRUST * self.segment_seconds * self.controls / self.stretch, LAUNCH_MASS
        for impulse in impulses.reshape(-1, 3):
            impulse /= mass
            mass *= np.exp(-np.linalg.norm(impulse) / EXHAUST_SPEED)
        return Flight(bodies, self.dates, self.velocities, impulses)


class LowThrustTour:
    """The optimization problem of one route, over vectors that hold a `Plan` in units near 1."""

    def __init__(self, bodies: str, segments: int) -> None:
        self._bodies, legs = bodies, len(bodies) - 1
        flybys = [BODIES.index(body) for body in bodies[1:-1]]
        self._grip = np.take(GRAVITY, flybys) / np.take(SAFE_RADIUS, flybys)
        sizes = [legs + 1, legs * 6, legs * segments * 3]
        self._units = np.repeat([_DATE_UNIT, _SPEED_UNIT, 1.0], sizes)
        # Where each number of a plan stands in a vector.
        self._dates, velocities, controls = np.split(np.arange(sum(sizes)), np.cumsum(sizes[:2]))
        self._velocities = velocities.reshape(legs, 2, 3)
        self._controls = controls.reshape(legs, segments, 3)

    def vector(self, plan: Plan) -> Floats:
        vector: Floats = np.concatenate([part.ravel() for part in plan]) / self._units
        return vector

    def plan(self, vector: Floats) -> Plan:
        values = vector * self._units
        return Plan(*(values[..., at] for at in (self._dates, self._velocities, self._controls)))

    def linearize(self, vector: Floats) -> Linearized | None:
        """None for a vector that is no flight at all."""
        plan = self.plan(vector)
        if not np.diff(plan.dates).min() > 1:
            return None
        states, mass = states_along(self._bodies, plan.dates), LAUNCH_MASS
        blocks = [self._rules(vector)]
        limits = len(blocks[0][0]) - len(self._grip)
        for leg in range(len(plan.velocities)):
            mismatch, slopes, mass = self._fly_leg(plan, states, leg, mass)
            blocks.append((mismatch, slopes))
        faults, slopes = map(np.concatenate, zip(*blocks, strict=True))

        # The cost is the relative loss of score: the share of mass burnt, less the impact's log.
        full_burn = THRUST * plan.segment_seconds / EXHAUST_SPEED / LAUNCH_MASS
        throttle = np.sqrt(1 - plan.stretch**-2 + _ROUNDING**2)
        curvature = np.zeros(len(vector))
        curvature[self._controls] = full_burn / throttle
        gradient = curvature * vector
        gradient[self._controls] /= plan.stretch**4
        arrival, (position, velocity) = plan.velocities[-1, 1], states[-1]
        impact = arrival @ velocity
        cost = (full_burn * throttle).sum() - np.log(abs(impact))
        gradient[self._velocities[-1, 1]] = -velocity / impact
        gradient[self._dates[-1]] = -arrival @ solar_pull(position) * DAY / impact
        return Linearized(cost, gradient * self._units, curvature, faults, limits, slopes)

    def _fly_leg(
        self, plan: Plan, states: Floats, leg: int, mass: float
    ) -> tuple[Floats, Floats, float]:
        """How far a leg ends from its target, the slopes of that, and the mass that is left."""
        start, target = ends = states[leg : leg + 2].copy()
        ends[:, 1] += plan.velocities[leg]
        stretch = plan.stretch[leg]
        throttles = plan.controls[leg] / stretch
        seconds = (plan.dates[leg + 1] - plan.dates[leg]) * DAY
        engine = THRUST, EXHAUST_SPEED
        model = pykep.leg.sims_flanagan(
            start, mass, throttles.ravel(), target, mass, seconds, *engine, SUN, cut=1.0
        )
        by_start, by_target, by_rest = (block[:6] for block in model.compute_mc_grad())
        slopes = np.zeros((6, len(self._units)))
        for end, by_end in enumerate([by_start, by_target]):
            position, velocity = states[leg + end]
            by_time = by_end[:, :6] @ np.concatenate([velocity, solar_pull(position)])
            slopes[:, self._dates[leg + end]] = (by_time + (2 * end - 1) * by_rest[:, -1]) * DAY
            slopes[:, self._velocities[leg, end]] = by_end[:, 3:6]
        by_throttles = by_rest[:, :-1].reshape(6, -1, 3)
        along = (by_throttles * throttles).sum(axis=2, keepdims=True)
        slopes[:, self._controls[leg]] = (by_throttles - along * throttles) / stretch
        *mismatch, mass_change = model.compute_mismatch_constraints()
        slopes *= self._units / _MISMATCH_UNITS[:, np.newaxis]
        return mismatch / _MISMATCH_UNITS, slopes, mass + mass_change

    def _rules(self, vector: Floats) -> tuple[Floats, Floats]:
        """The excess over each limit, then each flyby's change of speed, with their slopes."""
        moving = self._controls.min()
        dates, velocities, _ = self.plan(vector + _NUDGE * np.eye(1 + moving, len(vector), -1))
        speeds = np.linalg.norm(velocities, axis=-1)
        speed_in, speed_out = speeds[:, :-1, 1], speeds[:, 1:, 0]
        overlap = (velocities[:, :-1, 1] * velocities[:, 1:, 0]).sum(axis=-1)
        turn = np.arccos(np.clip(overlap / (speed_in * speed_out), -1, 1))
        limits = [
            (turn - 2 * np.arcsin(1 / (1 + speed_in**2 / self._grip))) * speed_in / _SPEED_UNIT,
            (speeds[:, 0, 0] - FREE_LAUNCH_SPEED) / _SPEED_UNIT,
            (FIRST_LAUNCH - dates[:, 0]) / _DATE_UNIT,
            (dates[:, 0] - LAST_LAUNCH) / _DATE_UNIT,
            (dates[:, -1] - dates[:, 0] - LONGEST_FLIGHT) / _DATE_UNIT,
        ]
        rules = np.column_stack([*limits, (speed_out - speed_in) / _SPEED_UNIT])
        slopes = np.zeros((rules.shape[1], len(vector)))
        slopes[:, :moving] = (rules[1:] - rules[0]).T / _NUDGE
        return rules[0], slopes
