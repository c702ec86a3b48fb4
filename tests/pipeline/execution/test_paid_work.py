"""Money is spent once, and never past the cap."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.model_server import failure
from evostudy.pipeline.execution import _leases
from evostudy.pipeline.execution._spending import Spending, billable_dollars
from evostudy.pipeline.results import open_run
from evostudy.pipeline.settings import Refusal
from evostudy.pipeline.storage import open_store
from tests import paid
from tests.studies import (
    due_cells,
    fill,
    kill_and_await_family,
    launch,
    manifests,
    run_cells,
    start_command,
    wait_until,
    write_study,
)


def test_two_launchers_never_pay_for_the_same_cell(tmp_path):
    with paid.server() as server, ThreadPoolExecutor(2) as threads:
        study = write_study(tmp_path, **paid.paid_study(server), seeds=3)
        first, second = threads.map(run_cells, [study] * 2)
    assert (len(first | second), first & second) == (3, set())
    assert (len(server.requests), due_cells(study)) == (9, set())


@pytest.mark.system
def test_another_machine_resumes_a_dead_launchers_run_from_the_store(tmp_path, s3, monkeypatch):
    released = threading.Event()

    def stall_at_the_fourth(body):
        if len(server.requests) == 4:
            released.wait(120)
        return paid.reply(body)

    with paid.server(stall_at_the_fourth) as server:
        study = write_study(tmp_path, **paid.paid_study(server, calls=5), seeds=1, storage=s3)
        with start_command("run", study, EVOSTUDY_HOME=str(tmp_path / "elsewhere")) as launcher:
            wait_until(lambda: len(server.requests) == 4 and paid.synced_replies(s3) == 3)
            kill_and_await_family(launcher)
        released.set()
        monkeypatch.setattr(_leases.Leases, "_is_alive", lambda *_: False)
        run_cells(study)
    (run,) = manifests(study).values()
    assert (run["status"], run["usage"]["model_calls"]) == ("completed", 5)
    assert (len(server.requests), paid.repeats(server)) == (6, 1)  # Only the unanswered call.


def test_a_lease_ends_with_its_holders_heartbeat(tmp_path, monkeypatch):
    store = open_store(str(tmp_path / "store"))
    holder, rival = (_leases.Leases(store, name, lambda: None) for name in ("aa", "bb"))
    with holder.hold("cell") as held:
        monkeypatch.setenv("EVOSTUDY_HOME", str(tmp_path / "another machine"))
        with rival.hold("cell") as taken_early:
            store.write("launchers/aa", b"%f" % (time.time() - _leases.EXPIRY_SECONDS - 1))
        with rival.hold("cell") as taken_late:
            assert (held, taken_early, taken_late) == (True, False, True)
    holder.close()
    rival.close()


def test_a_launcher_that_loses_the_store_stops_before_others_take_over(tmp_path, monkeypatch):
    monkeypatch.setattr(_leases, "HEARTBEAT_SECONDS", 0.01)
    monkeypatch.setattr(_leases, "EXPIRY_SECONDS", 0.2)
    lost = threading.Event()
    store = open_store(str(tmp_path / "store"))
    leases = _leases.Leases(store, "aa", lost.set)
    with leases.hold("cell"):
        monkeypatch.setattr(store, "write", lambda *_: lost.wait(60))  # A server that hangs.
        assert lost.wait(30)
    leases.close()


def test_an_outage_stops_a_run_and_the_next_launch_continues_it(tmp_path):
    with paid.server(
        lambda body: failure(401) if len(server.requests) == 3 else paid.reply(body)
    ) as server:
        study = write_study(tmp_path, **paid.paid_study(server), seeds=1)
        statuses = [
            run_cells(study) and manifests(study)["evolve", "task", 1]["status"] for _ in range(2)
        ]
    assert (statuses, len(server.requests)) == (["interrupted", "completed"], 4)


def test_the_cap_holds_over_seeds_and_replications(tmp_path):
    with paid.server() as server:
        study = write_study(
            tmp_path, **paid.paid_study(server, calls=2, dollars=2), seeds=2, max_dollars=2.7
        )
        with launch(study, "execution.workers=2") as opened:
            # Both budgets do not fit at once, but the second fits after the first has settled.
            assert len(fill(opened)) == 2
            assert len(fill(opened, replicate=True)) == 1
            assert opened.spent_dollars() == pytest.approx(6 * paid.DOLLARS_PER_CALL)
    assert len(server.requests) == 6


def test_a_cap_needs_dollar_budgets_and_work_needs_its_key(tmp_path):
    with paid.server() as server:
        study = write_study(tmp_path, **paid.paid_study(server))
    with pytest.raises(Refusal, match=r"needs budget\.dollars"):
        launch(study, "max_dollars=1")
    with (
        launch(study, "arms.evolve.model.api_key_env=UNSET_KEY") as opened,
        pytest.raises(Refusal, match="UNSET_KEY"),
    ):
        opened.check_ready(opened.due(None))


def test_the_cap_counts_a_request_that_got_no_answer(tmp_path):
    with paid.server(
        lambda b: failure(504) if len(server.requests) == 1 else paid.reply(b)
    ) as server:
        study = write_study(tmp_path, **paid.paid_study(server, calls=2, dollars=50), seeds=1)
        with launch(study) as opened:
            fill(opened)
            spent = opened.spent_dollars()
    (run,) = manifests(study).values()
    lost_tokens = len(json.dumps(server.requests[0].body)) + 50
    assert (run["usage"]["dollars"], paid.repeats(server)) == (paid.DOLLARS_PER_CALL, 0)
    assert spent == pytest.approx(paid.DOLLARS_PER_CALL + lost_tokens / 1000)


@pytest.mark.parametrize(
    ("reported", "answered", "abandoned", "killed", "expected"),
    [
        (3, [1, 2], 0, 0, 3),
        (1, [1, 2], 0, 0, 3),  # An outage ended the run before it used the second reply.
        (3, [1, 2], 2, 0, 7),
        (3, [1, 2], 0, 1, 11),  # Each of four workers may have had a request under way.
        (0, [], 1, 0, None),
        (None, [1], 0, 0, None),
    ],
)
def test_the_account_covers_what_a_manifest_leaves_out(
    reported, answered, abandoned, killed, expected
):
    manifest = {
        "schema_version": 1,
        "workers": 4,
        "usage": {"model_calls": 1, "dollars": reported},
        "abandoned_model_calls": abandoned,
        "runner": {"accounting_complete": True},
    }
    receipts = [{"key": "c/request/1", "value": {"usage": {"cost_usd": cost}}} for cost in answered]
    files = {
        "run.json": json.dumps(manifest),
        "receipts.jsonl": "\n".join(map(json.dumps, [{"key": "score", "value": 1}, *receipts])),
    }
    run = open_run("run", lambda name: files[name].encode())
    assert billable_dollars(run, killed) == expected


def test_resuming_without_a_dollar_budget_forgets_nothing_spent(tmp_path):
    spending = Spending(open_store(str(tmp_path)), "study")
    spending.settle("run", 2)
    assert (spending.reserve("run", 0, None), spending.total()) == (True, 2)
