import numpy as np
import pytest

from evostudy.pipeline.study import load_study
from evostudy.studies.trebuchet import mechanics
from evostudy.studies.trebuchet.evidence import trajectory
from evostudy.studies.trebuchet.final import as_built
from evostudy.studies.trebuchet.model import INITIAL, evaluate, swing
from tests.studies_reference import plain_trebuchet as plain

SPEC = load_study("trebuchet", []).problems["throw"].spec
# The published BiteOpt design, from dietmarwo/fcmaes-rust (MIT).
PUBLISHED = (2.320797, 20.001153, 0.501652, 5.989521, -1.249383, 0.549596, 0.000153, 0.001028)
# Released far past the top, so that the rope goes slack and comes taut again.
SLACK = (2.6, 59.0, 9.7, 1.4, -0.9, 2.4, 0.0, 0.0)


def throw(design, steps_per_second=180):
    """With the target at the pivot, the error is the landing position."""
    return evaluate(np.array(design, dtype=float), 0.0, steps_per_second)


def energy(machine, state):
    _, _, projectile, _, _, _, moment, inertia = machine
    angle, spin, _, y, vx, vy = state
    kinetic = inertia * spin**2 + projectile * (vx**2 + vy**2)
    return kinetic / 2 + mechanics.GRAVITY * (moment * np.sin(angle) + projectile * y)


def energy_lost(design):
    x = np.array(design, dtype=float)
    machine, last = mechanics.build(x), swing(x, 180, np.empty((0, 4)))[0]
    return energy(machine, mechanics.at_rest(machine, x[4])) - energy(machine, last)


@pytest.mark.parametrize("design", [INITIAL, PUBLISHED, (3, 200, 2, 3, -1.1, 0.3, 12, 20)])
def test_a_throw_agrees_with_a_double_pendulum(design):
    landing, _, force, shortfall, _, release_time = throw(design)
    assert shortfall == 0
    assert (landing, release_time, force) == pytest.approx(plain.throw(design), rel=1e-6)


def test_the_published_designs():
    assert throw(INITIAL)[:2] == pytest.approx((16.5615, 1478.1201), abs=1e-4)
    # With hardly any friction, it does not matter how friction is applied.
    assert throw(PUBLISHED)[0] == pytest.approx(35.0, abs=0.1)


@pytest.mark.parametrize("friction", [0.0, 15.0])
def test_only_friction_takes_energy_from_a_taut_rope(friction):
    swept = INITIAL[5] - INITIAL[4]
    assert energy_lost((*INITIAL[:6], 0, friction)) == pytest.approx(friction * swept, abs=1e-5)


def test_a_slack_rope_never_pushes_and_its_catch_costs_energy():
    path = trajectory(np.array(SLACK), 180)
    lengths = np.hypot(*(path[f"projectile_{a}"] - path[f"arm_tip_{a}"] for a in "xy"))
    assert np.nanmin(lengths) < 0.95 * SLACK[3]
    assert np.nanmax(lengths) < SLACK[3] + 1e-9
    assert energy_lost(SLACK) > 0.1
    assert throw(SLACK)[0] == pytest.approx(throw(SLACK, 720)[0], abs=0.01)


def test_halving_the_time_step_divides_the_error_by_about_sixteen():
    exact = plain.throw(PUBLISHED, 1e-13)[0]
    coarse, fine = (abs(throw(PUBLISHED, rate)[0] - exact) for rate in (90, 180))
    assert 10 < coarse / fine < 40


def test_the_trajectory_ends_where_the_throw_lands():
    path, (landing, _, _, _, apex, _) = trajectory(np.array(INITIAL), 180), throw(INITIAL)
    assert (path["projectile_x"][-1], path["projectile_y"][-1]) == pytest.approx((landing, 0.12))
    assert path["projectile_y"].max() == pytest.approx(apex, abs=0.005)


@pytest.mark.parametrize(
    "design",
    [
        pytest.param((6, 20, 10, 1, -0.5, 0.5, 0, 0), id="the long side is heavier"),
        pytest.param((6, 220, 1, 6, -0.8, 0.5, 0, 0), id="the projectile starts underground"),
        pytest.param((2, 20, 0.5, 1, -1.25, 0.5, 0, 500), id="friction holds the arm"),
    ],
)
def test_a_throw_that_never_releases_is_infeasible(design):
    assert throw(design, 45)[3] == pytest.approx(design[5] - design[4], abs=0.2)


def test_the_final_test_misses_by_more_than_the_drawing_does():
    scores = as_built(np.array(PUBLISHED), 35.0, 20, SPEC.weights)
    assert 0.1 < scores["target_error"] < scores["worst_target_error"] < 3
    assert scores["failed_share"] == 0
