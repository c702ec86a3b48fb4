"""What holds for fronts and archives alike."""

import pytest

from evostudy.pipeline.execution._attempt import Attempt, seal
from evostudy.pipeline.results import check_run, open_run, read_folder
from evostudy.pipeline.user_code import fresh_user_code
from tests.pipeline.optimizers.running import run
from tests.pipeline.optimizers.sets.cells import calls, matrix, problem, result, table

ARMS = {
    "mode": {"method": "mode", "population": 8},
    "nsga2": {"method": "nsga2", "population": 8},
    "grid": {"method": "map_elites", "population": 8},
    "cvt": {"method": "map_elites", "population": 8, "centers": 30},
}


@pytest.fixture(params=ARMS)
def arm(request):
    if request.param == "nsga2":
        pytest.importorskip("pymoo")
    return ARMS[request.param]


def assert_valid(cell):
    seal(Attempt(cell.method, cell.request, "test", "test", {}), cell.outcome, 1.0)
    assert check_run(open_run("run", read_folder(cell.request.folder))) == []


@pytest.mark.parametrize("evaluations", [1, 77])
def test_every_call_is_counted_and_capped(tmp_path, arm, evaluations):
    cell = run(tmp_path, arm, problem(tmp_path, start=0), evaluations)
    assert len(calls(tmp_path)) == cell.outcome.actual_evaluations == evaluations
    assert table(cell, "convergence")["evaluations"][-1] == evaluations
    assert cell.outcome.details["simulations"] == 3 * evaluations
    assert_valid(cell)


def test_a_soft_cap_finishes_the_generation(tmp_path, arm):
    cell = run(tmp_path, arm | {"evaluation_limit_mode": "soft"}, problem(tmp_path), 77)
    assert len(calls(tmp_path)) == cell.outcome.actual_evaluations == 80


def test_starts_come_first_and_reported_points_were_evaluated(tmp_path, arm):
    fields = {"starts": "model.py:starts", "integers": [2], "decode": "model.py:controls"}
    cell = run(tmp_path, arm, problem(tmp_path, decisions=["a", "b", "n"], **fields))
    seen, rows = calls(tmp_path), result(cell)
    assert seen[:11].tolist() == [[0.125 * i, 0, 0] for i in range(11)]
    assert set(seen[:, 2]) <= set(range(-5, 6))
    assert abs(seen).max() <= 5
    assert rows.pop("decision_codes") == [f"{n:.0f};7" for n in rows["decision_n"]]
    assert all(x in seen.tolist() for x in matrix(rows, "decision_").tolist())


def test_the_seed_decides_the_result_and_compiling_does_not(tmp_path, arm):
    python, compiled, other = (
        run(tmp_path, arm, problem(tmp_path, "exact", compile=compiles), seed=seed)
        for compiles, seed in [(False, 1), (True, 1), (True, 2)]
    )
    assert (python.execution["mode"], compiled.execution["mode"]) == ("interpreted", "compiled")
    assert result(python) == result(compiled) != result(other)


def test_workers_do_not_change_the_result(tmp_path):
    one, two = (run(tmp_path, ARMS["mode"] | {"workers": n}, problem(tmp_path)) for n in (1, 2))
    assert two.outcome.workers == 2
    assert result(one) == result(two)


def test_the_winner_replays_and_is_validated_outside_the_budget(tmp_path, arm):
    cell = run(tmp_path, arm, problem(tmp_path, validation="model.py:shifted"))
    outcome = cell.outcome
    with fresh_user_code(tmp_path):
        assert cell.request.problem.score_search(tmp_path, outcome.winner) == outcome.winner.train
    held_out = [value for value in result(cell)["quality_validation"] if value is not None]
    assert outcome.winner.validation == min(held_out)
    assert outcome.actual_evaluations == 300
    assert outcome.details["selection_simulations"] == 3 * outcome.details["validation_evaluations"]
    assert_valid(cell)


@pytest.mark.parametrize("objective", ["infeasible", "invalid"])
def test_a_run_without_a_feasible_point_completes(tmp_path, arm, objective):
    fields = {"reference": {"point": [9, 9]}, "validation": "model.py:exact"}
    cell = run(tmp_path, arm, problem(tmp_path, objective, **fields))
    outcome = cell.outcome
    assert (outcome.status, outcome.feasible_results, outcome.winner) == ("completed", 0, None)
    assert set(table(cell, "convergence")["best_quality"]) == {None}
    assert_valid(cell)


@pytest.mark.parametrize("method", ["mode", "map_elites"])
def test_violations_lead_to_a_small_feasible_region(tmp_path, method):
    cell = run(tmp_path, {"method": method, "population": 20}, problem(tmp_path, "pocket"), 4000)
    assert cell.outcome.winner.x == pytest.approx([3, 3, 3], abs=0.05)


def test_a_target_ends_the_run(tmp_path, arm):
    outcome = run(tmp_path, arm, problem(tmp_path), 10_000, target=4).outcome
    assert outcome.termination_reason == "target"
    assert outcome.best.y <= 4
    assert len(calls(tmp_path)) == outcome.actual_evaluations < 10_000


def test_wall_time_ends_the_run_with_an_exact_count(tmp_path, arm):
    cell = run(tmp_path, arm, problem(tmp_path), 10**9, wall_seconds=0.2)
    assert cell.outcome.status == "timed_out"
    assert len(calls(tmp_path)) == cell.outcome.actual_evaluations


def test_a_validation_that_is_cut_short_is_no_completed_run(tmp_path):
    fields = problem(tmp_path, "exact", validation="model.py:slow", compile=True)
    outcome = run(tmp_path, "map_elites", fields, 5000, wall_seconds=0.2, grace_seconds=0.1).outcome
    assert outcome.status == "timed_out"
    assert outcome.details["validation_evaluations"] <= 25


def test_an_exception_in_the_objective_fails_the_run(tmp_path, arm):
    with pytest.raises(RuntimeError, match="no licence"):
        run(tmp_path, arm, problem(tmp_path, "broken"))


def test_a_single_objective_arm_minimizes_the_weighted_sum(tmp_path):
    cell = run(tmp_path, "cmaes", problem(tmp_path, starts="model.py:starts"), 2000)
    assert cell.outcome.best.y == pytest.approx(7 / 3)
    assert calls(tmp_path)[:11, 0].tolist() == [0.125 * i for i in range(11)]
