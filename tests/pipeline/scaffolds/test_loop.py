"""What the loop does under any policy."""

import csv
import itertools
import subprocess
import sys
import threading
from collections import Counter

import pytest

from benchmarks.model_server import completion, failure
from evostudy.pipeline import etif
from evostudy.pipeline.methods import Budget, RunRequest
from evostudy.pipeline.results import Usage
from evostudy.pipeline.scaffolds import SCAFFOLDS
from evostudy.pipeline.settings import Refusal
from tests.pipeline.scaffolds.toy import (
    BREEDERS,
    SCORED,
    Toy,
    digest_of,
    erratic,
    improving,
    in_turn,
    program,
    tool_use,
)

PRICES = {"input": 1000, "output": 2000}
"""A scripted call then costs 0.2 dollars."""


def test_a_run_writes_its_folder_and_its_convergence(run, serve):
    server = serve(in_turn(program(3), program(2), program(4)), prices=PRICES)
    result = run("topk", 5, model=server.model, checkpoint_interval=2, patience=2)
    outcome = result.outcome
    assert (outcome.best.y, outcome.winner.program, outcome.feasible_results) == (
        -4,
        "score = 4\n",
        1,
    )
    assert outcome.usage == Usage(5, 500, 250, pytest.approx(1.0))
    with (result.folder / "convergence.csv").open() as file:
        rows = [(r["evaluations"], r["best_quality"], r["tokens"]) for r in csv.DictReader(file)]
    assert rows == [("1", "-1", "0"), ("2", "-3", "150"), ("4", "-4", "450"), ("4", "-4", "750")]
    assert (result.folder / outcome.artifacts["best_program"]).read_text() == "score = 4\n"
    files = {file.name for file in (result.folder / "checkpoints/checkpoint_2").iterdir()}
    assert files == {"state.json", "population.jsonl", "tool_calling_trajectory.jsonl"}
    document = etif.run_dir_to_etif(result.folder)
    assert document.run.winner_candidate_id == outcome.winner.candidate_id
    assert document.provenance.config_sha256


def test_invalid_failed_and_skipped_stay_apart_and_a_retry_sees_the_errors(scripted):
    replies = [
        program("oops"),
        program("raise SystemError('disk')"),
        completion(program(9), finish_reason="length"),
        program(0),
    ]
    result = scripted(
        in_turn(*replies), "topk", 4, attempts=4, problem=Toy(seed_program="score = -1")
    )
    verdicts = [
        (e.attempt_number, e.status, e.details["reason"]) for e in result.events("evaluation")
    ]
    assert verdicts[1:] == [
        (1, "completed", "exception"),
        (2, "failed", "evaluator"),
        (3, "skipped", "cut_off"),
        (4, "completed", None),
    ]
    prompt = result.events("model_call")[-1].details["prompt"]["user"]
    assert all(text in prompt for text in ("oops", "disk", "cut off"))
    assert result.outcome.winner.program == "score = 0\n"


def test_only_the_best_siblings_are_kept(scripted):
    reply = completion(program(2), program("oops"), program(4), program(3))
    result = scripted(in_turn(reply), "topk", 5, children_per_model_call=4, children_to_keep=2)
    assert len(result.events("model_call")) == 1
    decisions = result.events("population")[1:]
    assert [(e.action, e.details["reason"]) for e in decisions] == [
        ("reject", "not_selected"),
        ("reject", "invalid"),
        ("admit", None),
        ("admit", None),
    ]
    assert decisions[0].details["admission"] == {"status": "rejected", "verdict": "not_selected"}
    assert decisions[2].extensions == {
        "response_index": 2,
        "response_count": 4,
        "batch_rank": 1,
        "batch_selected": True,
    }


def test_the_winner_is_chosen_on_validation_data_outside_the_budget(scripted):
    children = [program(f"score = {s}\nheld_out = {h}") for s, h in [(2, 9), (3, 7), (4, 1)]]
    problem = Toy(has_validation=True)
    outcome = scripted(in_turn(*children), "topk", 4, problem=problem, shortlist=2).outcome
    assert (outcome.best.y, outcome.winner.train, outcome.winner.validation) == (-4, -3, -7)
    assert (outcome.actual_evaluations, outcome.details["validation_evaluations"]) == (4, 2)


def test_an_ensemble_shares_calls_by_weight(run, serve):
    server = serve(improving)
    models = [server.model | {"name": "a", "weight": 4}, server.model | {"name": "b"}]
    run("topk", 61, model={"kind": "ensemble", "models": models})
    calls = Counter(request.body["model"] for request in server.requests)
    assert 40 <= calls["a"] <= 56


def test_tools_run_and_precede_the_proposal(scripted, tmp_path):
    (tmp_path / "tools.py").write_text("def lookup(size: int):\n    return 'x' * size\n")
    uses = tool_use(
        ("code_execution", {"code": "print(6 * 7)"}),
        ("code_execution", {"code": "1 / 0"}),
        ("lookup", {"size": 50_000}),
    )
    result = scripted(
        in_turn(uses, program(2)), "topk", 2, tools=["code_execution", "tools.py:lookup"]
    )
    (call,), (printed, failed, large) = result.events("model_call"), result.events("tool")
    assert printed.details["result"] == "42\n"
    assert "ZeroDivisionError" in failed.error.message
    assert (result.folder / large.details["result_artifact"]["path"]).stat().st_size == 50_000
    causes = result.events("proposal")[-1].caused_by_event_ids
    assert causes == [event.event_id for event in (call, printed, failed, large)]
    assert result.outcome.usage == Usage(1, 200, 100, None)


@pytest.mark.parametrize("concurrency", [1, 8])
@pytest.mark.parametrize(
    ("limit", "amount", "calls"),
    [("evaluations", 13, 12), ("model_calls", 11, 11), ("tokens", 1600, 10), ("dollars", 1.9, 9)],
)
def test_a_budget_is_used_up_and_never_passed(run, serve, concurrency, limit, amount, calls):
    server = serve(improving, prices=PRICES, max_tokens=50)
    outcome = run("topk", {limit: amount}, model=server.model, concurrency=concurrency).outcome
    assert (outcome.status, outcome.termination_reason) == ("completed", limit)
    assert len(server.requests) == outcome.usage.model_calls == calls


@pytest.mark.parametrize("method", ["topk", "meta_harness", "shinka"])
def test_siblings_do_not_pass_the_budget_of_evaluations(scripted, method):
    result = scripted(erratic, method, 12, concurrency=3, children_per_model_call=2)
    assert len(SCORED) == result.outcome.actual_evaluations == 12


def test_calls_that_grow_pass_a_token_budget_by_one_call_at_most(run, serve):
    numbers = itertools.count()

    def script(body):
        usage = {"prompt_tokens": 10, "completion_tokens": 990 if next(numbers) else 1}
        return completion(improving(body), usage=usage)

    model = serve(script, max_tokens=1000).model
    usage = run("topk", {"tokens": 2500}, model=model, concurrency=16).outcome.usage
    assert usage.input_tokens + usage.output_tokens < 3500


def test_a_token_budget_holds_when_the_server_counts_nothing(scripted):
    outcome = scripted(
        lambda b: completion(improving(b), usage=None), "topk", {"tokens": 3000}
    ).outcome
    assert (outcome.termination_reason, outcome.usage.input_tokens) == ("tokens", None)
    assert 1 < outcome.usage.model_calls < 10


def test_the_target_ends_a_run_and_calls_under_way_are_still_counted(run, serve):
    server = serve(improving)
    outcome = run(
        "topk", {"target": 3, "evaluations": 99}, model=server.model, concurrency=4
    ).outcome
    assert (outcome.termination_reason, outcome.best.y) == ("target", -3)
    assert outcome.usage.model_calls == len(server.requests)


def test_wall_time_abandons_a_hung_call_and_keeps_those_behind_it(run, serve):
    release = threading.Event()

    def script(body):
        if body["seed"] == hung:
            release.wait(60)
        return program(body["seed"] % 1000)

    hung, server = None, serve(script, send_seed=True)
    run("independent", 2, model=server.model)
    hung = server.requests[0].body["seed"]
    arm = {"model": server.model, "concurrency": 3}
    result = run("independent", {"wall_seconds": 3}, **arm)
    release.set()
    assert (result.outcome.status, result.outcome.termination_reason) == (
        "completed",
        "wall_seconds",
    )
    assert [e.status for e in result.events("model_call")] == [
        "interrupted",
        "completed",
        "completed",
    ]
    assert result.outcome.actual_evaluations == 3
    again = run("independent", {"wall_seconds": 3}, previous=result.folder, **arm)
    assert again.timeline == result.timeline
    assert len(server.requests) == 4


@pytest.mark.parametrize("reply", ["I cannot help.", "", program("score = 1.0")])
def test_a_model_that_never_gives_an_edit_does_not_spend_for_ever(scripted, reply):
    outcome = scripted(in_turn(reply), "topk", 1000, patience=7).outcome
    assert (outcome.termination_reason, outcome.usage.model_calls) == ("no_usable_edits", 7)


def test_a_policy_that_only_asks_does_not_spend_for_ever(scripted, tmp_path):
    (tmp_path / "mine.py").write_text(
        "from evostudy.pipeline.scaffolds import Policy\n"
        "class Curious(Policy):\n"
        "    async def step(self):\n"
        "        while True: await self.search.ask('advice', 'Why?')\n"
    )
    outcome = scripted(in_turn("Because."), "mine.py:Curious", 9, patience=3).outcome
    assert (outcome.termination_reason, outcome.usage.model_calls) == ("no_usable_edits", 3)


def test_one_refused_prompt_is_recorded_and_the_run_goes_on(scripted):
    result = scripted(in_turn(failure(400, "context too long"), program(2)), "topk", 2)
    assert [event.status for event in result.events("model_call")] == ["failed", "completed"]


@pytest.mark.parametrize(("calls", "status"), [(2, "failed"), (50, "interrupted")])
def test_a_server_that_refuses_everything_gives_no_completed_run(scripted, calls, status):
    outcome = scripted(in_turn(failure(400, "bad top_k")), "topk", {"model_calls": calls}).outcome
    assert outcome.status == status
    assert "bad top_k" in outcome.error.message


def test_an_invalid_seed_is_mended_but_is_no_parent(scripted):
    script = in_turn(program("still wrong"), program(5), program(6))
    result = scripted(
        script, "openevolve", 4, problem=Toy(seed_program="raise NotImplementedError")
    )
    assert result.parents == ["score = 5"]
    assert not any("c000000" in child.parent_ids for child in result.candidates.values())


@pytest.mark.parametrize(
    ("seed", "calls"), [("import absent", 2), ("raise SystemError('absent')", 0)]
)
def test_a_seed_beyond_mending_fails_early_with_the_cause(run, serve, seed, calls):
    server = serve(lambda body: program(f"import absent_{digest_of(body)}"))
    result = run("topk", 99, model=server.model, problem=Toy(seed_program=seed), seed_repairs=2)
    assert (result.outcome.status, len(server.requests)) == ("failed", calls)
    assert "absent" in result.outcome.error.message
    assert run("topk", 3, previous=result.folder).outcome.status == "completed"


@pytest.mark.parametrize("method", BREEDERS)
def test_the_order_of_replies_changes_nothing(scripted, method):
    def late_if(parity):
        def script(body):
            threading.Event().wait(0.015 * (digest_of(body) % 2 == parity))
            return erratic(body)

        return script

    first, second = (scripted(late_if(p), method, 16, concurrency=4) for p in (0, 1))
    assert first.timeline == second.timeline
    assert first.lineage == second.lineage


@pytest.mark.parametrize("method", ["adaevolve", "evox", "meta_harness", "shinka"])
def test_replay_repeats_a_run_for_free(run, serve, method):
    server = serve(erratic, prices=PRICES)
    ensemble = {"kind": "ensemble", "models": [server.model, server.model | {"name": "other"}]}
    budget = {"evaluations": 24, "dollars": 4}
    recorded = run(method, budget, model=ensemble, concurrency=3)
    paid = len(server.requests)
    model = {"kind": "replay", "path": str(recorded.folder)}
    replayed = run(method, budget, model=model, concurrency=3)
    assert replayed.lineage == recorded.lineage
    assert replayed.outcome.usage == Usage(paid, 0, 0, 0.0)
    assert len(server.requests) == paid


def test_replay_ends_with_its_recording_and_refuses_another_run(run, scripted):
    model = {"kind": "replay", "path": str(scripted(improving, "topk", 4).folder)}
    assert run("topk", 9, model=model).outcome.termination_reason == "end_of_recording"
    assert "another program" in run("independent", 4, model=model).outcome.error.message


OPENAI = {"kind": "openai", "name": "m", "base_url": "http://127.0.0.1:9/v1"}


@pytest.mark.parametrize(
    ("budget", "fields", "message"),
    [
        ({"dollars": 1}, {"model": OPENAI}, "prices"),
        ({"tokens": 100}, {}, "sure to end"),
        ({"target": 1}, {"model": OPENAI}, "sure to end"),
        (5, {"model": OPENAI | {"api_key_env": "ABSENT_KEY"}}, "ABSENT_KEY"),
        (5, {"model": OPENAI | {"base_url": "localhost:8000"}}, "base_url"),
        (5, {"model": {"kind": "replay", "path": "absent"}}, "nothing to replay"),
        (5, {"model": OPENAI, "tools": ["code"]}, "code_execution"),
        (5, {"tools": ["code_execution"]}, "mutator"),
        (5, {"concurrency": 0}, "concurrency"),
    ],
)
def test_bad_settings_are_refused_before_any_work(run, budget, fields, message):
    with pytest.raises(Refusal, match=message):
        run("topk", budget, **fields)


def test_salvage_reports_a_lower_bound(run, tmp_path):
    folder = run("topk", 5).folder
    outcome = SCAFFOLDS["topk"]().salvage(RunRequest(Toy(), 1, Budget(), tmp_path, folder))
    assert (outcome.actual_evaluations, outcome.known_evaluations_lower_bound) == (None, 5)
    assert outcome.best is not None


def test_importing_the_scaffolds_is_light():
    code = (
        "import sys, evostudy.pipeline.scaffolds\n"
        "assert not {'numpy', 'openai', 'pyarrow', 'numba', 'scipy'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
