"""The user's own optimizers, and optimizers whose library is missing."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest

from evostudy.pipeline.optimizers import check_optimizer
from evostudy.pipeline.settings import Refusal
from tests.pipeline.optimizers.running import cell, method_of, run, write

SEARCHES = """
    class Climber:
        def __init__(self, lower, upper, seed, step=0.5):
            self.rng, self.step = np.random.default_rng(seed), step
            self.best, self.cost = self.rng.uniform(lower, upper), math.inf

        def ask(self):
            return self.best + self.step * self.rng.normal(size=(7, len(self.best)))

        def tell(self, points, costs):
            if costs.min() < self.cost:
                self.best, self.cost = points[costs.argmin()], costs.min()

    class OneByOne:
        def __init__(self, x0): self.x = x0
        def ask(self): return list(self.x)
        def tell(self, cost): self.x = self.x / 2

    def greedy(fun, box, limit, random_state):
        while True:
            try:
                fun(np.random.uniform(box[:, 0], box[:, 1]))
            except Exception:
                pass

    def modest(f, bounds, budget, seed, calls):
        return min(f(bounds[:, 1] * 2) for _ in range(calls))

    def threaded(f, bounds, budget, seed):
        from concurrent.futures import ThreadPoolExecutor
        with ThreadPoolExecutor(4) as pool:
            costs = list(pool.map(f, [[step / budget, 0, 0, 0] for step in range(budget)]))
        np.save(__file__ + ".npy", costs)

    def lost(f, bounds, budget, seed):
        f(bounds[:, 0] * math.nan)

    def short(f, bounds, budget, seed):
        f([0.0])

    class Mute: ...
"""


@pytest.fixture
def root(tmp_path):
    write(tmp_path, "mine.py", SEARCHES)
    return tmp_path


@pytest.mark.parametrize("name", ["Climber", "OneByOne", "greedy"])
def test_is_capped_and_repeats_under_its_seed(root, name):
    first, other, again = (run(root, f"mine.py:{name}", seed=seed) for seed in (1, 2, 1))
    assert first.outcome.actual_evaluations == 300
    assert first.curve == again.curve != other.curve


def test_arm_keys_are_its_parameters_beside_the_shared_ones(root):
    ran = run(root, {"method": "mine.py:modest", "calls": 4, "retries": 2})
    outcome = ran.outcome
    assert (outcome.actual_evaluations, outcome.termination_reason) == (8, "optimizer_stopped")
    assert (outcome.best.x, outcome.details["clipped_evaluations"]) == ([5.0] * 4, 8)
    assert ran.method.sources(root) == {root / "mine.py"}


def test_may_spend_exactly_its_budget_from_threads(root):
    assert run(root, "mine.py:threaded", evaluations=2000).outcome.actual_evaluations == 2000
    assert np.load(root / "mine.py.npy") == pytest.approx((np.arange(2000) / 2000) ** 2)


@pytest.mark.parametrize(("name", "message"), [("lost", "NaN coordinate"), ("short", "4 numbers")])
def test_a_malformed_point_fails_the_run(root, name, message):
    with pytest.raises(ValueError, match=message):
        run(root, f"mine.py:{name}")


@pytest.mark.parametrize(
    ("arm", "message"),
    [
        ({"method": "mine.py:Climber", "stpe": 1}, "unknown key 'stpe'; did you mean 'step'"),
        ({"method": "mine.py:Climber", "seed": 1}, "'seed' comes from the study"),
        ({"method": "mine.py:modest"}, "needs 'calls'"),
        ({"method": "mine.py:Mute"}, "methods ask and tell"),
        ({"method": "mine.py:Climbr"}, "did you mean 'Climber'"),
    ],
)
def test_a_bad_arm_is_refused_before_any_work(root, arm, message):
    with pytest.raises(Refusal, match=message):
        cell(root, arm)


def test_a_missing_library_names_its_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "cma", None)
    with pytest.raises(Refusal, match=r"pip install 'evostudy\[pycma\]'"):
        method_of("pycma").check_ready(tmp_path)


def test_the_examples_in_the_manual_keep_the_contract():
    page = (Path(__file__).parents[3] / "docs" / "optimizers.md").read_text()
    examples = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[:2]), examples)
    check_optimizer(examples["Climber"], step=0.1)
    check_optimizer(examples["minimize"])
