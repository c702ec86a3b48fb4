"""The cart-pole in NumPy, for what the compiled simulator lacks: other controllers, and traces."""

from collections.abc import Callable

import numpy as np

from evostudy.native.compiling import Floats
from evostudy.native.simulators.cartpole import (
    GRAVITY,
    INPUTS,
    MOTOR_FORCE,
    STEPS,
    TIME_STEP,
    TRACK,
    UNITS,
)

Controller = Callable[[Floats], Floats]
"""From (5, scenarios) sensor readings to actions between -1 and 1."""

TRACE = ("position", "velocity", "angle", "angular_velocity", "force")
_NOMINAL_HALF_LENGTH = 0.52


def network(weights: Floats) -> Controller:
    units, bypass = weights[: -INPUTS - 1].reshape(UNITS, -1), weights[-INPUTS - 1 :]

    def act(readings: Floats) -> Floats:
        inputs = np.vstack([readings, np.ones(readings.shape[1])])
        hidden = np.clip(units[:, :-1] @ inputs, 0, 4)
        return np.asarray(np.tanh(units[:, -1] @ hidden + bypass @ inputs))

    return act


def energy_heuristic(readings: Floats) -> Floats:
    """Pump the pole's energy towards that of standing upright, then balance it linearly."""
    position, velocity, spin = TRACK * readings[0], 3 * readings[1], 6 * readings[4]
    sine, cosine = readings[2:4]
    surplus = 2 / 3 * _NOMINAL_HALF_LENGTH * spin**2 / GRAVITY + cosine - 1
    pump = surplus * spin * cosine - 0.2 * position - 0.2 * velocity
    balance = 4 * sine + spin + 0.1 * position + 0.2 * velocity
    return np.asarray(np.clip(np.where(cosine > 0.85, balance, pump), -1, 1))


def rates(body: Floats, state: Floats, force: Floats) -> Floats:
    """The derivative of a state, for a body's cart mass, pole mass, half-length and friction."""
    (cart, pole, half_length, friction), (_, velocity, angle, spin) = body, state
    sine, cosine, lever = np.sin(angle), np.cos(angle), pole * half_length / (cart + pole)
    push = (force - friction * velocity) / (cart + pole) + lever * spin**2 * sine
    turning = (GRAVITY * sine - cosine * push) / (4 / 3 * half_length - lever * cosine**2)
    return np.array([velocity, push - lever * cosine * turning, spin, turning])


def euler(body: Floats, state: Floats, force: Floats, seconds: float) -> Floats:
    return state + seconds * rates(body, state, force)


def runge_kutta(body: Floats, state: Floats, force: Floats, seconds: float) -> Floats:
    first = rates(body, state, force)
    second = rates(body, state + seconds / 2 * first, force)
    third = rates(body, state + seconds / 2 * second, force)
    fourth = rates(body, state + seconds * third, force)
    return state + seconds / 6 * (first + 2 * second + 2 * third + fourth)


def drive(
    controller: Controller, scenarios: Floats, advance: Callable[..., Floats] = euler
) -> Floats:
    """(steps, 5, scenarios): `TRACE` after each step, and NaN once a cart has left the track."""
    body, gain, state = scenarios.T[:4], scenarios.T[4], scenarios.T[5:9]
    trace = []
    for disturbance in scenarios.T[9:].reshape(STEPS, 1 + INPUTS, -1):
        position, velocity, angle, spin = state
        signals = [position / TRACK, velocity / 3, np.sin(angle), np.cos(angle), spin / 6]
        force = MOTOR_FORCE * gain * controller(np.clip(signals + disturbance[1:], -2, 2))
        state = advance(body, state, force + disturbance[0], TIME_STEP)
        state[2] = (state[2] + np.pi) % (2 * np.pi) - np.pi
        trace.append(np.where(np.abs(state[0]) <= TRACK, [*state, force], np.nan))
        state = trace[-1][:4]
    return np.array(trace)


def episodes(trace: Floats, scenarios: Floats) -> Floats:
    """What the compiled simulator would report about a trace."""
    position, velocity, angle, spin, force = trace.transpose(1, 0, 2)
    cost = (
        0.325 * (1 - np.cos(angle))
        + 0.04 * (position / TRACK) ** 2
        + 0.01 * (velocity / 3) ** 2
        + 0.006 * (spin / 6) ** 2
        + 0.002 * (force / (MOTOR_FORCE * scenarios.T[4])) ** 2
    )
    steps = np.isfinite(cost).sum(axis=0)
    upright = ((np.abs(angle) < 0.25) & (np.abs(position) < 1.8))[-STEPS // 4 :].mean(axis=0)
    loss = np.nanmean(cost, axis=0) + 3 * (1 - steps / STEPS) + 0.8 * (1 - upright)
    return np.array([loss, steps, upright, np.nanmean(force**2, axis=0)])
