import math

import numba
import numpy as np
import pytest
from scipy.integrate import solve_ivp

from evostudy.native.simulators import cartpole
from tests.native import reference_cartpole as reference

SCENARIOS = cartpole.draw_scenarios(7, 8)


@pytest.mark.parametrize("scale", [0.0, 0.05, 0.3, 3.0])
def test_matches_the_plain_reference(scale):
    weights = np.random.default_rng(1).uniform(-scale, scale, 118)
    expected = np.array([reference.episode(weights, scenario) for scenario in SCENARIOS])
    assert pytest.approx(expected, 1e-7) == cartpole.simulate(weights, cartpole.pack(SCENARIOS)).T

    values = np.empty(3)
    cartpole.score(weights, cartpole.pack(SCENARIOS), values)
    assert values == pytest.approx([reference.score(weights, SCENARIOS), 8, expected[:, 1].sum()])


def test_the_equations_keep_energy_without_force():
    cart, pole, half = 1.0, 0.1, 0.5

    def motion(_, state):
        along, turning = reference.accelerations(cart, pole, half, 0.0, *state[1:])
        return along, state[2], turning

    def energy(v, angle, spin):
        turning = half * v * spin * math.cos(angle) + 2 / 3 * (half * spin) ** 2
        return (cart + pole) * v**2 / 2 + pole * (turning + 9.81 * half * math.cos(angle))

    states = solve_ivp(motion, (0, 6), [0.2, 1.0, 0.5], rtol=1e-10, atol=1e-10).y.T
    assert np.ptp([energy(*state) for state in states]) < 1e-7


def test_scenarios_run_four_to_an_instruction():
    uncached = numba.njit(cartpole.simulate.py_func)
    uncached(np.zeros(118), cartpole.pack(SCENARIOS))
    assert "llvm.fma.v4f64" in uncached.inspect_llvm(uncached.signatures[0])
