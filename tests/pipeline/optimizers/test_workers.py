"""Several workers give the results of one."""

import multiprocessing
import os

import pytest

from evostudy.pipeline.user_code import changed_files, fresh_user_code
from tests.pipeline.optimizers.running import cell, function, run

PID_LOGGING = """
    import os
    def loss(x):
        with open(__file__ + ".pids", "a") as log:
            print(os.getpid(), file=log)
        with open(os.path.join(os.path.dirname(__file__), "offset.txt")) as offset:
            return np.sum(x**2) + float(offset.read())
"""


@pytest.mark.parametrize("arm", [{"method": "cmaes"}, {"method": "biteopt", "retries": 5}])
def test_two_workers_find_what_one_finds(tmp_path, arm):
    (tmp_path / "offset.txt").write_text("2")
    os.utime(tmp_path / "offset.txt", (0, 0))
    problem = function(tmp_path, PID_LOGGING)
    shared = cell(tmp_path, arm | {"workers": 2}, problem)
    with fresh_user_code(tmp_path) as inputs:
        shared.outcome = shared.method.run(shared.request)
    pids = (tmp_path / "model.py.pids").read_text().split()
    alone = run(tmp_path, arm, problem)

    assert (shared.outcome.best, shared.curve) == (alone.outcome.best, alone.curve)
    assert len(pids) == shared.outcome.actual_evaluations == 300
    assert len(set(pids)) == shared.outcome.workers == 2
    assert "offset.txt" in inputs
    assert not multiprocessing.active_children()


def test_a_noisy_objective_goes_on_alone_with_the_same_numbers(tmp_path):
    source = "def loss(x): return x[0] + (np.random.rand() if x[0] < -4.9 else 0.0)"
    problem = function(tmp_path, source)
    shared = run(tmp_path, {"method": "de", "workers": 2}, problem)
    assert shared.curve == run(tmp_path, "de", problem).curve
    assert shared.outcome.workers == 1
    assert shared.outcome.details["discarded_evaluations"] > 0


def test_a_cache_that_the_workers_made_may_be_deleted(tmp_path):
    source = """
        import os
        def loss(x):
            if not os.path.exists(cache := f"{__file__}.{os.getpid()}"):
                open(cache, "w").close()
            open(cache).close()
            return np.sum(x**2)
    """
    shared = cell(tmp_path, {"method": "de", "workers": 2}, function(tmp_path, source))
    with fresh_user_code(tmp_path) as inputs:
        shared.method.run(shared.request)
    caches = list(tmp_path.glob("model.py.*"))
    assert len(caches) >= 2
    assert {cache.name for cache in caches} <= inputs.keys()
    for cache in caches:
        cache.unlink()
    assert changed_files(tmp_path, inputs) == []


def test_an_error_in_a_worker_keeps_its_traceback(tmp_path):
    problem = function(tmp_path, "def loss(x): return {}['missing']")
    with pytest.raises(Exception, match=r"(?s)KeyError: 'missing'.*model\.py"):
        run(tmp_path, {"method": "de", "workers": 2}, problem)
    assert not multiprocessing.active_children()


def test_a_deadline_leaves_the_count_exact(tmp_path):
    source = PID_LOGGING.replace(
        "with open(os", "__import__('time').sleep(0.03)\n        with open(os"
    )
    (tmp_path / "offset.txt").write_text("0")
    problem = function(tmp_path, source)
    outcome = run(tmp_path, {"method": "de", "workers": 2}, problem, wall_seconds=0.2).outcome
    assert outcome.status == "timed_out"
    assert outcome.actual_evaluations == len((tmp_path / "model.py.pids").read_text().split())
