"""The trebuchet as a double pendulum, from Lagrange's equations and SciPy's integrator.

It shares no code or coordinates with the study, and holds while the rope is taut and the arm rises.
"""

import numpy as np
from scipy.integrate import solve_ivp

G = 9.81


def throw(x, tolerance=1e-10):
    """Landing position, release time, and the pivot's peak load by Newton's law for all masses."""
    arm, counterweight, projectile, sling, start, release, damping, friction = x
    beam, radius = 3 + 0.8 * 1.32 * arm, 0.24 + 0.00045 * counterweight
    masses, places = np.array([beam, counterweight, projectile]), arm * np.array([0.34, -0.32, 1])
    inertia = masses @ places**2 + beam * (1.32 * arm) ** 2 / 12 + counterweight * radius**2 / 2
    coupling, moment = projectile * arm * sling, masses @ places

    def rates(_, state):
        a, b, da, db = state
        cross = coupling * np.cos(a - b)
        torques = [
            -coupling * np.sin(a - b) * db**2 - G * moment * np.cos(a) - damping * da - friction,
            coupling * np.sin(a - b) * da**2 - G * projectile * sling * np.cos(b),
        ]
        return [
            da,
            db,
            *np.linalg.solve([[inertia, cross], [cross, projectile * sling**2]], torques),
        ]

    def load(state):
        a, b, da, db = state
        _, _, dda, ddb = rates(0, state)
        by_arm = moment * (1j * dda - da**2) * np.exp(1j * a)
        by_sling = projectile * sling * (1j * ddb - db**2) * np.exp(1j * b)
        return abs(by_arm + by_sling + 1j * G * masses.sum())

    def released(_, state):
        return state[0] - release

    released.terminal = True
    first = [start, start - np.pi / 2, 0, 0]
    path = solve_ivp(
        rates,
        (0, 8),
        first,
        "DOP853",
        np.arange(1440) / 180,
        events=released,
        rtol=tolerance,
        atol=tolerance,
    )
    a, b, da, db = last = path.y_events[0][0]
    place = 7j + arm * np.exp(1j * a) + sling * np.exp(1j * b)
    velocity = 1j * (arm * da * np.exp(1j * a) + sling * db * np.exp(1j * b))
    flight = np.roots([-G / 2, velocity.imag, place.imag - 0.12]).max()
    return (
        place.real + velocity.real * flight,
        path.t_events[0][0],
        max(map(load, [*path.y.T, last])),
    )
