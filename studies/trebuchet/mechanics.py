"""The equations of motion of an arm and a projectile on a rope that can only pull.

The pivot is the origin, and the arm's angle is that of its long side above the horizontal. These
are plain functions of numbers and tuples, which evostudy compiles together with the optimizer.

A *machine* is what `build` returns. A *state* is the arm's angle and spin, then the projectile's
x, y and their velocities. `turning` is the sign of the spin, or 0 while friction holds the arm.
"""

import math

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Machine = tuple[float, float, float, float, float, float, float, float]
State = tuple[float, float, float, float, float, float]

GRAVITY = 9.81
SHORT_ARM = 0.32
"""As a share of the long one."""


def build(x: Floats) -> Machine:
    """Arm, sling, projectile, damping, friction; the arm's mass, first moment and inertia."""
    arm, counterweight, projectile, sling = x[0], x[1], x[2], x[3]
    short = SHORT_ARM * arm
    length, middle = arm + short, (arm - short) / 2
    beam, radius = 3.0 + 0.8 * length, 0.24 + 0.00045 * counterweight
    moment = beam * middle - counterweight * short
    inertia = beam * (length**2 / 12 + middle**2) + counterweight * (radius**2 / 2 + short**2)
    return arm, sling, projectile, x[6], x[7], beam + counterweight, moment, inertia


def at_rest(machine: Machine, angle: float) -> State:
    """The rope is taut, and trails at right angles to the arm."""
    arm, sling = machine[0], machine[1]
    cosine, sine = math.cos(angle), math.sin(angle)
    return angle, 0.0, arm * cosine + sling * sine, arm * sine - sling * cosine, 0.0, 0.0


def rope(machine: Machine, state: State) -> tuple[float, float, float, float, float, float]:
    """From the tip to the projectile: distance, direction, lever arm, speeds along and across."""
    arm = machine[0]
    angle, spin, x, y, vx, vy = state
    tip_x, tip_y = arm * math.cos(angle), arm * math.sin(angle)
    distance = math.sqrt((x - tip_x) ** 2 + (y - tip_y) ** 2)
    nx, ny = (x - tip_x) / distance, (y - tip_y) / distance
    ux, uy = vx + spin * tip_y, vy - spin * tip_x
    return distance, nx, ny, tip_x * ny - tip_y * nx, ux * nx + uy * ny, uy * nx - ux * ny


def forces(
    machine: Machine, state: State, turning: float, is_taut: bool
) -> tuple[float, float, float, float]:
    """The torque on the arm, the rope's tension, and the rope's pull on the tip in x and y."""
    _, _, projectile, damping, friction, _, moment, inertia = machine
    angle, spin, x, y, _, _ = state
    torque = -GRAVITY * moment * math.cos(angle) - damping * spin - friction * turning
    if not is_taut:
        return torque, 0.0, 0.0, 0.0
    distance, nx, ny, lever, _, across = rope(machine, state)
    mobility = abs(turning) / inertia
    # How fast the rope would stretch without any tension, which the tension must cancel.
    outwards = x * nx + y * ny - distance
    stretching = across**2 / distance + spin**2 * outwards - GRAVITY * ny
    stretching -= lever * torque * mobility
    tension = max(stretching / (1 / projectile + lever**2 * mobility), 0.0)
    return torque + tension * lever, tension, tension * nx, tension * ny


def advance(machine: Machine, state: State, turning: float, is_taut: bool, time: float) -> State:
    """One step of the classical Runge-Kutta method."""
    first = _rates(machine, state, turning, is_taut)
    second = _rates(machine, _moved(state, first, time / 2), turning, is_taut)
    third = _rates(machine, _moved(state, second, time / 2), turning, is_taut)
    fourth = _rates(machine, _moved(state, third, time), turning, is_taut)
    slope = _moved(_moved(_moved(first, second, 2.0), third, 2.0), fourth, 1.0)
    return _moved(state, slope, time / 6)


def tighten(machine: Machine, state: State, turning: float) -> tuple[State, float]:
    """Bring the rope to its length and stop it stretching, without a rebound. Gives the impulse."""
    sling, projectile, mobility = machine[1], machine[2], abs(turning) / machine[7]
    angle, spin, x, y, vx, vy = state
    distance, nx, ny, lever, along, _ = rope(machine, state)
    impulse = along / (1 / projectile + lever**2 * mobility)
    excess, slowing = distance - sling, impulse / projectile
    spin += impulse * lever * mobility
    x, y = x - excess * nx, y - excess * ny
    return (angle, spin, x, y, vx - slowing * nx, vy - slowing * ny), impulse


def turning_of(machine: Machine, state: State, is_taut: bool) -> float:
    """An arm at rest stays there until the torque on it exceeds its friction."""
    if state[1] != 0.0:
        return math.copysign(1.0, state[1])
    torque = forces(machine, state, 0.0, is_taut)[0]
    return math.copysign(1.0, torque) if abs(torque) > machine[4] else 0.0


def pivot_force(
    machine: Machine, state: State, turning: float, is_taut: bool, jerk: float
) -> float:
    """The load on the pivot, with the arm's weight. `jerk` is a further force in the rope."""
    mass, moment, inertia = machine[5], machine[6], machine[7]
    cosine, sine, spin = math.cos(state[0]), math.sin(state[0]), state[1]
    torque, tension, _, _ = forces(machine, state, turning, is_taut)
    _, nx, ny, lever, _, _ = rope(machine, state)
    acceleration, pull = (torque + jerk * lever) * abs(turning) / inertia, tension + jerk
    return math.hypot(
        moment * (-acceleration * sine - spin**2 * cosine) - pull * nx,
        moment * (acceleration * cosine - spin**2 * sine) - pull * ny + mass * GRAVITY,
    )


def _rates(machine: Machine, state: State, turning: float, is_taut: bool) -> State:
    torque, _, pull_x, pull_y = forces(machine, state, turning, is_taut)
    projectile, acceleration = machine[2], torque * abs(turning) / machine[7]
    ax, ay = -pull_x / projectile, -pull_y / projectile - GRAVITY
    return state[1], acceleration, state[4], state[5], ax, ay


def _moved(state: State, rates: State, time: float) -> State:
    a, b, c, d, e, f = state
    da, db, dc, dd, de, df = rates
    return a + time * da, b + time * db, c + time * dc, d + time * dd, e + time * de, f + time * df
