"""Each optimizer solves what its kind is known to solve."""

import ast

import pytest

from tests.pipeline.optimizers.running import function, run

ROSENBROCK = {"kind": "rosenbrock", "dimension": 5}
ROTATED_ELLIPSOID = {"kind": "bbob", "function": 10, "dimension": 10}
SLOPE_TO_A_CORNER = {"kind": "bbob", "function": 5, "dimension": 10}
RASTRIGIN = {"kind": "rastrigin", "dimension": 10}


@pytest.mark.parametrize(
    ("arm", "problem", "evaluations"),
    [
        ("de", ROSENBROCK, 30_000),
        ("de", SLOPE_TO_A_CORNER, 30_000),
        ("jso", RASTRIGIN, 100_000),
        ("jso", ROTATED_ELLIPSOID, 60_000),
        ("cmaes", ROTATED_ELLIPSOID, 5500),
        ("cmaes", SLOPE_TO_A_CORNER, 3000),
        ({"method": "cmaes", "population": 500}, ROSENBROCK, 60_000),
        ("biteopt", ROSENBROCK, 20_000),
        ("crfmnes", ROSENBROCK, 20_000),
        ("auto", RASTRIGIN, 100_000),
        ("auto", ROTATED_ELLIPSOID, 5500),
        ("coordinated_retry", ROSENBROCK, 30_000),
    ],
)
def test_reaches_the_optimum(tmp_path, arm, problem, evaluations):
    outcome = run(tmp_path, arm, problem, evaluations).outcome
    assert 0 <= outcome.best.y - outcome.optimum < 1e-8


@pytest.mark.parametrize("arm", ["de", "jso", "cmaes", "auto"])
def test_mixed_integers_and_an_active_constraint(tmp_path, arm):
    source = """
        def loss(x): return np.sum((x - 2.4) ** 2)
        def limits(x): return x[3] - 1
    """
    problem = function(
        tmp_path, source, dimension=4, integers=[0, 1], constraints="model.py:limits"
    )
    best = run(tmp_path, arm, problem, 10_000).outcome.best
    assert best.x == pytest.approx([2, 2, 2.4, 1], abs=1e-4)
    assert best.x[3] <= 1


@pytest.mark.parametrize("arm", ["de", "jso", "cmaes", "biteopt", "crfmnes", "auto"])
def test_violations_lead_to_a_tiny_feasible_region(tmp_path, arm):
    source = "def loss(x): return -x[0]\ndef limits(x): return np.abs(x - 1) - 1e-3"
    problem = function(tmp_path, source, constraints="model.py:limits")
    assert run(tmp_path, arm, problem, 6000).outcome.feasible_results == 1


def test_a_latin_hypercube_fills_every_slice(tmp_path):
    source = """
        def loss(x):
            with open(__file__ + ".calls", "a") as log:
                return log.write(f"{x.tolist()},")
    """
    run(tmp_path, "lhs", function(tmp_path, source, lower=0, upper=150), 150)
    points = ast.literal_eval((tmp_path / "model.py.calls").read_text())
    slices = [[int(value) for value in column] for column in zip(*points, strict=True)]
    assert [sorted(column) for column in slices] == [list(range(150))] * 3
    assert slices[0] != slices[1]
