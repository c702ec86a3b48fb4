import threading

import pytest

from evostudy.pipeline.execution._copies import LocalCopies
from evostudy.pipeline.storage import StorageError
from evostudy.pipeline.storage._remote import RemoteStore
from tests.studies import due_cells, fill, launch, manifests, run_cells, write_study


def test_runs_that_could_not_be_uploaded_are_uploaded_next_time(tmp_path, s3, monkeypatch):
    def unreachable(*_):
        raise StorageError("the server is down")

    study = write_study(tmp_path, storage=s3)
    with launch(study) as opened, monkeypatch.context() as outage:
        outage.setattr(RemoteStore, "write_many", unreachable)
        with pytest.raises(StorageError, match="Finished runs are kept"):
            fill(opened)
    assert len(due_cells(study)) == 2
    assert run_cells(study) == set()
    assert [run["status"] for run in manifests(study).values()] == ["completed"] * 2


def test_looking_at_stored_runs_reads_none_of_them(tmp_path, s3, monkeypatch):
    study = write_study(tmp_path, storage=s3, seeds=12)
    with launch(study) as opened:
        fill(opened)
        opened.states()
    read, read_many = [], RemoteStore.read_many
    monkeypatch.setattr(
        RemoteStore, "read_many", lambda store, paths: read.extend(paths) or read_many(store, paths)
    )
    assert (due_cells(study), read) == (set(), [])


def test_bad_credentials_fail_before_any_work(tmp_path, s3, request):
    if "moto" in request.node.name:
        pytest.skip("moto accepts any credentials")
    wrong = s3 | {"options": s3["options"] | {"key": "dummy", "secret": "wrong-secret"}}
    with pytest.raises(StorageError, match=r"(?i)signature|denied|forbidden") as error:
        launch(write_study(tmp_path, storage=wrong))
    assert "wrong-secret" not in str(error.value)


def test_skips_are_uploaded_side_by_side(tmp_path, s3, monkeypatch):
    arms = {"kept": {"method": "de"}, "old": {"method": "random"}}
    study = write_study(tmp_path, storage=s3, arms=arms, excluded_arms={"old": "superseded"})
    both, publish = threading.Barrier(2, timeout=60), LocalCopies.publish
    monkeypatch.setattr(LocalCopies, "publish", lambda *run: (both.wait(), publish(*run)))
    with launch(study) as opened:
        opened.record_skips()
        assert [state.status for state in opened.states(["old"])] == ["skipped"] * 2
