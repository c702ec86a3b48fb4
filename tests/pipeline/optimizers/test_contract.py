"""What holds for every single-objective optimizer, and for the check that users run on theirs."""

import ast

import numpy as np
import pytest

from evostudy.pipeline.optimizers import OPTIMIZERS, BrokenContract, Optimizer, check_optimizer
from evostudy.pipeline.settings import Refusal
from tests.pipeline.optimizers.running import function, method_of, run

ARMS = [
    *(
        {"method": name}
        for name, kind in OPTIMIZERS.items()
        if issubclass(kind, Optimizer) and name != "fixed"  # It does not search.
    ),
    {"method": "biteopt", "batch": 8},
    {"method": "de", "strategy": "rand1bin", "mutation": 0.6, "population": 4},
    {"method": "scipy", "algorithm": "dual_annealing"},
    {"method": "scipy", "algorithm": "Nelder-Mead"},
    {"method": "pymoo", "algorithm": "PSO"},
]
QUICKER = {"optuna": {"algorithm": "NSGAIISampler"}, "nevergrad": {"algorithm": "OnePlusOne"}}

LOGGING = """
    def loss(x):
        value = float((x[0] - 1.5) ** 2 + (x[1] - 2.2) ** 2 + x[2] ** 2)
        with open(__file__ + ".calls", "a") as log:
            print((x.tolist(), value), file=log)
        return value
    def limits(x):
        return [x[0] - 1]
"""


@pytest.fixture(params=ARMS, ids=lambda arm: "-".join(map(str, arm.values())))
def arm(request, tmp_path):
    try:
        method_of(request.param).check_ready(tmp_path)
    except Refusal as missing:
        pytest.skip(str(missing))
    return request.param


def test_keeps_the_contract(arm):
    check_optimizer(method_of(arm | QUICKER.get(arm["method"], {})))


def test_is_counted_logged_and_capped(tmp_path, arm):
    problem = function(
        tmp_path, LOGGING, constraints="model.py:limits", integers=[1], start=[3, -2, 1]
    )
    cell = run(tmp_path, arm, problem, evaluations=77)

    lines = (tmp_path / "model.py.calls").read_text().splitlines()
    calls = [ast.literal_eval(line) for line in lines]
    assert len(calls) == cell.outcome.actual_evaluations == 77
    assert calls[0][0] == [3, -2, 1]
    assert all(max(map(abs, x)) <= 5 and x[1] == round(x[1]) for x, _ in calls)
    steps = []
    for count, (x, value) in enumerate(calls, 1):
        if x[0] <= 1 and (not steps or value < steps[-1][1]):
            steps.append((count, value))
            best = x
    assert cell.curve == list(dict.fromkeys([*steps, (77, steps[-1][1])]))
    assert (cell.outcome.best.x, cell.outcome.best.y) == (best, steps[-1][1])


def test_an_error_in_the_objective_passes_through_it(tmp_path, arm):
    source = "n = []\ndef loss(x):\n n.append(1)\n return 1 / (20 - len(n))"
    with pytest.raises(ZeroDivisionError):
        run(tmp_path, arm, function(tmp_path, source))


def sampler(rng_for=np.random.default_rng, stretch=1.0, accept=lambda cost: None):
    def minimize(f, bounds, budget, seed):
        rng = rng_for(seed)
        for _ in range(budget):
            accept(f(stretch * rng.uniform(bounds[:, 0], bounds[:, 1])))

    return minimize


def fussy(cost):
    assert cost < 1e99


@pytest.mark.parametrize(
    ("minimize", "complaint"),
    [
        (sampler(rng_for=lambda seed: np.random.default_rng()), "same seed gave other"),
        (sampler(rng_for=lambda seed: np.random.default_rng(0)), "another seed gave the same"),
        (sampler(stretch=1.1), "outside the bounds"),
        (sampler(accept=fussy), "with invalid values it raised"),
        (lambda f, bounds, budget, seed: None, "evaluated 0 points"),
        (lambda f, bounds, budget, seed: f(bounds[:, 1] - 1 / seed), "nowhere near"),
    ],
)
def test_the_check_names_what_is_wrong(minimize, complaint):
    check_optimizer(sampler())
    with pytest.raises(BrokenContract, match=complaint):
        check_optimizer(minimize)


def test_nevergrad_repeats_itself_where_it_starts_pycma(tmp_path):
    pytest.importorskip("nevergrad")
    arm = {"method": "nevergrad", "algorithm": "CmaFmin2"}
    assert run(tmp_path, arm, evaluations=40).curve == run(tmp_path, arm, evaluations=40).curve
