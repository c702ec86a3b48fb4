"""Every orbit that joins two positions in a given time, compiled.

The method is Izzo's, "Revisiting Lambert's problem" (2015): x names an orbit, and Householder
steps find the x whose scaled time of flight is the one wanted.
"""

import math

from numba import njit

from .ephemeris import Floats
from .mission import SUN

MOST_REVOLUTIONS = 5
MOST_ARCS = 1 + 2 * MOST_REVOLUTIONS

_MOST_STEPS = 12


@njit(error_model="numpy")
def find_arcs(start: Floats, end: Floats, seconds: float, clockwise: bool, arcs: Floats) -> int:
    """Fill `arcs` (MOST_ARCS, 2, 3) with the velocities at both ends. Returns how many exist."""
    r1, r2 = math.sqrt(dot(start, start)), math.sqrt(dot(end, end))
    cosine = dot(start, end) / (r1 * r2)
    chord = math.sqrt(r1 * r1 + r2 * r2 - 2 * r1 * r2 * cosine)
    half_perimeter = (r1 + r2 + chord) / 2
    way = -1.0 if (start[0] * end[1] < start[1] * end[0]) != clockwise else 1.0
    sine = way * math.sqrt(1 - cosine * cosine)
    if not abs(sine) > 1e-7:
        return 0  # In line with the Sun, the two positions define no plane.
    shape = way * math.sqrt(1 - chord / half_perimeter)
    time = seconds * math.sqrt(2 * SUN / half_perimeter**3)
    scale, slant = math.sqrt(SUN * half_perimeter / 2), (r1 - r2) / chord

    count = 0
    for branch in range(1 + 2 * min(int(time / math.pi), MOST_REVOLUTIONS)):
        x = _solve(shape, time, branch)
        if math.isnan(x):
            continue
        y = math.sqrt(1 - shape * shape * (1 - x * x))
        minus, plus = shape * y - x, shape * y + x
        outward1, outward2 = minus - slant * plus, -minus - slant * plus
        across = math.sqrt(1 - slant * slant) * (y + shape * x) / sine
        for axis in range(3):
            unit1, unit2 = start[axis] / r1, end[axis] / r2
            arcs[count, 0, axis] = (
                scale / r1 * (outward1 * unit1 + across * (unit2 - cosine * unit1))
            )
            arcs[count, 1, axis] = (
                scale / r2 * (outward2 * unit2 + across * (cosine * unit2 - unit1))
            )
        count += 1
    return count


@njit(error_model="numpy")
def dot(first: Floats, second: Floats) -> float:
    return float(first[0] * second[0] + first[1] * second[1] + first[2] * second[2])


@njit(error_model="numpy")
def _solve(shape: float, time: float, branch: int) -> float:
    """The x of a branch, or NaN. Branch 0 is direct; each further revolution adds two."""
    turns = math.pi * ((branch + 1) // 2)
    x = _guess(shape, time, turns, branch % 2 == 1)
    square, cube = shape * shape, shape * shape * shape
    for _ in range(_MOST_STEPS):
        u = 1 - x * x
        if x <= -1 or (turns > 0 and u <= 0):
            break
        y, root = math.sqrt(1 - square * u), math.sqrt(abs(u))
        opposite = root * (y - shape * x)
        angle = math.atan2(opposite, x * y + shape * u) if u > 0 else math.asinh(opposite)
        t = ((angle + turns) / root - x + shape * y) / u
        bend = (1 - square) * cube / (y * y * y)
        t1 = (3 * t * x - 2 + 2 * cube * x / y) / u
        t2 = (3 * t + 5 * x * t1 + 2 * bend) / u
        t3 = (7 * x * t2 + 8 * t1 - 6 * bend * square * x / (y * y)) / u
        miss = t - time
        x -= miss * (t1 * t1 - miss * t2 / 2) / (t1 * (t1 * t1 - miss * t2) + t3 * miss * miss / 6)
        if abs(miss) < 1e-6 * time:  # That last step has tripled the digits.
            return x
    return math.nan


@njit(error_model="numpy")
def _guess(shape: float, time: float, turns: float, is_left: bool) -> float:
    if turns > 0:
        ratio = math.pow((turns + math.pi) / (8 * time) if is_left else 8 * time / turns, 2 / 3)
        return (ratio - 1) / (ratio + 1)
    least_energy = math.acos(shape) + shape * math.sqrt(1 - shape * shape)
    parabolic = 2 / 3 * (1 - math.pow(shape, 3.0))
    if time >= least_energy:
        return math.pow(least_energy / time, 2 / 3) - 1
    if time < parabolic:
        return 2.5 * parabolic * (parabolic - time) / (time * (1 - math.pow(shape, 5.0))) + 1
    return math.pow(time / least_energy, math.log(2) / math.log(parabolic / least_energy)) - 1
