"""One throw, from rest to landing: what the study optimizes."""

import math

import numpy as np

from .mechanics import (
    GRAVITY,
    SHORT_ARM,
    Floats,
    Machine,
    State,
    advance,
    at_rest,
    build,
    forces,
    pivot_force,
    rope,
    tighten,
    turning_of,
)

INITIAL = (3.5, 80.0, 4.0, 2.5, -0.75, -0.05, 2.0, 2.0)
PIVOT_HEIGHT = 7.0
PROJECTILE_RADIUS = 0.12
HORIZON = 8.0
CATCH_SECONDS = 1 / 180
"""A slack rope that comes taut passes its impulse to the pivot over this time."""

_GROUND = PROJECTILE_RADIUS - PIVOT_HEIGHT
_HALVINGS = 30


def evaluate(
    x: Floats, target: float, steps_per_second: int
) -> tuple[float, float, float, float, float, float]:
    """Target error, energy and peak pivot force; the constraint; apex height and release time."""
    state, time, peak, top, shortfall, _ = swing(x, steps_per_second, np.empty((0, 4)))
    landing, apex, _ = fly(state)
    energy = x[1] * GRAVITY * SHORT_ARM * x[0] * (1 - math.sin(x[4]))
    return abs(landing - target), energy, peak, shortfall, max(top, apex) + PIVOT_HEIGHT, time


def swing(
    x: Floats, steps_per_second: int, trace: Floats
) -> tuple[State, float, float, float, float, int]:
    """Until the release: state, time, peak pivot force, highest point, shortfall and steps.

    The shortfall is how far the arm stayed from its release angle. It is positive if the
    projectile met the ground first, the arm fell backwards or time ran out. As far as it reaches,
    `trace` gets a row of time, angle, x and y for each step.
    """
    machine, release = build(x), x[5]
    state, is_taut, jerk = at_rest(machine, x[4]), True, 0.0
    time, peak, top, furthest, steps = 0.0, 0.0, state[3], state[0], 0
    while True:
        turning = turning_of(machine, state, is_taut)
        peak = max(peak, pivot_force(machine, state, turning, is_taut, jerk))
        top, furthest = max(top, state[3]), max(furthest, state[0])
        if steps < len(trace):
            trace[steps] = (time, state[0], state[2], state[3])
        steps += 1
        # Events shorten steps, so their number has a limit too.
        is_late = time >= HORIZON or steps > 2 * HORIZON * steps_per_second
        if _has_ended(state, release) or is_late:
            return state, time, peak, top, max(release - furthest, 0.0), steps
        state, taken = _step(machine, state, turning, is_taut, release, 1 / steps_per_second)
        time, jerk = time + taken, 0.0
        if state[1] * turning < 0.0:
            state = (state[0], 0.0, state[2], state[3], state[4], state[5])
            turning = 0.0
        if is_taut:
            is_taut = forces(machine, state, turning, True)[1] > 0.0
            if is_taut:
                state = tighten(machine, state, turning)[0]
        elif rope(machine, state)[0] > machine[1]:
            state, impulse = tighten(machine, state, 1.0)
            is_taut, jerk = True, impulse / CATCH_SECONDS


def fly(state: State) -> tuple[float, float, float]:
    """Without drag: where the projectile lands, its highest point, and the time until it lands."""
    _, _, x, y, vx, vy = state
    time = (vy + math.sqrt(vy**2 + 2 * GRAVITY * max(y - _GROUND, 0.0))) / GRAVITY
    return x + vx * time, y + max(vy, 0.0) ** 2 / (2 * GRAVITY), time


def _has_ended(state: State, release: float) -> bool:
    return state[0] >= release or state[0] < -math.pi / 2 or state[3] < _GROUND


def _step(
    machine: Machine, state: State, turning: float, is_taut: bool, release: float, longest: float
) -> tuple[State, float]:
    """The next state and the time to it. A step ends just after any event, found by bisection."""
    end = advance(machine, state, turning, is_taut, longest)
    if not _is_past_event(machine, end, turning, is_taut, release):
        return end, longest
    before, after = 0.0, longest
    for _ in range(_HALVINGS):
        middle = (before + after) / 2
        trial = advance(machine, state, turning, is_taut, middle)
        if _is_past_event(machine, trial, turning, is_taut, release):
            end, after = trial, middle
        else:
            before = middle
    return end, after


def _is_past_event(
    machine: Machine, state: State, turning: float, is_taut: bool, release: float
) -> bool:
    """The throw has ended, the arm has turned round, or a slack rope has come taut."""
    if _has_ended(state, release) or state[1] * turning < 0.0:
        return True
    return not is_taut and rope(machine, state)[0] > machine[1]
