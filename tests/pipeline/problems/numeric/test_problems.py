"""The built-in problems, and the settings that all problems share."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evostudy.pipeline.results import Winner
from evostudy.pipeline.settings import Refusal, deciding_fields
from tests.pipeline.optimizers.running import SPHERE, problem_of, run

FORMULAS = {
    "sphere": lambda x: np.sum(x**2),
    "rosenbrock": lambda x: np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2),
    "rastrigin": lambda x: 10 * len(x) + np.sum(x**2 - 10 * np.cos(2 * np.pi * x)),
}


def value(problem, x):
    return problem_of(problem).score_search(None, Winner(0.0, x=list(x)))


@pytest.mark.parametrize("kind", FORMULAS)
@given(x=st.lists(st.floats(-5, 5), min_size=2, max_size=20))
def test_classic_functions_follow_their_formulas(kind, x):
    expected = FORMULAS[kind](np.array(x))
    assert value({"kind": kind, "dimension": len(x)}, x) == pytest.approx(expected, 1e-14, 1e-11)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        (SPHERE | {"lower": [0, 0, 7, 0]}, "coordinate 2 .*reversed"),
        (SPHERE | {"upper": [1, float("inf"), 1, 1]}, "coordinate 1 .*finite"),
        (SPHERE | {"lower": float("nan")}, "coordinate 0 .*finite"),
        (SPHERE | {"lower": 5}, "lower must be below upper"),
        (SPHERE | {"lower": [0, 0]}, "'lower' has 2 numbers for 4 coordinates"),
        (SPHERE | {"start": [0, 0, 0, 9]}, "coordinate 3 .*outside the bounds"),
        (SPHERE | {"integers": [4]}, "coordinates are 0 to 3"),
        (SPHERE | {"integers": [1], "lower": 0.2, "upper": 0.8}, "no integer"),
        (SPHERE | {"integers": [1], "start": 0.5}, "not an integer"),
        ({"kind": "rosenbrock", "dimension": 1}, "at least 2"),
        ({"kind": "bbob", "function": 25, "dimension": 2}, "from 1 to 24"),
        ({"kind": "bbob", "instance": "5-1", "dimension": 2}, "'instance' is '5-1'"),
        ({"kind": "bbob", "instance": "1-9999", "dimension": 2}, "the limit is 100,000"),
        ({"kind": "gtop", "mission": "casini1"}, "did you mean 'cassini1'"),
        ({"kind": "gtop", "mission": "sagas", "planets": [3, 2, 3, 3, 6]}, "its own route"),
        ({"kind": "cartpole", "train_scenarios": 6}, "multiple of 4"),
        ({"kind": "function", "objective": "m.py:f", "lower": 0, "upper": 1}, "'dimension'"),
    ],
)
def test_bad_settings_are_named(fields, message):
    with pytest.raises(Refusal, match=message):
        problem_of(fields)


def test_the_optimum_is_unknown_in_a_box_without_it(tmp_path):
    assert run(tmp_path, problem=SPHERE).outcome.optimum == 0
    assert run(tmp_path, problem=SPHERE | {"lower": 1}).outcome.optimum is None


def test_a_bbob_suite_expands_to_the_problems_that_one_could_name():
    suite = problem_of({"kind": "bbob", "instance": "1-2, 7", "dimension": [5]}).expand()
    single = problem_of({"kind": "bbob", "function": 8, "instance": 7, "dimension": 5})
    assert len(suite) == 24 * 3
    assert suite["_f8_i7_d5"] == single
    assert single.expand() == {"": single}


@given(st.text("0123456789-, al", max_size=8))
def test_a_bbob_selection_is_refused_or_in_range(text):
    try:
        suite = problem_of({"kind": "bbob", "function": text, "dimension": 2}).expand()
    except Refusal:
        return
    assert suite
    assert all(1 <= member.function <= 24 for member in suite.values())


def test_gtop_gives_the_published_best_values():
    cassini1 = [-789.8117, 158.302027105278, 449.385873819743, 54.7489684339665]
    cassini1 += [1024.36205846918, 4552.30796805542]
    assert value({"kind": "gtop", "mission": "cassini1"}, cassini1) == pytest.approx(4.9307, 1e-3)


@pytest.mark.parametrize(
    "mission", problem_of({"kind": "gtop", "mission": "all"}).expand().values()
)
def test_every_gtop_mission_can_be_searched(tmp_path, mission):
    ran = run(tmp_path, "de", {"kind": "gtop", "mission": mission.mission}, 1000)
    assert ran.curve[0][1] > ran.outcome.best.y >= ran.outcome.details.get("best_known", -np.inf)


def test_cartpole_splits_never_share_scenarios():
    seeds = [
        problem_of({"kind": "cartpole", f"{split}_seed": seed}).scenario_seed(split)
        for split in ("train", "validation", "final")
        for seed in range(10)
    ]
    assert len(set(seeds)) == len(seeds)


def test_cartpole_search_does_not_depend_on_its_final_data():
    usual, more = (
        problem_of({"kind": "cartpole"}),
        problem_of({"kind": "cartpole", "final_scenarios": 8}),
    )
    fresh = problem_of({"kind": "cartpole", "final_seed": 1})
    assert deciding_fields(usual) == deciding_fields(more) == deciding_fields(fresh)
    assert usual.final_data(None) == more.final_data(None) != fresh.final_data(None)


def test_a_trained_cartpole_balances_in_unseen_scenarios(tmp_path):
    ran = run(tmp_path, "pgpe", {"kind": "cartpole", "train_scenarios": 16}, 12_000)
    outcome = ran.outcome
    final = ran.request.problem.score_final(tmp_path, outcome.winner)
    assert final.metrics["success_rate"] > 0.5
    assert final.value == pytest.approx(
        final.metrics["mean_loss"] + 0.35 * final.metrics["cvar_loss"]
    )
    work = [outcome.details[key] for key in ("tuning_rollouts", "selection_rollouts", "rollouts")]
    assert work == [12_000 * 16, 8 * 128, 12_000 * 16 + 8 * 128]


def test_settings_load_without_the_numerical_libraries():
    program = """
import sys
from evostudy.pipeline.optimizers import OPTIMIZERS
from evostudy.pipeline.problems.numeric import NUMERIC_PROBLEMS
problem = NUMERIC_PROBLEMS["bbob"](dimension=3, function=1)
assert OPTIMIZERS["auto"]().misfit(problem) is None
print(*{"numba", "numpy", "scipy", "ioh", "pyarrow", "fcmaes_rust"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == ""
