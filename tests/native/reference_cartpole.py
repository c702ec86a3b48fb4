"""The cart-pole in plain Python, one scenario at a time."""

import math
from typing import NamedTuple

import numpy as np


class Episode(NamedTuple):
    loss: float
    steps: int
    upright: float
    squared_force: float


def accelerations(cart, pole, half_length, force, angle, spin):
    """Of the cart and of a uniform rod, at an angle from upright."""
    sine, cosine, mass = math.sin(angle), math.cos(angle), cart + pole
    push = (force + pole * half_length * spin**2 * sine) / mass
    turning = (9.81 * sine - cosine * push) / (half_length * (4 / 3 - pole * cosine**2 / mass))
    return push - pole * half_length * turning * cosine / mass, turning


def act(weights, inputs):
    units, bypass, bias = weights[:112].reshape(16, 7), weights[112:117], weights[117]
    hidden = np.clip(units[:, :5] @ inputs + units[:, 5], 0, 4)
    return math.tanh(units[:, 6] @ hidden + bypass @ inputs + bias)


def episode(weights, scenario):
    cart, pole, half_length, friction, gain, x, v, angle, spin = scenario[:9].tolist()
    costs, forces, upright = [], [], 0
    for step, (wind, *errors) in enumerate(scenario[9:].reshape(300, 6).tolist()):
        signals = np.array([x / 2.4, v / 3, math.sin(angle), math.cos(angle), spin / 6])
        action = act(weights, np.clip(signals + errors, -2, 2))
        force = 10 * gain * action
        net = force + wind - friction * v
        along, turning = accelerations(cart, pole, half_length, net, angle, spin)
        x, v, angle, spin = (
            x + 0.02 * v,
            v + 0.02 * along,
            angle + 0.02 * spin,
            spin + 0.02 * turning,
        )
        if abs(x) > 2.4:
            break
        forces.append(force)
        costs.append(
            0.325 * (1 - math.cos(angle))
            + 0.04 * (x / 2.4) ** 2
            + 0.01 * (v / 3) ** 2
            + 0.006 * (spin / 6) ** 2
            + 0.002 * action**2
        )
        upright += step >= 225 and abs(math.remainder(angle, math.tau)) < 0.25 and abs(x) < 1.8
    loss = np.mean(costs) + 3 * (1 - len(costs) / 300) + 0.8 * (1 - upright / 75)
    return Episode(loss, len(costs), upright / 75, np.mean(np.square(forces)))


def score(weights, scenarios):
    losses = sorted(episode(weights, scenario).loss for scenario in scenarios)
    return np.mean(losses) + 0.35 * np.mean(losses[-math.ceil(len(losses) / 5) :])
