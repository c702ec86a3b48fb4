import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evostudy.native.simulators import lattice_boltzmann as lattice
from evostudy.pipeline.study import load_study
from evostudy.studies.room_ventilation.evidence import channel_reference
from evostudy.studies.room_ventilation.model import BASELINE, evaluate, held_out, quality
from evostudy.studies.room_ventilation.room import RECEPTORS, Design, Room
from evostudy.studies.room_ventilation.simulation import simulate
from tests.studies_reference import plain_ventilation as plain

PROBLEM = load_study("room_ventilation", []).problems["room"]
SPEC, RELEASES = PROBLEM.spec, PROBLEM.spec.parameters["releases"]
# The published MODE design for seed 42, from dietmarwo/fcmaes-rust (MIT).
PUBLISHED = Design(0.2624119813644679, 0.4348990083590912, 0.2633892871687757, 0.3914347733372533, 1.4810477598402265, 0.6099844574061106, 0.6394449558711917, 0.6449705049924965, -0.8515328431697532)  # fmt: skip


@pytest.mark.parametrize(
    ("design", "training", "final"),
    [(BASELINE, 1.598712, 1.791533), (PUBLISHED, 1.120668, 1.491460)],
)
def test_published_designs_get_their_published_scores(design, training, final):
    row = evaluate(np.array(design), 40, RELEASES)
    assert np.dot(SPEC.weights, row[:4]) == pytest.approx(training, abs=5e-7)
    assert max(row[4:8]) <= 0
    assert held_out(np.array(design), 40, [], SPEC.weights)["value"] == pytest.approx(
        final, abs=5e-7
    )


def test_the_published_design_fails_the_flux_limit_only_on_the_coarse_grid():
    coarse, fine = (simulate(Room(PUBLISHED, columns), RELEASES) for columns in (30, 60))
    assert coarse.flow.imbalance == pytest.approx(0.05326, abs=5e-6)
    assert quality(coarse, SPEC.weights) == pytest.approx(1.517356, abs=5e-7)
    assert quality(fine, SPEC.weights) == pytest.approx(1.208667, abs=5e-7)


@pytest.mark.parametrize(("seed", "columns"), [(1, 15), (2, 20), (3, 25), (4, 30)])
def test_the_kernels_agree_with_plain_numpy(seed, columns):
    room = Room(Design(*np.random.default_rng(seed).uniform(SPEC.lower, SPEC.upper)), columns)
    result = simulate(room, RELEASES[:1])
    steps, residual, ((exposure, peak, left),) = plain.score(room, RELEASES[:1])
    assert (result.flow.steps, result.flow.residual) == (steps, pytest.approx(residual, rel=1e-9))
    (found,) = result.dispersals
    assert (found.exposure, found.final_mass_fraction) == pytest.approx((exposure, left), rel=1e-9)
    if room.interior[room.receptors].all():
        assert found.maximum_receptor == pytest.approx(peak, rel=1e-9)
    else:
        assert found.maximum_receptor >= peak * (1 - 1e-9)


def test_a_channel_has_the_profile_of_poiseuille():
    channel = channel_reference()
    assert channel["maximum_to_mean_axial_velocity"] == pytest.approx(1.5, abs=0.01)
    assert channel["maximum_to_mean_axial_velocity"] == pytest.approx(1.49236, abs=5e-6)
    assert channel["symmetry_relative_l2"] < 1e-12
    assert channel["mass_imbalance"] < 0.005


def test_a_gaussian_drifts_with_the_air_and_spreads_at_the_lattice_diffusivity():
    y, x = np.indices((61, 71), dtype=float)
    solid = np.pad(np.zeros((59, 69), bool), 1, constant_values=True)
    air = np.array([0 * x + 0.02, 0 * x, 0 * x + 1])
    puff = np.exp(-((x - 30) ** 2 + (y - 30) ** 2) / 18)
    early, late = (lattice.carry_scalar(solid, air, puff, x, solid, n)[0] for n in (50, 150))
    assert late.sum() == pytest.approx(puff.sum(), rel=1e-6)
    assert np.average(x, weights=late) == pytest.approx(30 + 0.02 * 150, abs=1e-3)
    growth = np.average((y - 30) ** 2, weights=late) - np.average((y - 30) ** 2, weights=early)
    assert growth == pytest.approx(2 * (lattice.SCALAR_TAU - 0.5) / 3 * 100, rel=1e-3)


def test_a_flow_that_blows_up_has_no_residual():
    assert np.isnan(lattice.settle_flow(Room(BASELINE, 40).solid, 0.5, 800, 5e-4)[2])


def test_hiding_the_worst_receptor_would_pay_if_it_were_dropped_and_does_not():
    place, release = {"baffle_x": 0.2625, "baffle_length": 0.15, "baffle_angle": 0.7}, RELEASES[1:2]
    covering, clear = (Room(BASELINE._replace(baffle_y=y, **place), 40) for y in (0.1875, 0.8))
    uncovered = simulate(clear, release).worst("maximum_receptor")
    assert plain.score(covering, release)[2][0, 1] < uncovered / 2
    assert simulate(covering, release).worst("maximum_receptor") >= uncovered


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.floats(0.15, 0.65), st.floats(-1.4, 1.4), st.floats(-0.01, 0.01), st.sampled_from([0, 1]))
def test_no_baffle_gains_by_covering_the_receptor_beside_a_release(length, angle, offset, which):
    receptor, release = (RECEPTORS[2], RECEPTORS[0])[which], RELEASES[which : which + 1]
    clear = BASELINE._replace(baffle_x=0.5, baffle_y=0.8)
    room = Room(Design(*clear[:5], receptor[0] + 0.0125, receptor[1] + offset, length, angle), 40)
    assert not room.interior[room.receptors].all()
    covered, uncovered = (
        simulate(r, release).worst("maximum_receptor") for r in (room, Room(clear, 40))
    )
    assert covered >= uncovered


def test_a_run_depends_on_the_simulator_and_not_on_the_held_out_releases():
    assert "simulators/lattice_boltzmann.py" in PROBLEM.definition["kernels"]
    assert "held_out_releases.csv" not in PROBLEM.sources
