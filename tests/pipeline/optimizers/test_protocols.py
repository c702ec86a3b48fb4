"""Fixed designs, redrawn data, checkpoints and kept candidates."""

import ast
import csv
from itertools import groupby

import pytest

from evostudy.pipeline.settings import Refusal
from evostudy.pipeline.user_code import fresh_user_code
from tests.pipeline.optimizers.running import function, method_of, problem_of, run

SHIFTING = """
    def loss(x, draw):
        with open(__file__ + ".calls", "a") as log:
            print((x.tolist(), draw), file=log)
        return float(((x - np.random.default_rng(draw).normal(size=3)) ** 2).sum())
    def limits(x):
        return [x[2] - 4]
    def held_out(x):
        return float(x @ x)
"""
BALL = "def loss(x):\n    return x[0] ** 2 + x[1] ** 2 + x[2] ** 2\ndef design():\n    return np.array([1, 2, 0])"


def redrawn(root, **fields):
    references = {"constraints": "model.py:limits", "validation": "model.py:held_out"}
    return function(root, SHIFTING, redraw_every=8, start=1, **references, **fields)


def calls(root):
    log = root / "model.py.calls"
    lines = log.read_text().splitlines()
    log.unlink()
    return [ast.literal_eval(line) for line in lines]


@pytest.mark.parametrize(("x", "value"), [(2, 12), ([0, 0, 3], 9), ("model.py:design", 5)])
def test_a_fixed_arm_evaluates_its_design_and_no_start(tmp_path, x, value):
    problem = function(tmp_path, BALL, starts=[[0, 0, 0], [1, 0, 0]], compile=False)
    outcome = run(tmp_path, {"method": "fixed", "x": x}, problem).outcome
    assert (outcome.status, outcome.actual_evaluations) == ("completed", 1)
    assert outcome.winner.train == value


def test_a_fixed_design_must_fit_the_box(tmp_path):
    problem = problem_of(function(tmp_path, BALL))
    assert "outside" in method_of({"method": "fixed", "x": 6}).misfit(problem)
    assert "2 numbers" in method_of({"method": "fixed", "x": [1, 1]}).misfit(problem)
    with pytest.raises(ValueError, match="outside"):
        run(
            tmp_path, {"method": "fixed", "x": "model.py:design"}, function(tmp_path, BALL, upper=1)
        )


def test_a_generation_shares_a_draw_and_arms_share_their_draws(tmp_path):
    def draws(method, population, seed):
        run(tmp_path, {"method": method, "population": population}, redrawn(tmp_path), 49, seed)
        return [(draw, len([*same])) for draw, same in groupby(d for _, d in calls(tmp_path))]

    first, other_arm, other_seed = (
        draws("pgpe", 12, 1),
        draws("crfmnes", 12, 1),
        draws("pgpe", 4, 2),
    )
    assert [count for _, count in first] == [13, 12, 12, 12]
    assert [count for _, count in other_seed] == [9, 8, 8, 8, 8, 8]
    assert first == other_arm
    assert not dict(first).keys() & dict(other_seed).keys()


@pytest.mark.parametrize("retries", [1, 3])
def test_a_winner_replays_on_the_draw_that_scored_it(tmp_path, retries):
    cell = run(tmp_path, {"method": "cmaes", "retries": retries}, redrawn(tmp_path), 200)
    winner = cell.outcome.winner
    assert (winner.x, winner.draw) in calls(tmp_path)
    with fresh_user_code(tmp_path):
        assert cell.request.problem.score_search(tmp_path, winner) == winner.train


def test_redrawing_is_refused_where_it_cannot_work(tmp_path):
    two = problem_of(function(tmp_path, BALL, redraw_every=8, objectives=["a", "b"]))
    assert "redraw_every" in method_of("mode").misfit(two)
    with pytest.raises(Refusal, match="must take 'draw'"):
        two.check(tmp_path)


@pytest.mark.parametrize("compiled", [True, False])
def test_checkpoints_hold_the_best_point_so_far_and_change_nothing(tmp_path, compiled):
    arm = {"method": "de", "retries": 2}
    plain = run(tmp_path, arm, function(tmp_path, BALL, compile=compiled), 330)
    cell = run(tmp_path, arm, function(tmp_path, BALL, compile=compiled, checkpoint_every=50), 330)
    assert cell.curve == plain.curve
    with (cell.request.folder / cell.outcome.artifacts["checkpoints"]).open() as file:
        rows = [list(map(float, row)) for row in list(csv.reader(file))[1:]]
    ends = [50, 100, 150, 165, 215, 265, 315, 330]
    expected = {min(best for at, best in cell.curve if at <= end): end for end in reversed(ends)}
    assert {quality: evaluations for evaluations, quality, *_ in rows} == expected
    assert all(sum(v * v for v in x) == pytest.approx(quality) for _, quality, *x in rows)


def test_a_spread_keeps_the_first_population_near_the_start(tmp_path):
    run(tmp_path, "de", redrawn(tmp_path, start_spread=0.01), 31)
    assert all(abs(value - 1) <= 0.1 for x, _ in calls(tmp_path) for value in x)


@pytest.mark.parametrize(
    "arm", [{"method": "de", "retries": 2}, {"method": "mode", "population": 8}]
)
def test_every_candidate_is_kept_with_its_values(tmp_path, arm):
    source = "def loss(x):\n    return x[0], x[1] if x[1] < 4 else math.nan, 2\ndef held_out(x):\n    return x[0], -x[1], 3"
    outputs = {"objectives": ["a", "b"], "weights": [1, 1], "work": ["fits"]}
    problem = function(
        tmp_path, source, validation="model.py:held_out", keep_candidates=True, **outputs
    )
    cell = run(tmp_path, arm, problem, 70)
    with (cell.request.folder / cell.outcome.artifacts["candidates"]).open() as file:
        rows = list(csv.DictReader(file))
    validated = cell.outcome.details["validation_evaluations"]
    assert [row["stage"] for row in rows] == ["search"] * 70 + ["selection"] * validated
    assert sum(int(row["fits"]) for row in rows) == cell.outcome.details["fits"] > 140
    assert all(row["objective_a"] == row["decision_0"] for row in rows)
    assert all((row["objective_b"] == "") == (float(row["decision_1"]) >= 4) for row in rows[:70])
    with pytest.raises(ValueError, match="at most 1,666,666 evaluations"):
        run(tmp_path, arm, problem, 2_000_000)
