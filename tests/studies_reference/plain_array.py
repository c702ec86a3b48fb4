"""A linear array by direct sums in NumPy. It shares no code with the study."""

import numpy as np


def excitations(phase_codes, attenuator_codes):
    amplitudes = 10 ** (-0.5 * np.asarray(attenuator_codes) / 20)
    return amplitudes * np.exp(1j * np.radians(5.625 * np.asarray(phase_codes)))


def beams(excitations, positions, points):
    """(cases, 4), for rows of excitations at the same positions."""
    u = np.linspace(-1, 1, points)
    fields = np.atleast_2d(excitations) @ np.exp(2j * np.pi * np.outer(positions, u))
    return np.array([measure(power, u) for power in np.abs(fields) ** 2])


def measure(power, u):
    """Direction, half-power width, peak sidelobe level and peak power."""
    peak = power.argmax()
    direction, top = u[peak], power[peak]
    if 0 < peak < len(u) - 1:
        before, _, after = power[peak - 1 : peak + 2]
        curvature, slope = (before + after) / 2 - top, (after - before) / 2
        direction -= slope / (2 * curvature) * (u[1] - u[0])
        top -= slope**2 / (4 * curvature)
    edges, sidelobes = [], []
    for side, angles in (power[peak::-1], u[peak::-1]), (power[peak:], u[peak:]):
        below, rises = np.flatnonzero(side < top / 2), np.flatnonzero(np.diff(side) > 0)
        around = [below[0], below[0] - 1] if len(below) else [-1]
        edges.append(np.interp(top / 2, side[around], angles[around]))
        sidelobes += [side[rises[0] + 1 :].max()] if len(rises) else []
    left, direction, right = np.degrees(np.arcsin([edges[0], direction, edges[1]]))
    return direction, right - left, 10 * np.log10(max(sidelobes) / top), top
