"""Problems with several objectives: what they declare, and the ZDT and DTLZ families."""

import numpy as np
import pytest

from evostudy.pipeline.results import Winner
from evostudy.pipeline.settings import Refusal
from evostudy.pipeline.user_code import fresh_user_code
from tests.pipeline.optimizers.running import function, method_of, problem_of

PAIR = {"kind": "function", "objective": "model.py:loss", "lower": [0, 0], "upper": [1, 1]}
PAIR |= {"objectives": ["cost", "mass"]}
SIZE = {"name": "size", "lower": 0, "upper": 1}
FAMILIES = [
    *({"kind": "zdt", "function": number} for number in (1, 2, 3, 4, 6)),
    *({"kind": "dtlz", "function": number, "objectives": 3} for number in range(1, 8)),
    {"kind": "dtlz", "function": 1, "objectives": 5},
]


@pytest.mark.parametrize("fields", FAMILIES, ids=str)
def test_the_families_agree_with_pymoo(tmp_path, fields):
    problems = pytest.importorskip("pymoo.problems")
    ours = problem_of(fields).load(tmp_path)
    size = {"n_obj": ours.objectives} if fields["kind"] == "dtlz" else {}
    theirs = problems.get_problem(f"{fields['kind']}{fields['function']}", len(ours.lower), **size)
    points = np.random.default_rng(0).uniform(ours.lower, ours.upper, (20, len(ours.lower)))
    np.testing.assert_array_equal([ours.lower, ours.upper], theirs.bounds())
    np.testing.assert_allclose(ours.values(points), theirs.evaluate(points), 1e-10, 1e-12)


@pytest.mark.parametrize(
    ("kind", "number", "residual"),
    [
        ("zdt", 1, lambda a, b: 1 - np.sqrt(a) - b),
        ("zdt", 3, lambda a, b: 1 - np.sqrt(a) - a * np.sin(10 * np.pi * a) - b),
        ("zdt", 6, lambda a, b: np.append(1 - a * a - b, round(a.min(), 3) - 0.281)),
        ("dtlz", 1, lambda a, b, c: a + b + c - 0.5),
        ("dtlz", 4, lambda a, b, c: a * a + b * b + c * c - 1),
        ("dtlz", 6, lambda a, b, c: 2 * a * b + c * c - 1),
        ("dtlz", 7, lambda a, b, c: sum(f * (1 + np.sin(3 * np.pi * f)) for f in (a, b)) + c - 6),
    ],
)
def test_analytic_fronts_lie_on_their_surfaces(tmp_path, kind, number, residual):
    reference = {"point": [9] * (2 if kind == "zdt" else 3), "front": "analytic"}
    problem = problem_of({"kind": kind, "function": number, "reference": reference})
    front = problem.reference_front(tmp_path)
    assert len(front) > 200
    np.testing.assert_allclose(residual(*front.T), 0, atol=1e-12)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"objectives": []}, "1 to 32 objectives"),
        ({"objectives": ["a", {"name": "a"}]}, "'a' is listed twice"),
        ({"objectives": ["a,b", "c"]}, "letters, digits"),
        ({"objectives": [{"name": "a", "units": "m"}]}, "did you mean 'unit'"),
        ({"weights": [1]}, "1 numbers for 2 objectives"),
        ({"weights": [1, -1]}, "return its negative"),
        ({"weights": [1, float("nan")]}, "must be finite"),
        ({"descriptors": [SIZE | {"upper": 0}]}, "lower below upper"),
        ({"reference": {"point": [1, float("inf")]}}, "must be finite"),
        ({"objectives": ["a"], "reference": {"point": [1]}}, "needs 2 to 6 objectives"),
        ({"starts": [[0, 0], [0, 2]]}, "point 1 of 'starts'.*outside the bounds"),
        ({"starts": [[0, 0]], "start": 0}, "not both"),
        ({"decisions": ["only"]}, "1 names for 2 coordinates"),
    ],
)
def test_a_bad_declaration_is_refused(fields, message):
    with pytest.raises(Refusal, match=message):
        problem_of(PAIR | fields)


@pytest.mark.parametrize(
    ("arm", "fields", "need"),
    [
        ("de", {}, "give it 'weights'"),
        ("mode", {"objectives": ["cost"]}, "at least two 'objectives'"),
        ("map_elites", {"weights": [1, 1]}, "needs 'descriptors'"),
        ("map_elites", {"descriptors": [SIZE]}, "give it 'weights'"),
        ({"method": "map_elites", "grid": [3, 3]}, {"descriptors": [SIZE]}, "2 sizes"),
        ({"method": "map_elites", "grid": [10**7]}, {"descriptors": [SIZE]}, "'centers'"),
    ],
)
def test_a_misfit_names_what_the_arm_needs(arm, fields, need):
    assert need in method_of(arm).misfit(problem_of(PAIR | fields))


def with_front(root, content):
    (root / "front.csv").write_bytes(content)
    fields = {"objectives": ["cost", "mass"], "reference": {"point": [9, 9], "front": "front.csv"}}
    return problem_of(function(root, "def loss(x): return x[:2]", **fields))


@pytest.mark.parametrize(
    "content",
    [
        b"cost,mass\n0,1e1\n0.5,2\n",
        b"\xef\xbb\xbfid;objective_mass;cost\r\n1;10;0\r\n\r\n2;2;0,5\r\n",
    ],
)
def test_a_reference_front_is_read_by_its_column_names(tmp_path, content):
    problem = with_front(tmp_path, content)
    assert problem.reference_front(tmp_path).tolist() == [[0, 10], [0.5, 2]]
    assert tmp_path / "front.csv" in problem.sources(tmp_path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"0,1\n1,0\n", "needs one column named 'cost'"),
        (b"cost,mass\n", "no points"),
        (b"cost,mass\n0,\n1,0\n", "every cell of 'mass'"),
        (b"cost,mass\n0,heavy\n", "every cell of 'mass'"),
    ],
)
def test_a_bad_reference_front_is_refused_before_any_run(tmp_path, content, message):
    with pytest.raises(Refusal, match=message):
        with_front(tmp_path, content).check(tmp_path)


def test_the_final_function_may_return_what_the_objective_does(tmp_path):
    fields = {"objectives": ["a", "b"], "weights": [1, 10], "constraint_names": ["c"]}
    source = "def loss(x): return x"
    problem = problem_of(function(tmp_path, source, final="model.py:loss", **fields))
    with fresh_user_code(tmp_path):
        kept, broken = (problem.score_final(tmp_path, Winner(0, x=[1, 2, c])) for c in (0, 3))
    assert (kept.value, kept.error) == (21, None)
    assert broken.value is None
    assert broken.metrics == {"objective_a": 1, "objective_b": 2, "constraint_c": 3}
