"""The far field of a linear antenna array, on a grid that is uniform in u = sin(angle).

The field is the sum of excitation * exp(2j pi position u), with positions in wavelengths.
"""

import math

import numpy as np

from evostudy.native.compiling import Floats, helper, kernel
from evostudy.native.lanes import WIDTH, fma, load, spread, store

_BLOCK = 64
"""Points that share one exact phasor. Within a block, a table of small turns does the rest."""
_FLOOR = 1e-30


@kernel
def measure_beams(real: Floats, imaginary: Floats, positions: Floats, points: int) -> Floats:
    """(cases, 4): direction and half-power width in degrees, peak sidelobe level in dB, peak power.

    The arguments are (cases, elements). A case that differs from the first in a few excitations
    costs only those.
    """
    beams = np.empty((len(real), 4))
    size = -(-points // _BLOCK) * _BLOCK
    first, field = np.zeros((2, size)), np.empty((2, size))
    power, turns = np.empty(size), np.empty((2, _BLOCK))
    for case in range(len(real)):
        follows_first = case > 0
        for n in range(real.shape[1]):
            follows_first &= positions[case, n] == positions[0, n]
        kept = 1.0 if follows_first else 0.0
        _scale(first, kept, field)
        for n in range(real.shape[1]):
            a, b = real[case, n] - kept * real[0, n], imaginary[case, n] - kept * imaginary[0, n]
            if a != 0.0 or b != 0.0:
                _add_element(field, turns, complex(a, b), positions[case, n], points)
        if case == 0:
            _scale(field, 1.0, first)
        for i in range(0, size, WIDTH):
            x, y = load(field, (0, i)), load(field, (1, i))
            store(power, i, fma(x, x, fma(y, y, _FLOOR)))
        _measure(power[:points], beams[case])
    return beams


@helper
def _scale(source: Floats, factor: float, target: Floats) -> None:
    for part in range(2):
        for i in range(0, source.shape[1], WIDTH):
            store(target, (part, i), factor * load(source, (part, i)))


@helper
def _add_element(
    field: Floats, turns: Floats, excitation: complex, position: float, points: int
) -> None:
    phase = math.tau * position
    step = complex(math.cos(2 * phase / (points - 1)), math.sin(2 * phase / (points - 1)))
    turn = complex(1.0, 0.0)
    for i in range(_BLOCK):
        turns[0, i], turns[1, i] = turn.real, turn.imag
        turn *= step
    phasor = excitation * complex(math.cos(phase), -math.sin(phase))
    for start in range(0, field.shape[1], _BLOCK):
        a, b = spread(phasor.real), spread(phasor.imag)
        for i in range(0, _BLOCK, WIDTH):
            c, s, at = load(turns, (0, i)), load(turns, (1, i)), start + i
            store(field, (0, at), fma(a, c, fma(-1.0 * b, s, load(field, (0, at)))))
            store(field, (1, at), fma(a, s, fma(b, c, load(field, (1, at)))))
        phasor *= turn


@helper
def _measure(power: Floats, beam: Floats) -> None:
    last, highest = len(power) - 1, _largest(power)
    peak = 0
    while peak < last and power[peak] != highest:
        peak += 1
    offset, top = 0.0, highest
    if 0 < peak < last:  # The vertex of a parabola through three points.
        before, after = power[peak - 1], power[peak + 1]
        offset = 0.5 * (before - after) / (before - 2 * highest + after)
        top -= 0.25 * (before - after) * offset
    left, right = peak, peak
    while left > 0 and power[left - 1] <= power[left]:
        left -= 1
    while right < last and power[right + 1] <= power[right]:
        right += 1
    edges = _half_power(power, peak, -1, top), _half_power(power, peak, 1, top)
    beam[0] = _degrees(peak + offset, last)
    beam[1] = _degrees(edges[1], last) - _degrees(edges[0], last)
    beam[2] = 10 * math.log10(max(_largest(power[:left]), _largest(power[right + 1 :])) / top)
    beam[3] = top


@helper
def _half_power(power: Floats, i: int, direction: int, top: float) -> float:
    """Where the power first falls to half, as a fractional index, or else the end of the grid."""
    while 0 <= i + direction < len(power):
        if power[i + direction] < top / 2:
            return float(i + direction * (power[i] - top / 2) / (power[i] - power[i + direction]))
        i += direction
    return float(i)


@helper
def _degrees(index: float, last: int) -> float:
    return math.degrees(math.asin(2 * index / last - 1))


@helper
def _largest(values: Floats) -> float:
    """Positive floats sort as their bits do, and only a maximum of integers is vectorized."""
    bits, largest = values.view(np.int64), 0
    for i in range(len(bits)):
        largest = max(largest, bits[i])
    return max(float(np.int64(largest).view(np.float64)), _FLOOR)
