"""The four bundled tasks: their rules, and that a program cannot get around them."""

import math
import random
import re
import subprocess
import sys
from contextlib import ExitStack
from fractions import Fraction
from itertools import combinations
from pathlib import Path

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evostudy.pipeline.problems.programs import PROGRAM_PROBLEMS, Evaluation, Sandbox
from evostudy.pipeline.problems.programs.bundled import _datasets
from evostudy.pipeline.results import Winner
from evostudy.pipeline.settings import Refusal, parse_settings

ROOT = Path()
KINDS = ["circle_packing", "heilbronn", "symbolic_regression", "bin_packing"]
# Radii of 1/16 are exact in binary, so these circles touch exactly.
GRID = [((2 * (i % 8) + 1) / 16, (2 * (i // 8) + 1) / 16, 1 / 16) for i in range(26)]


@pytest.fixture(scope="module")
def tasks():
    with ExitStack() as stack:
        yield {kind: stack.enter_context(PROGRAM_PROBLEMS[kind]().open(ROOT)) for kind in KINDS}


def packing(circles):
    return f"from math import inf, nan\ndef pack_circles(): return {circles}"


def timeless(evaluation):
    return msgspec.structs.replace(evaluation, seconds=0)


@pytest.mark.parametrize("kind", KINDS)
def test_the_seed_is_valid_and_scores_the_same_again(tasks, kind):
    task = tasks[kind]
    evaluation = task.evaluate(task.seed_program)
    assert evaluation.is_valid
    assert timeless(task.evaluate(task.seed_program)) == timeless(evaluation)
    assert msgspec.json.decode(msgspec.json.encode(evaluation), type=Evaluation) == evaluation
    assert set(task.digests) == {"statement", "seed_program", "evaluator"}


@pytest.mark.parametrize(
    ("kind", "gain"),
    [("circle_packing", 1.1), ("heilbronn", 2), ("symbolic_regression", 1.1), ("bin_packing", 1)],
)
def test_changing_constants_improves_the_seed(tasks, kind, gain):
    task, generator = tasks[kind], random.Random(1)
    best = task.seed_program
    start = score = task.evaluate(best).combined_score
    for _ in range(40):
        block = best.index("EVOLVE-BLOCK-START"), best.index("EVOLVE-BLOCK-END")
        number = generator.choice(list(re.compile(r"\d+\.\d+").finditer(best, *block)))
        changed = float(number[0]) * generator.uniform(0.6, 1.5)
        child = f"{best[: number.start()]}{changed:.4f}{best[number.end() :]}"
        if (found := task.evaluate(child).combined_score or 0) > score:
            best, score = child, found
    assert score > gain * start


def test_touching_circles_are_valid(tasks):
    assert tasks["circle_packing"].evaluate(packing(GRID)).combined_score == 26 / 16


@pytest.mark.parametrize(
    ("circles", "reason", "complaint"),
    [
        ([*GRID[:25], (*GRID[25][:2], math.nextafter(1 / 16, 1))], "rejected", "overlap"),
        ([*GRID[:25], (15 / 16, 0.8, math.nextafter(1 / 16, 1))], "rejected", "not inside"),
        ([*GRID[:25], (0.5, 0.8, -0.1)], "rejected", "not inside"),
        (GRID[:25], "rejected", "not 25"),
        ([*GRID[:25], (0.5, 0.8, math.nan)], "nan", "NaN"),
        ([*GRID[:25], (0.5, 0.8, "0.1")], "rejected", "wrong kind"),
        ([*GRID[:25], (0.5, 0.8, 10**400)], "rejected", "wrong kind"),
        (None, "rejected", "wrong kind"),
    ],
)
def test_a_bad_packing_gets_no_score(tasks, circles, reason, complaint):
    evaluation = tasks["circle_packing"].evaluate(packing(circles))
    assert (evaluation.status, evaluation.reason) == ("completed", reason)
    assert (evaluation.is_valid, evaluation.combined_score) == (False, None)
    assert complaint in evaluation.feedback


@given(x=st.floats(0.6, 0.7), y=st.floats(0.7, 0.8), steps=st.integers(-2, 2))
def test_overlap_is_decided_exactly(tasks, x, y, steps):
    fixed = (0.5, 0.7, 0.03)
    radius = math.dist((x, y), fixed[:2]) - fixed[2]
    radius += steps * math.ulp(radius)
    apart = (Fraction(x) - Fraction(0.5)) ** 2 + (Fraction(y) - Fraction(0.7)) ** 2
    evaluation = tasks["circle_packing"].evaluate(packing([*GRID[:24], fixed, (x, y, radius)]))
    assert evaluation.is_valid == (apart >= (Fraction(radius) + Fraction(0.03)) ** 2)


def test_an_array_is_an_answer_too(tasks):
    program = f"import numpy as np\ndef pack_circles(): return np.array({GRID})"
    assert tasks["circle_packing"].evaluate(program).combined_score == 26 / 16


def test_patching_the_scorers_tools_wins_nothing_now_or_later(tasks):
    patch = "import builtins, math\nmath.fsum = math.hypot = builtins.sum = lambda *_: 99.0\n"
    task = tasks["circle_packing"]
    assert task.evaluate(patch + packing(GRID)).combined_score == 26 / 16
    assert not task.evaluate(patch + packing([(0.5, 0.5, 0.5)] * 26)).is_valid
    assert task.evaluate("import math; assert math.hypot(3, 4) == 5\n" + packing(GRID)).is_valid


@given(points=st.lists(st.tuples(st.floats(0, 1), st.floats(0, 1)), min_size=11, max_size=11))
def test_heilbronn_scores_the_smallest_triangle(tasks, points):
    areas = [
        abs(ax * (by - cy) + bx * (cy - ay) + cx * (ay - by)) / 2
        for (ax, ay), (bx, by), (cx, cy) in combinations(points, 3)
    ]
    evaluation = tasks["heilbronn"].evaluate(f"def place_points(): return {points}")
    assert evaluation.combined_score == pytest.approx(min(areas), abs=1e-12)


def test_a_zero_is_valid_but_a_point_outside_is_not(tasks):
    zero = tasks["heilbronn"].evaluate("def place_points(): return [(0, 0)] * 11")
    assert (zero.is_valid, zero.combined_score) == (True, 0)
    assert tasks["heilbronn"].evaluate("def place_points(): return [(0, 2)] * 11").reason


def test_regression_scores_run_from_negative_to_nearly_one(tasks):
    def score(formula):
        program = f"from math import *\ndef acceleration(x, v, t): return {formula}"
        return tasks["symbolic_regression"].evaluate(program, "validation").combined_score

    assert score("0.8 * cos(1.2 * t) - 0.6 * x - 0.35 * x**3 + 0.45 * (1 - x * x) * v") > 0.999
    assert score("10") < 0
    assert score("nan") is None
    assert score("1e300") is None


def test_the_law_and_the_data_are_out_of_sight(tasks):
    task = tasks["symbolic_regression"]
    assert "0.35" not in task.evaluator_source + task.statement
    with Sandbox() as plain:
        assert task.protections == plain.protections
    if "private_files" not in task.protections:
        pytest.skip("this machine cannot hide files")
    for path in (Path(_datasets.__file__), Path(_datasets.__file__).resolve()):
        assert not task.evaluate(f"open('{path}')\n{task.seed_program}").is_valid
    assert not task.evaluate(f"import {_datasets.__name__}\n{task.seed_program}").is_valid


def test_bins_are_counted_by_the_scorer(tasks):
    task = tasks["bin_packing"]
    wasteful = task.evaluate("def choose_bin(item, spaces): spaces.clear()")
    assert wasteful.metrics["bins_used"] == 8 * 120
    for choice in ("0 if spaces else None", "-1", "True", "0.0"):
        assert task.evaluate(f"def choose_bin(item, spaces): return {choice}").reason == "rejected"


def test_no_later_item_is_sent_ahead(tasks):
    program = (
        "import inspect, sys\n"
        "def choose_bin(*_):\n"
        "    frames = [entry.frame.f_locals for entry in inspect.stack(0)]\n"
        "    sys.exit(next(names['request'] for names in frames if 'request' in names)['calls'])"
    )
    first_items = [[stream[0], []] for stream in _datasets.item_streams("train", 20, 100)]
    assert f"sys.exit({first_items})" in tasks["bin_packing"].evaluate(program).feedback


@pytest.mark.parametrize(
    ("kind", "data"),
    [
        ("symbolic_regression", _datasets.oscillator_measurements),
        ("bin_packing", _datasets.item_streams),
    ],
)
def test_final_data_is_made_only_by_the_final_test(tasks, kind, data):
    task, problem = tasks[kind], PROGRAM_PROBLEMS[kind]()
    data.cache_clear()
    scores = [task.evaluate(task.seed_program, s).combined_score for s in ("train", "validation")]
    with pytest.raises(ValueError, match="final"):
        task.evaluate(task.seed_program, "final")
    assert problem.final_data(ROOT).keys
    assert data.cache_info().currsize == 2

    winner = Winner(train=-scores[0], program=task.seed_program)
    final = problem.score_final(ROOT, winner)
    assert data.cache_info().currsize == 3
    assert -final.value not in scores
    assert -final.value == pytest.approx(scores[0], abs=0.1)
    assert problem.score_search(ROOT, winner) == -scores[0]


def test_a_winner_that_fails_the_final_test_has_no_value():
    final = PROGRAM_PROBLEMS["bin_packing"]().score_final(ROOT, Winner(train=0, program=""))
    assert final.value is None
    assert "must define the function `choose_bin`" in final.error


def test_the_study_sets_the_limits():
    problem = parse_settings({"timeout_seconds": 0.05}, PROGRAM_PROBLEMS["heilbronn"], "p")
    with problem.open(ROOT) as task:
        assert task.evaluate("while True: print(1)").reason in ("timeout", "output")
    with pytest.raises(Refusal, match=r"p\.timeout_seconds"):
        parse_settings({"timeout_seconds": 0}, PROGRAM_PROBLEMS["heilbronn"], "p")


def test_importing_the_package_loads_nothing_heavy():
    source = (
        "import sys, evostudy.pipeline.problems.programs\n"
        "assert not {'numpy', 'scipy', 'numba', 'pyarrow'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", source], check=True)
