import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.model_server import ModelServer, completion, failure
from evostudy.pipeline.campaigns._prompts import read_proposal
from evostudy.pipeline.results import check_run, open_run, read_folder
from evostudy.pipeline.settings import Refusal
from tests.pipeline.campaigns.running import (
    PROBLEM,
    ROOT,
    model_at,
    proposal,
    run_campaign,
    saying,
)
from tests.studies import all_bytes, fill, launch, write_study

PRICES = {"input": 1000, "output": 2000}  # 20 cents for a scripted reply.
RULES = {"bootstrap": 2, "variants_per_family": 1, "minimum_edit_distance": 2}
EVENTFUL = [
    f"Let me think.\n```json\n{proposal('ABC')}\n```",
    proposal("abc"),
    proposal("abcd"),
    proposal("xyz"),
    "I would rather not.",
    proposal("b"),
    "No.",
    "Still no.",
    proposal("abb"),
    failure(400, "too long"),
]


def ask(folder, script, problem=None, budget=None, previous=None, **model):
    with ModelServer(script) as server:
        settings = model_at(server, **model)
        result = run_campaign(folder, "agent", problem, budget, previous=previous, model=settings)
    return result, [request.body["messages"][-1]["content"] for request in server.requests]


def test_every_kind_of_bad_reply_is_logged_and_counted(tmp_path):
    result, prompts = ask(tmp_path, saying(*EVENTFUL), {"diversity": RULES}, prices=PRICES)
    events = [
        (line["proposal_attempt"], line["kind"]) for line in result.lines("proposal_log.jsonl")
    ]
    assert events[:9] == [
        (2, "duplicate_variant"),
        (3, "structure_variant_cap"),
        (4, "grammar_invalid"),
        (5, "repair_requested"),
        (5, "repaired"),
        (6, "repair_requested"),
        (6, "transport_failed"),
        (7, "diversity_rejected"),
        (8, "transport_failed"),
    ]
    budget, paid = result["budget"], len(prompts) - 1
    assert (budget["agent_calls"], budget["repair_calls"]) == (len(prompts), 2)
    assert budget["proposal_attempts"] == len(prompts) - 2
    assert (budget["agent_input_tokens"], budget["agent_output_tokens"]) == (100 * paid, 50 * paid)
    assert result["usage"]["dollars"] == pytest.approx(0.2 * paid)
    assert result.rows("convergence")[-1]["dollars"] == pytest.approx(0.2 * paid)
    assert result["agent"] == {"transport": "openai", "models": ["m"], "is_language_model": True}

    assert all(prompt.startswith("Find the word.") for prompt in prompts)
    assert "score" not in prompts[4]
    assert '"xyz": use 1 to 6 of abcd' in prompts[4]
    assert "abc: score -1" in prompts[6]


def test_the_log_replays_a_run_without_a_model_and_only_that_run(tmp_path):
    problem = {"diversity": RULES}
    recorded, _ = ask(tmp_path, saying(*EVENTFUL), problem, prices=PRICES)
    model = {"kind": "replay", "path": recorded.run.location}
    replayed = run_campaign(tmp_path, "agent", problem, model=model)
    assert replayed.scores() == recorded.scores()
    assert replayed["winner"] == recorded["winner"]
    assert replayed["budget"]["proposal_attempts"] == recorded["budget"]["proposal_attempts"]
    assert (replayed["usage"]["input_tokens"], replayed["usage"]["dollars"]) == (0, 0)

    longer = run_campaign(tmp_path, "agent", problem | {"candidates": 9}, model=model)
    assert (longer.reason, longer.scores()) == ("end_of_recording", recorded.scores())
    with pytest.raises(ValueError, match="followed other candidates"):
        run_campaign(tmp_path, "agent", model=model)
    with pytest.raises(Refusal, match="nothing to replay"):
        run_campaign(tmp_path, "agent", model=model | {"path": "nowhere"})


def test_the_mutator_is_not_presented_as_a_language_model(tmp_path):
    result = run_campaign(tmp_path, "agent")
    assert result["agent"] == {
        "transport": "mutator",
        "models": ["mutator"],
        "is_language_model": False,
    }
    assert result["usage"] is None
    assert {row["strategy"] for row in result.rows("archive_csv")} == {"mutator"}
    replay = {"kind": "replay", "path": result.run.location}
    assert not run_campaign(tmp_path, "agent", model=replay)["agent"]["is_language_model"]


@pytest.mark.parametrize("limit", [{"model_calls": 3}, {"tokens": 599}, {"dollars": 0.7}])
def test_no_call_is_made_past_a_limit_and_what_was_found_is_still_refined(tmp_path, limit):
    result, prompts = ask(tmp_path, saying(), budget=limit, prices=PRICES)
    assert (result["status"], [result.reason], len(prompts)) == ("completed", list(limit), 3)
    assert result["budget"]["l1_promotions"] > 0


def test_unreported_tokens_are_null_and_secrets_and_formulas_reach_no_table(tmp_path, monkeypatch):
    monkeypatch.setenv("MY_KEY", "sk-very-secret")
    script = saying(completion(f"sk-very-secret {proposal('=a')}", usage=None))
    problem = {"parameters": {"letters": "abc="}}
    extra = {"access_token": "also-secret"}
    result, _ = ask(tmp_path, script, problem, api_key_env="MY_KEY", extra_body=extra)
    assert result["budget"]["agent_input_tokens"] is result["usage"]["dollars"] is None
    assert result.rows("archive_csv")[0]["variant_key"] == "'=a"
    assert not any(b"-secret" in content for content in all_bytes(tmp_path).values())


def test_an_outage_interrupts_and_a_kill_during_the_next_start_loses_nothing(tmp_path):
    first, _ = ask(tmp_path, saying(proposal("a"), proposal("b"), failure(401)))
    assert (first["status"], first.reason) == ("interrupted", "model_unavailable")
    torn = tmp_path / "attempt-0001"
    torn.mkdir()
    (torn / "receipts.jsonl").write_bytes(first.run.read("receipts.jsonl")[:50])
    resumed, prompts = ask(tmp_path, saying(), previous=torn)
    assert (list(resumed.scores())[:2], len(prompts)) == (["a", "b"], 6)
    assert (resumed["budget"]["cache_hits"], resumed.calls["l0"]) == (2, 6 * 40)
    assert resumed["usage"]["model_calls"] == 8


@pytest.mark.system
def test_after_kill_9_no_reply_is_lost_or_paid_twice(tmp_path, monkeypatch):
    (tmp_path / "whole").mkdir()
    replies = [proposal(word) for word in ("a", "b", "abcd", "c")]
    whole, _ = ask(tmp_path / "whole", saying(*replies))
    (tmp_path / ".moments").write_text(json.dumps(["l0 b", "l1 abcd"]))
    monkeypatch.setenv("DIE_AT", str(tmp_path / ".moments"))
    with ModelServer(saying(*replies)) as server:
        study = write_study(
            tmp_path,
            {"words.py": (ROOT / "words.py").read_text()},
            seeds=[1],
            budget={"evaluations": 320},
            problems={"words": PROBLEM},
            arms={"agent": {"method": "structure_agent", "model": model_at(server)}},
        )
        for _ in range(3):
            with launch(study) as opened:
                fill(opened)
    folders = sorted(file.parent for file in Path(tmp_path).glob("*/runs/**/run.json"))
    in_l0, in_l1, last = runs = [open_run("", read_folder(folder)) for folder in folders]
    assert [check_run(run) for run in runs] == [[]] * 3
    assert [run.manifest.status for run in runs] == ["interrupted", "interrupted", "completed"]
    assert in_l0.fields["budget"]["l0_actual_evaluations"] is None
    assert in_l1.fields["budget"]["l1_actual_evaluations"] is None
    assert in_l1.table("promotions")["actual_evaluations"].to_pylist() == [None]
    assert len(server.requests) == last.manifest.usage.model_calls == 8
    assert last.table("archive_csv")["objective_l0"].to_pylist() == list(whole.scores().values())


@given(st.text(), st.text(), st.text())
def test_a_proposal_is_found_after_any_thoughts(thoughts, structure, rationale):
    reply = thoughts + json.dumps({"structure": structure, "rationale": rationale}) + "\n```"
    found = read_proposal(reply)
    assert (found.structure, found.rationale) == (structure.strip(), rationale)


@pytest.mark.parametrize(
    "reply", ["", "[]", '{"structure": 3}', '{"structure": "a', '{"a":' + "[" * 5000]
)
def test_a_reply_without_a_structure_gives_none(reply):
    assert read_proposal(reply) is None
