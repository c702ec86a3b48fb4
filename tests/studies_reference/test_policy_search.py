import numpy as np
import pytest

from evostudy.native.simulators.cartpole import draw_scenarios, pack, simulate
from evostudy.pipeline.study import load_study
from evostudy.studies.policy_search import model, plant
from tests.native import reference_cartpole
from tests.studies_reference.cells import command, finalized, run_cell

CART, POLE, HALF_LENGTH = 1.0, 0.1, 0.5


def swing(angle, seconds, step, advance):
    """(4, steps): the states of an unforced pole without friction."""
    states = [np.array([0.0, 0.0, angle, 0.0])]
    for _ in range(round(seconds / step)):
        states.append(advance((CART, POLE, HALF_LENGTH, 0.0), states[-1], 0.0, step))
    return np.transpose(states)


def energy_drift(step, advance):
    _, velocity, angle, spin = swing(2.0, 1, step, advance)
    lever = POLE * HALF_LENGTH
    kinetic = (CART + POLE) * velocity**2 / 2 + lever * spin * (
        velocity * np.cos(angle) + 2 / 3 * HALF_LENGTH * spin
    )
    return np.ptp(kinetic + lever * 9.81 * np.cos(angle))


def test_energy_drift_shrinks_with_the_time_step():
    assert energy_drift(0.005, plant.euler) / energy_drift(0.0025, plant.euler) == pytest.approx(
        2, rel=0.05
    )
    assert energy_drift(0.005, plant.runge_kutta) < 1e-8


def test_a_small_swing_has_the_linearised_period():
    period = 2 * np.pi * np.sqrt(HALF_LENGTH * (4 / 3 - POLE / (CART + POLE)) / 9.81)
    angle = swing(np.pi + 0.001, period, period / 200, plant.runge_kutta)[2]
    assert angle - np.pi == pytest.approx(0.001 * np.cos(np.linspace(0, 2 * np.pi, 201)), abs=1e-8)


@pytest.mark.parametrize("scale", [0, 0.1, 0.5])
def test_the_kernel_the_plant_and_the_plain_reference_agree(scale):
    weights, scenarios = np.random.default_rng(3).normal(0, scale, 118), draw_scenarios(5, 8)
    traced = plant.episodes(plant.drive(plant.network(weights), scenarios), scenarios)
    assert traced == pytest.approx(simulate(weights, pack(scenarios)), rel=1e-7)
    expected = reference_cartpole.score(weights, scenarios)
    assert model.on_training_scenarios(weights, 5, 8)[0] == pytest.approx(expected, rel=1e-7)
    assert model.assess(weights, 5, 8)["score"] == pytest.approx(expected, rel=1e-7)


def test_doing_nothing_scores_as_published(tmp_path):
    outcome, tables = run_cell(tmp_path, "policy_search", "no_action", "fixed")
    scores = {row["baseline"]: row["score"] for row in tables["baselines"]}
    assert outcome.winner.validation == pytest.approx(scores["no_action"])
    assert scores["no_action"] == pytest.approx(1.954, abs=0.005)
    assert tables["baselines"][2]["success_rate"] > 0.3


def test_a_trained_policy_is_monitored_for_free_and_replayed_with_a_finer_integrator(tmp_path):
    outcome, tables = run_cell(tmp_path, "policy_search", "cmaes", "rotating", "budget=full")
    assert (outcome.actual_evaluations, outcome.details["tuning_rollouts"]) == (20_480, 81_920)
    assert outcome.details["selection_rollouts"] == 64 * 128
    assert not any(tables["monitor"]["evaluations"] % 2048)
    euler, runge_kutta = tables["validation"]
    assert euler["score"] == pytest.approx(outcome.winner.validation)
    assert runge_kutta["score"] != pytest.approx(euler["score"], rel=1e-3)
    first, *_, last = tables["monitor"]["monitor_score"]
    assert last < min(first, 1.5)


@pytest.mark.parametrize("name", ["policy_search", "hyperparameters", "phased_array"])
def test_each_budget_has_final_data_of_its_own_that_no_search_reads(name):
    keys = []
    for budget in ("smoke", "full"):
        study = load_study(name, [f"budget={budget}"])
        (own,) = {problem.spec.final_data(study.root).keys for problem in study.problems.values()}
        keys += own
        assert not any(
            "final" in file for problem in study.problems.values() for file in problem.sources
        )
    assert len(set(keys)) == 2


@pytest.mark.system
def test_a_copy_of_the_whole_study(tmp_path):
    command(tmp_path, "init", "mine", "--from", "policy_search")
    bundle = finalized(tmp_path, "mine/study.yaml")
    alone, shared = (bundle.run(arm, "rotating", 42).manifest for arm in ("pgpe", "pgpe_parallel"))
    assert (alone.workers, shared.workers) == (1, 2)
    assert alone.winner == shared.winner
    assert alone.winner.draw is not None
    assert {cell.final.metrics["scenarios"] for cell in bundle.record.cells} == {128}
    assert len({row["baseline"] for row in bundle.rows("combined/baselines")}) == 3
    assert bundle.table("combined/best_policy").num_rows == 9 * 118
    assert "figures/extra-monitor-rotating-pgpe.svg" in bundle.manifest.files
