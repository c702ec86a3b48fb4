"""Active CMA-ES. Equation numbers refer to Hansen, "The CMA Evolution Strategy: A Tutorial".

Samples come from a Cholesky factor instead of an eigendecomposition (Krause, Arbonès and Igel,
2016), which costs a small share of the time and needs about as many evaluations.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from evostudy.native.compiling import Floats, Integers, helper, kernel
from evostudy.native.draws import Stream, normal
from evostudy.native.lanes import WIDTH, fma, load, spread, store, total
from evostudy.native.matrices import add_outer_products, cholesky, padded, times_upper
from evostudy.native.meter import Meter, evaluate
from evostudy.native.optimizers.population import rank

_MARGIN = 0.02
"""The share of the box, at each side, in which the fold bends."""
_TOLERANCE = 1e-13
_CATCH_UP = 0.1


class Rates(NamedTuple):
    """The constants of a strategy."""

    weights: Floats
    mu_eff: float
    c_sigma: float
    d_sigma: float
    c_c: float
    c_1: float
    c_mu: float


@lru_cache(maxsize=256)
def default_rates(dimension: int, size: int) -> Rates:
    """Equations 49 to 58, for a population of `size`."""
    n = dimension
    raw = math.log((size + 1) / 2) - np.log(np.arange(1, size + 1))
    good, bad = raw[: size // 2], raw[size // 2 :]
    mu_eff, mu_eff_bad = (float(part.sum() ** 2 / (part**2).sum()) for part in (good, bad))
    c_sigma = (mu_eff + 2) / (n + mu_eff + 3)
    d_sigma = 1 + 2 * max(0.0, math.sqrt((mu_eff - 1) / (n + 1)) - 1) + c_sigma
    c_c = (4 + mu_eff / n) / (n + 4 + 2 * mu_eff / n)
    c_1 = 2 / ((n + 1.3) ** 2 + mu_eff)
    c_mu = min(1 - c_1, 2 * (0.25 + mu_eff + 1 / mu_eff - 2) / ((n + 2) ** 2 + mu_eff))
    bad_sum = min(1 + c_1 / c_mu, 1 + 2 * mu_eff_bad / (mu_eff + 2), (1 - c_1 - c_mu) / (n * c_mu))
    weights = np.concatenate([good / good.sum(), bad_sum * bad / -bad.sum()])
    return Rates(weights, mu_eff, c_sigma, d_sigma, c_c, c_1, c_mu)


@kernel
def descend(
    meter: Meter,
    stream: Stream,
    start: Floats,
    deviations: Floats,
    rates: Rates,
    rival: float,
    generations: int,
) -> tuple[Floats, float]:
    """Search from `start` with a standard deviation for each coordinate.

    Ends when the costs settle or stall, or when they move too little to catch up with the cost
    `rival`. Returns the best point and its cost.
    """
    weights, mu_eff, c_sigma, d_sigma, c_c, c_1, c_mu = rates
    n, size = len(start), len(weights)
    width, rows = padded(n), padded(size + 1)
    # Coordinates are measured in their initial deviations. Row `size` of `steps` holds p_c.
    normals, steps, weighted = _zeros(rows, width), _zeros(rows, width), _zeros(rows, width)
    covariance, factor = _zeros(width, width), _zeros(width, width)
    mean, p_sigma, p_c, best_point = np.empty(n), np.zeros(width), np.zeros(width), np.empty(n)
    points, costs, order = _zeros(size, n), np.empty(size), np.empty(size, np.int64)
    for j in range(n):
        covariance[j, j] = factor[j, j] = 1.0
        mean[j] = _unfold(start[j], meter.lower[j], meter.upper[j])
    sigma, best_cost = 1.0, math.inf
    expected_norm = math.sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n * n))
    factor_gap = max(1, int(0.3 / (n * (c_1 + c_mu))))
    window = 5 + 15 * n // size
    window_low, window_high = math.inf, -math.inf
    patience = 120 + 30 * n // size
    level, previous_level, unfilled = 0.0, math.inf, 1.0

    for generation in range(1, generations + 1):
        for i in range(size):
            for j in range(n):
                normals[i, j] = normal(stream)
        times_upper(normals, factor, steps)
        _place(meter.lower, meter.upper, mean, sigma, deviations, steps, points)
        running = evaluate(meter, points, costs)
        rank(costs, order)
        if costs[order[0]] < best_cost:
            best_cost = costs[order[0]]
            for j in range(n):
                best_point[j] = points[order[0], j]
        if not running:
            break

        # The mean and the two paths (42, 43, 45).
        _follow(p_sigma, c_sigma, mu_eff, normals, weights, order)
        norm = math.sqrt(_squared_length(p_sigma))
        unfilled *= (1 - c_sigma) ** 2
        steady = norm < (1.4 + 2 / (n + 1)) * expected_norm * math.sqrt(1 - unfilled)
        shift = weighted[size]
        _follow(shift, 1.0, 1.0, steps, weights, order)
        gain = math.sqrt(c_c * (2 - c_c) * mu_eff) if steady else 0.0
        for j in range(n):
            mean[j] += sigma * deviations[j] * shift[j]
            steps[size, j] = p_c[j] = (1 - c_c) * p_c[j] + gain * shift[j]
            weighted[size, j] = c_1 * p_c[j]

        # The covariance (46, 47) and the step size (44).
        decay = 1 - c_1 + (0.0 if steady else c_1 * c_c * (2 - c_c))
        for k in range(size):
            i, weight = order[k], c_mu * weights[k]
            decay -= weight
            if weight < 0:
                weight *= n / _squared_length(normals[i])
            for j in range(0, width, WIDTH):
                store(weighted, (i, j), weight * load(steps, (i, j)))
        add_outer_products(covariance, decay, weighted, steps)
        sigma *= math.exp(min(1.0, c_sigma / d_sigma * (norm / expected_norm - 1)))
        _keep_integers_moving(meter.integers, sigma, deviations, covariance)
        if generation % factor_gap == 0 and not cholesky(covariance, n, factor):
            break

        median = costs[order[size // 2]]
        window_low, window_high = min(window_low, costs[order[0]]), max(window_high, median)
        if generation % window == 0:
            settled = max(_TOLERANCE * abs(window_low), _CATCH_UP * (window_low - rival))
            if window_high - window_low <= settled:
                break
            window_low, window_high = math.inf, -math.inf
        level += median / patience
        if generation % patience == 0:
            if level >= previous_level:
                break
            level, previous_level = 0.0, level
        if _is_degenerate(meter.lower, meter.upper, mean, sigma, deviations, covariance):
            break
    return best_point, best_cost


@kernel
def _zeros(rows: int, columns: int) -> Floats:
    return np.zeros((rows, columns))


@helper
def _place(
    lower: Floats,
    upper: Floats,
    mean: Floats,
    sigma: float,
    deviations: Floats,
    steps: Floats,
    points: Floats,
) -> None:
    for j in range(points.shape[1]):
        margin = _MARGIN * (upper[j] - lower[j])
        centre, scale, low, high = mean[j], sigma * deviations[j], lower[j], upper[j]
        for i in range(points.shape[0]):
            x = centre + scale * steps[i, j]
            points[i, j] = x if low + margin <= x <= high - margin else _fold(x, low, high)


@helper
def _fold(x: float, low: float, high: float) -> float:
    """Mirror the line into the box, along a parabola near each bound.

    The strategy thus searches without bounds, and an optimum on a bound is a smooth minimum.
    """
    margin = _MARGIN * (high - low)
    span = high - low + 2 * margin
    offset = x - low + margin
    offset = abs(offset - 2 * span * np.rint(offset / (2 * span)))
    if offset < 2 * margin:
        return float(low + offset * (offset / (4 * margin)))
    if span - offset < 2 * margin:
        return float(high - (span - offset) * ((span - offset) / (4 * margin)))
    return float(low - margin + offset)


@helper
def _unfold(x: float, low: float, high: float) -> float:
    margin = _MARGIN * (high - low)
    if x < low + margin:
        return low - margin + 2 * margin * math.sqrt((x - low) / margin)
    if x > high - margin:
        return high + margin - 2 * margin * math.sqrt((high - x) / margin)
    return x


@helper
def _follow(
    path: Floats, rate: float, mu_eff: float, rows: Floats, weights: Floats, order: Integers
) -> None:
    """Fade a path, and add the weighted mean of the better half of `rows` to it."""
    gain = math.sqrt(rate * (2 - rate) * mu_eff)
    for j in range(0, len(path), WIDTH):
        mean = spread(0.0)
        for k in range(len(order) // 2):
            mean = fma(weights[k], load(rows, (order[k], j)), mean)
        store(path, j, (1 - rate) * load(path, j) + gain * mean)


@helper
def _squared_length(vector: Floats) -> float:
    squares = spread(0.0)
    for j in range(0, len(vector), WIDTH):
        squares = fma(load(vector, j), load(vector, j), squares)
    return float(total(squares))


@helper
def _keep_integers_moving(
    integers: Integers, sigma: float, deviations: Floats, covariance: Floats
) -> None:
    """Keep a floor under their spread, or rounding would hide every change in them."""
    for k in range(len(integers)):
        j = integers[k]
        floor = min(0.2, 2.0 / len(deviations)) / (sigma * deviations[j])
        covariance[j, j] = max(covariance[j, j], floor * floor)


@helper
def _is_degenerate(
    lower: Floats, upper: Floats, mean: Floats, sigma: float, deviations: Floats, covariance: Floats
) -> bool:
    """Whether the samples are too close to tell apart, or so wide that the box is a speck."""
    moving = False
    for j in range(len(mean)):
        deviation = sigma * deviations[j] * math.sqrt(covariance[j, j])
        if not deviation < 1e3 * (upper[j] - lower[j]):
            return True
        moving |= deviation > 1e-15 * max(abs(mean[j]), 1e-3 * deviations[j])
    return not moving
