"""What a Dask worker does, without Dask."""

import os
import pickle

import pytest

from evostudy.pipeline.execution import Worker, WorkerDied, _cluster
from evostudy.pipeline.execution._site import Site
from evostudy.pipeline.settings import Refusal
from evostudy.pipeline.study import load_study
from tests.studies import MODEL, OWN, due_cells, launch, write_study


@pytest.fixture
def launcher(tmp_path):
    study = write_study(tmp_path)
    with launch(study) as opened:
        launcher = _cluster._Launcher(tmp_path.name, opened.store.url, {})
    yield launcher
    _cluster._dismiss(launcher.token)


def test_a_task_that_starts_after_its_launcher_has_stopped_does_nothing(launcher):
    _cluster._dismiss(launcher.token)
    with pytest.raises(Refusal, match="has stopped"):
        _cluster._on_site(launcher, {}, pytest.fail)


def test_a_late_idle_timer_spares_a_running_task(launcher):
    def action(site):
        _cluster._close_if_idle(launcher.token)
        return site.root.exists()

    assert _cluster._on_site(launcher, {}, action)


def test_a_cache_on_a_worker_does_not_make_its_runs_stale(launcher, tmp_path):
    model = "open('cache.txt').close()" + MODEL
    study = write_study(tmp_path, {"model.py": model}, problems={"own": OWN}, seeds=1)

    def run_beside_an_earlier_runs_cache(site, order):
        (site.root / "cache.txt").touch()
        os.utime(site.root / "cache.txt", (1, 1))
        return Site.run_to_end(site, order)

    with launch(study) as opened:
        (order,) = opened._orders(opened.due(None))
    _cluster._on_site(
        launcher, {"model.py": model.encode()}, run_beside_an_earlier_runs_cache, order
    )
    assert not due_cells(study)


def test_a_workers_death_can_be_sent_to_the_launcher():
    death = pickle.loads(pickle.dumps(WorkerDied(3, "Timeout (0:00:01)")))
    assert (str(death), death.missed_deadline) == ("the worker process ended (exit status 3)", True)


def test_dasks_hash_seed_does_not_reach_a_run(monkeypatch):
    monkeypatch.setenv("PYTHONHASHSEED", "6640")
    worker = Worker()
    try:
        assert worker.call(os.getenv, "PYTHONHASHSEED") == "0"
    finally:
        worker.close()


def test_a_pool_takes_the_studys_workers_or_grows_with_its_cluster(tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    threads = {}
    monkeypatch.setattr(distributed.Client, "__init__", lambda *_, **__: None)
    monkeypatch.setattr(distributed.Client, "__del__", lambda _: None)
    monkeypatch.setattr(distributed.Client, "nthreads", lambda _: threads)
    monkeypatch.setattr(_cluster, "_RECOUNT_SECONDS", -1)
    limited, growing = (
        _cluster.DaskPool(load_study(write_study(tmp_path, execution=execution)), "unused")
        for execution in ({"workers": 3}, {})
    )
    threads["joined later"] = 500
    assert (limited.capacity, growing.capacity) == (3, 2000)
