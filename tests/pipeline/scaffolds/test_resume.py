"""A run that is killed, cut or interrupted ends as if nothing had happened."""

import json
import os
import random
import shutil
import signal

import pytest

from benchmarks.model_server import failure
from evostudy.pipeline.etif import STREAM_FILE, TOOL_LEDGER_FILE
from tests.pipeline.scaffolds.toy import BREEDERS, SCORED, Toy, erratic, folder_after, improving

ROUNDS = int(os.environ.get("EVOSTUDY_KILL_ROUNDS", "1"))
EVENTFUL = {
    "openevolve": {"islands": 2, "migration_interval": 2},
    "adaevolve": {"guidance_window": 3, "migration_interval": 4},
    "shinka": {"notes_interval": 3},
    "topk": {"children_per_model_call": 2, "children_to_keep": 1},
}


@pytest.fixture
def eventful(tmp_path, serve):
    """An arm with tools, checkpoints and calls in flight, and its server."""
    (tmp_path / "tools.py").write_text("def lookup(size: int):\n    return 'x' * size\n")
    server = serve(erratic)
    common = {"tools": ["tools.py:lookup"], "concurrency": 3, "checkpoint_interval": 3}
    return server, lambda method: {"model": server.model, **common, **EVENTFUL.get(method, {})}


def kept_replies(folder):
    receipts = folder / "receipts.jsonl"
    return receipts.read_text().count("/request/") if receipts.exists() else 0


def assert_same(resumed, whole):
    assert resumed.outcome.status == "completed"
    assert resumed.lineage == whole.lineage
    assert resumed.timeline == whole.timeline
    assert resumed.outcome.usage == whole.outcome.usage
    assert resumed.outcome.winner == whole.outcome.winner


@pytest.mark.parametrize("seed", range(ROUNDS))
@pytest.mark.parametrize("method", BREEDERS)
def test_kill_9_again_and_again_loses_no_reply(
    run, serve, eventful, run_until_killed, tmp_path, method, seed
):
    server, arm = eventful
    whole = run(method, 14, seed=seed, **arm(method))
    needed = len(server.requests)
    rng, previous, most_kept = random.Random(f"{method}{seed}"), None, 0
    # Each attempt first copies what there is, so some kills land in that copy.
    for least, most in [(1, 30), (20, 35), (1, 15), (30, 55), (40, 65)]:
        calls = rng.randint(least, most)
        folder = folder_after(tmp_path / "killed")
        place = {"root": tmp_path, "folder": folder, "previous": previous, "calls": calls}
        status = run_until_killed(method=method, budget=14, seed=seed, **place, **arm(method))
        assert status == -signal.SIGKILL
        previous, most_kept = folder, max(most_kept, kept_replies(folder))

    # A killed client's last requests may still be arriving, so a new server counts these.
    server = serve(erratic)
    last = folder_after(tmp_path / "killed")
    resumed = run(
        method,
        14,
        seed=seed,
        previous=previous,
        folder=last,
        **arm(method) | {"model": server.model},
    )
    assert_same(resumed, whole)
    assert most_kept > 0
    assert len(server.requests) == needed - most_kept
    ledger = (resumed.folder / TOOL_LEDGER_FILE).read_text().splitlines()
    tool_events = [event.event_id for event in resumed.events("tool")]
    assert [json.loads(line)["event_id"] for line in ledger] == tool_events


@pytest.mark.parametrize("method", BREEDERS)
def test_files_cut_at_any_byte_resume_alike(run, eventful, tmp_path, method):
    _, arm = eventful
    settings = {"problem": Toy(has_validation=True), **arm(method)}
    whole = run(method, 12, **settings)
    rng = random.Random(method)
    for _ in range(2 * ROUNDS):
        cut = folder_after(tmp_path / "cut")
        shutil.copytree(whole.folder, cut, dirs_exist_ok=True)
        for name in (STREAM_FILE, "receipts.jsonl"):
            os.truncate(cut / name, rng.randrange((cut / name).stat().st_size))
        assert_same(run(method, 12, previous=cut, **settings), whole)


def test_the_trajectory_alone_saves_every_call_and_evaluation_in_it(run, serve):
    server = serve(improving)
    whole = run("topk", 6, model=server.model)
    (whole.folder / "receipts.jsonl").unlink()
    assert_same(run("topk", 6, model=server.model, previous=whole.folder), whole)
    assert (len(server.requests), len(SCORED)) == (5, 6)


@pytest.mark.parametrize("status", [401, 429, 500])
def test_an_outage_stops_the_run_with_its_cause_and_the_budget_carries_over(run, serve, status):
    answered = []

    def script(body):
        if is_down and len(answered) >= 4:
            return failure(status, "out of order")
        answered.append(body)
        return improving(body)

    is_down, arm = True, {"model": serve(script, retry_seconds=0.05).model, "concurrency": 2}
    stopped = run("topk", {"model_calls": 9}, **arm)
    assert stopped.outcome.status == "interrupted"
    assert f"HTTP {status}: out of order" in stopped.outcome.error.message
    is_down = False
    resumed = run("topk", {"model_calls": 9}, previous=stopped.folder, **arm)
    assert len(answered) == resumed.outcome.usage.model_calls == 9
    assert [event.action for event in resumed.events("run")] == [
        "start",
        "interrupt",
        "resume",
        "complete",
    ]
    assert_same(resumed, run("topk", {"model_calls": 9}, **arm))


def test_wall_time_that_is_used_up_is_not_granted_again(run, serve):
    server = serve(lambda body: improving(body) if len(server.requests) < 3 else failure(401))
    stopped = run("topk", {"wall_seconds": 600}, model=server.model)
    first, *rest = (stopped.folder / STREAM_FILE).read_text().splitlines(keepends=True)
    long_ago = json.dumps(json.loads(first) | {"recorded_at": "2001-01-01T00:00:00.000Z"})
    (stopped.folder / STREAM_FILE).write_text("".join([long_ago, "\n", *rest]))
    resumed = run("topk", {"wall_seconds": 600}, model=server.model, previous=stopped.folder)
    assert (resumed.outcome.termination_reason, resumed.outcome.best.y) == ("wall_seconds", -3)
    assert len(server.requests) == 3


def test_a_policy_that_cannot_repeat_itself_is_told_so(run, tmp_path):
    policy = (
        "from evostudy.pipeline.scaffolds import Policy, Selection\n"
        "class Fickle(Policy):\n"
        "    def select(self): return Selection(self.population[{}])\n"
    )
    (tmp_path / "mine.py").write_text(policy.format(0))
    first = run("mine.py:Fickle", 6)
    (tmp_path / "mine.py").write_text(policy.format(-1))
    second = run("mine.py:Fickle", 6, previous=first.folder)
    assert "departs from its record" in second.outcome.error.message
    assert run("mine.py:Fickle", 6, previous=second.folder).outcome.status == "completed"
