"""A cart-pole swing-up under a small neural controller, four scenarios to a vector.

A *block* holds four scenarios as rows of four numbers: the five physical parameters, the four
start values, and for each step the wind and five sensor errors. The 118 *weights* are each
unit's five input weights, bias and output weight, then the five of the bypass and its bias.
"""

import math

import numpy as np

from evostudy.native.compiling import Floats, helper, kernel
from evostudy.native.lanes import (
    WIDTH,
    Lanes,
    absolute,
    clip,
    fma,
    if_less,
    load,
    nearest,
    spread,
    store,
    total,
)

STEPS = 300
TIME_STEP = 0.02
TRACK = 2.4
GRAVITY = 9.81
MOTOR_FORCE = 10.0
INPUTS = 5
UNITS = 16

_RANGES = [
    (0.82, 1.18),  # cart mass, kg
    (0.075, 0.14),  # pole mass, kg
    (0.42, 0.62),  # half of the pole's length, m
    (0.0, 0.075),  # viscous friction, N s/m
    (0.88, 1.12),  # motor gain
    (-0.18, 0.18),  # position, m
    (-0.12, 0.12),  # velocity, m/s
    (math.pi - 0.2, math.pi + 0.2),  # angle from upright
    (-0.25, 0.25),  # angular velocity, 1/s
    *[(-0.45, 0.45), *[(-0.012, 0.012)] * INPUTS] * STEPS,  # wind in N, and sensor errors
]
_LOW, _HIGH = np.array(_RANGES).T
_BLOCK = len(_RANGES) * WIDTH
_LAST_QUARTER = STEPS // 4
_SINE = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(12))
_COSINE = tuple((-1) ** k / math.factorial(2 * k) for k in range(12))
_EXPONENTIAL = tuple(1 / math.factorial(k) for k in range(12))


def draw_scenarios(seed: int, count: int) -> Floats:
    """Scenarios as rows, in the order that a block keeps."""
    return np.random.default_rng(seed).uniform(_LOW, _HIGH, (count, len(_RANGES)))


def pack(scenarios: Floats) -> Floats:
    """The flat blocks of a multiple of four scenarios."""
    return scenarios.reshape(-1, WIDTH, len(_RANGES)).transpose(0, 2, 1).flatten()


@kernel
def score(weights: Floats, blocks: Floats, values: Floats) -> None:
    """The model: the score over all scenarios, then the rollouts and steps that it took."""
    episodes = simulate(weights, blocks)
    count = episodes.shape[1]
    losses, steps, worst = 0.0, 0.0, 0.0
    for i in range(count):
        losses += episodes[0, i]
        steps += episodes[1, i]
    fifth = (count + 4) // 5
    for _ in range(fifth):
        highest = 0
        for i in range(count):
            highest = i if episodes[0, i] > episodes[0, highest] else highest
        worst += episodes[0, highest]
        episodes[0, highest] = -math.inf
    values[0] = losses / count + 0.35 * worst / fifth
    values[1] = count
    values[2] = steps


@kernel
def simulate(weights: Floats, blocks: Floats) -> Floats:
    """(4, scenarios): loss, steps on the track, upright share and mean squared force."""
    episodes = np.empty((4, len(blocks) // _BLOCK * WIDTH))
    for block in range(len(blocks) // _BLOCK):
        _roll_out(weights, blocks[block * _BLOCK :], episodes, block * WIDTH)
    return episodes


@helper
def _roll_out(weights: Floats, block: Floats, episodes: Floats, column: int) -> None:
    pole_mass, half_length = load(block, WIDTH), load(block, 2 * WIDTH)
    friction, motor = load(block, 3 * WIDTH), MOTOR_FORCE * load(block, 4 * WIDTH)
    position, velocity = load(block, 5 * WIDTH), load(block, 6 * WIDTH)
    angle, spin = load(block, 7 * WIDTH), load(block, 8 * WIDTH)
    per_mass = 1.0 / (load(block, 0) + pole_mass)
    lever = pole_mass * half_length * per_mass
    alive = spread(1.0)
    steps = cost = upright = effort = spread(0.0)
    sine, cosine = _sine_and_cosine(angle)
    for step in range(STEPS):
        row = (9 + step * (1 + INPUTS)) * WIDTH
        action = _act(
            weights,
            _sense(position * (1 / TRACK), block, row + WIDTH),
            _sense(velocity * (1 / 3), block, row + 2 * WIDTH),
            _sense(sine, block, row + 3 * WIDTH),
            _sense(cosine, block, row + 4 * WIDTH),
            _sense(spin * (1 / 6), block, row + 5 * WIDTH),
        )
        force = motor * action
        push = (force + load(block, row) - friction * velocity) * per_mass
        push += lever * spin * spin * sine
        per_inertia = 1.0 / (half_length * (4 / 3) - lever * cosine * cosine)
        angular_acceleration = (GRAVITY * sine - cosine * push) * per_inertia
        acceleration = push - lever * cosine * angular_acceleration

        # A cart that has left the track stands still, and adds nothing further.
        tick = TIME_STEP * alive
        position, velocity = fma(tick, velocity, position), fma(tick, acceleration, velocity)
        angle, spin = fma(tick, spin, angle), fma(tick, angular_acceleration, spin)
        angle = fma(nearest(angle * (1 / math.tau)), -math.tau, angle)
        sine, cosine = _sine_and_cosine(angle)
        alive = if_less(TRACK, absolute(position), 0.0, alive)
        if total(alive) == 0.0:
            break
        steps += alive
        effort += alive * force * force
        cost += alive * (
            0.325 * (1.0 - cosine)
            + 0.04 / TRACK**2 * position * position
            + 0.01 / 3**2 * velocity * velocity
            + 0.006 / 6**2 * spin * spin
            + 0.002 * action * action
        )
        if step >= STEPS - _LAST_QUARTER:
            centred = if_less(absolute(position), 1.8, alive, 0.0)
            upright += if_less(absolute(angle), 0.25, centred, 0.0)
    upright /= _LAST_QUARTER
    loss = cost / steps + 3.0 * (1.0 - steps / STEPS) + 0.8 * (1.0 - upright)
    store(episodes, (0, column), loss)
    store(episodes, (1, column), steps)
    store(episodes, (2, column), upright)
    store(episodes, (3, column), effort / steps)


@helper
def _sense(signal: Lanes, block: Floats, error: int) -> Lanes:
    return clip(signal + load(block, error), -2.0, 2.0)


@helper
def _act(weights: Floats, a: Lanes, b: Lanes, c: Lanes, d: Lanes, e: Lanes) -> Lanes:
    output = _affine(weights, UNITS * (INPUTS + 2), a, b, c, d, e)
    for unit in range(UNITS):
        first = unit * (INPUTS + 2)
        activity = clip(_affine(weights, first, a, b, c, d, e), 0.0, 4.0)
        output = fma(weights[first + INPUTS + 1], activity, output)
    return _tanh(output)


@helper
def _affine(weights: Floats, first: int, a: Lanes, b: Lanes, c: Lanes, d: Lanes, e: Lanes) -> Lanes:
    w = weights[first:]
    return fma(w[4], e, fma(w[1], b, fma(w[3], d, fma(w[2], c, fma(w[0], a, w[5])))))


@helper
def _polynomial(c: tuple[float, ...], x: Lanes) -> Lanes:
    """Twelve terms by Estrin's scheme, whose chain of dependent operations is short."""
    square = x * x
    fourth = square * square
    low = fma(fma(c[3], x, c[2]), square, fma(c[1], x, c[0]))
    middle = fma(fma(c[7], x, c[6]), square, fma(c[5], x, c[4]))
    high = fma(fma(c[11], x, c[10]), square, fma(c[9], x, c[8]))
    return fma(fma(high, fourth, middle), fourth, low)


@helper
def _sine_and_cosine(angle: Lanes) -> tuple[Lanes, Lanes]:
    """From the series at half the angle, which is exact to rounding for angles near [-pi, pi]."""
    half = 0.5 * angle
    sine, cosine = half * _polynomial(_SINE, half * half), _polynomial(_COSINE, half * half)
    return 2.0 * sine * cosine, fma(-2.0 * sine, sine, 1.0)


@helper
def _tanh(x: Lanes) -> Lanes:
    """From exp(2x) = exp(x / 32) ** 64, to within 1e-14."""
    power = _polynomial(_EXPONENTIAL, clip(x, -19.0, 19.0) * (1 / 32))
    for _ in range(6):
        power *= power
    return (power - 1.0) / (power + 1.0)
