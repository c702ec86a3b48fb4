"""Compiling a user's function never changes what it means."""

import math
import traceback

import numpy as np
import pytest

from tests.pipeline.optimizers.running import function, run, write

SQUARES = """
    def loss(x):
        total = 0.0
        for i in range(len(x)):
            total += (x[i] - 1) * (x[i] - 1)
        return total
"""


def both_ways(root, source, **fields):
    """The default run, after checking that it found just what plain Python finds."""
    default = run(root, problem=function(root, source, **fields))
    plain = run(root, problem=function(root, source, compile=False, **fields))
    assert plain.execution == {"mode": "interpreted", "reason": "the study sets compile: false"}
    assert default.outcome.best == plain.outcome.best
    assert default.curve == plain.curve
    return default


COMPILED = {
    "loops": SQUARES,
    "arrays, defaults and closures": """
        CENTRE = np.array([1.0, 2.0, 3.0])
        def make(scale):
            def loss(x, offset=2):
                return scale * np.sum(np.abs(x - CENTRE)) + offset
            return loss
        loss = make(3)
    """,
    "writing into x": """
        def loss(x):
            x -= 1
            x[0] *= 2
            return x[0] * x[0] + x[1] * x[1]
    """,
    "NaN in half the box": """
        def loss(x):
            return math.nan if x[0] > 0 else abs(x[0] + 1) + abs(x[1])
    """,
    "integer overflow": """
        def loss(x):
            big = 1
            for _ in range(70 if x[0] < 0.5 else 1):
                big *= 2
            return abs(x[0]) + (1.0 if big == 0 else 0.0)
    """,
    "negative integer power": """
        def loss(x):
            return abs(x[0] - 2 ** -(len(x) - 2))
    """,
    "division by a NumPy zero": """
        np.seterr(divide="ignore")
        def loss(x):
            return min(1.0 / np.floor(abs(x[0])), 7.0) + abs(x[1])
    """,
}


@pytest.mark.parametrize("source", COMPILED.values(), ids=COMPILED)
def test_compiled_gives_the_numbers_of_python(tmp_path, source):
    with np.errstate():
        assert both_ways(tmp_path, source).execution["mode"] == "compiled"


INTERPRETED = {
    "assigns the global 'calls'": """
        calls = 0
        def loss(x):
            global calls
            calls += 1
            return x[0] + calls
    """,
    "a mutable dict": "SETTINGS = {'a': 1}\ndef loss(x): return x[0] * SETTINGS['a']",
    "random numbers through 'np'": "def loss(x): return x[0] + np.random.rand()",
    "random numbers through 'gauss'": (
        "from random import gauss\ndef loss(x): return x[0] + gauss(0, 1)"
    ),
    "random numbers through 'rng'": (
        "rng = np.random.default_rng(1)\ndef loss(x): return x[0] + rng.normal()"
    ),
    "Numba cannot compile": "N = np.zeros(1)\ndef loss(x):\n N[0] += 1\n return x[0] + N[0]",
    "writes to a global array": (
        "G = np.array([3.0, 1.0])\ndef loss(x):\n first = G[0]\n G.flat[0] = 2\n return first"
    ),
    "float32": "W = np.ones(3, np.float32) / 3\ndef loss(x): return W[0] * 0.1 + x[0]",
    "truth values": "def loss(x): return x[2] + ((x[0] > -9) + (x[1] > -9))",
    "before assigning": "def loss(x):\n if x[0] > -9:\n  y = x[0]\n return y",
    "large arrays without a loop": "T = np.ones(5000)\ndef loss(x): return np.sum(x[0] * T)",
    "'print'": "def loss(x):\n print(end='')\n return x[0]",
}


@pytest.mark.parametrize(("reason", "source"), INTERPRETED.items(), ids=INTERPRETED)
def test_what_cannot_be_compiled_safely_runs_as_python(tmp_path, reason, source):
    execution = both_ways(tmp_path, source).execution
    assert execution["mode"] == "interpreted"
    assert reason in execution["reason"]


RAISING = [
    (IndexError, "return abs(x[0]) + (x[3] if abs(x[0]) < 0.05 else 0.0)"),
    (ValueError, "return abs(x[0]) + (1.0 if math.sqrt(abs(x[0]) - 0.05) > 9 else 0.0)"),
    (ZeroDivisionError, "return abs(x[0]) + 0 * (1 // int(abs(x[0]) * 20))"),
    (OverflowError, "return abs(x[0]) + 1 / math.exp(40 / abs(x[0]))"),
    (KeyError, "if abs(x[0]) < 0.05: raise KeyError('no')\n return abs(x[0])"),
    (SystemExit, "raise SystemExit(0)"),
]


@pytest.mark.parametrize(("error", "body"), RAISING, ids=[error.__name__ for error, _ in RAISING])
@pytest.mark.parametrize("arm", ["de", "biteopt"])
def test_an_error_anywhere_fails_the_run_with_its_traceback(tmp_path, arm, error, body):
    with pytest.raises(error) as caught:
        run(tmp_path, arm, function(tmp_path, f"def loss(x):\n {body}"), 2000)
    assert "model.py" in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("result", ["None", "'1.5'", "x", "1j", "np.complex128(1)", "[]"])
def test_a_result_that_is_no_number_is_an_error(tmp_path, result):
    with pytest.raises(TypeError, match=r"model\.py:loss should return one real number"):
        run(tmp_path, problem=function(tmp_path, f"def loss(x): return {result}"))


def test_a_reused_result_array_is_read_at_once(tmp_path):
    source = "OUT = np.zeros(1)\ndef loss(x):\n OUT[0] = x[0]\n return OUT"
    best = run(tmp_path, problem=function(tmp_path, source)).outcome.best
    assert best.y == best.x[0]


@pytest.mark.parametrize("value", ["math.nan", "math.inf", "-math.inf", "1e99"])
def test_invalid_values_are_never_the_best(tmp_path, value):
    cell = run(tmp_path, problem=function(tmp_path, f"def loss(x): return {value}", compile=False))
    outcome = cell.outcome
    assert (outcome.status, outcome.best, outcome.winner) == ("completed", None, None)
    assert outcome.details["invalid_evaluations"] == outcome.actual_evaluations == 300
    assert cell.curve == [(300, None)]


def test_a_difference_that_the_probes_miss_is_found_at_the_best_point(tmp_path):
    # Python's sum of an array of truth values counts them; Numba's product of integers wraps.
    source = """
        def loss(x):
            if abs(x[0]) > 0.1:
                return abs(x[0])
            return abs(x[0]) - (1.0 if sum([2**52 for _ in range(4096)]) == 0 else 0.0)
    """
    execution = both_ways(tmp_path, source).execution
    assert "where Python gives" in execution["reason"]


@pytest.mark.parametrize("decorator", ["", "@numba.njit(cache=True)", "@numba.njit('f8(f8)')"])
def test_edits_to_a_helper_in_another_file_take_effect(tmp_path, decorator):
    source = f"""
        import numba, shapes
        {decorator}
        def shifted(value):
            return shapes.bowl(value)
        def loss(x):
            return shifted(x[0])
    """
    inner = "@numba.njit" if decorator else ""
    for floor in (1.0, 2.0):
        helper = f"import numba\nFLOOR = {floor}\n{inner}\ndef bowl(v): return abs(v) + FLOOR"
        write(tmp_path, "shapes.py", helper)
        cell = both_ways(tmp_path, source)
        assert cell.execution["mode"] == "compiled"
        assert cell.outcome.best.y == abs(cell.outcome.best.x[0]) + floor


def test_the_users_own_njit_gets_bounds_checks(tmp_path):
    source = "import numba\n@numba.njit\ndef loss(x): return x[len(x)]"
    with pytest.raises(IndexError):
        run(tmp_path, problem=function(tmp_path, source))


def test_the_users_own_njit_draws_from_the_runs_seed(tmp_path):
    problem = function(tmp_path, "import numba\n@numba.njit\ndef loss(x): return np.random.rand()")
    first, other, again = (run(tmp_path, problem=problem, seed=seed).curve for seed in (1, 2, 1))
    assert first == again != other


def test_frozen_data_is_part_of_the_compiled_codes_key(tmp_path):
    problem = function(tmp_path, f"D = np.load('{tmp_path}/d.npy')\ndef loss(x): return D[0]")
    for value in (1.0, 2.0):
        np.save(tmp_path / "d.npy", [value])
        cell = run(tmp_path, problem=problem)
        assert (cell.execution["mode"], cell.outcome.best.y) == ("compiled", value)


@pytest.mark.parametrize(
    "limits", ["[1 - x[0], x[1] - 4]", "(1 - x[0], -1)", "np.array([1 - x[0]])", "1 - x[0]"]
)
def test_constraints_compile_in_any_shape(tmp_path, limits):
    source = f"def loss(x): return x[0] * x[0]\ndef limits(x): return {limits}"
    cell = both_ways(tmp_path, source, constraints="model.py:limits")
    assert cell.execution["mode"] == "compiled"
    assert 1 <= cell.outcome.best.x[0] < 1.1


def test_a_nan_constraint_makes_a_point_invalid(tmp_path):
    source = """
        def loss(x): return x[0]
        def limits(x): return [-1.0, math.nan if x[0] < 0 else -1.0]
    """
    cell = both_ways(tmp_path, source, constraints="model.py:limits", constraint_count=2)
    assert math.isclose(cell.outcome.best.y, 0, abs_tol=0.1)
    assert cell.outcome.best.y >= 0
