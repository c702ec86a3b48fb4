"""Retries, caps, limits and the journal."""

import hashlib
import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evostudy.pipeline.methods import Budget
from evostudy.pipeline.optimizers.retry import retry_seed
from evostudy.pipeline.settings import Refusal
from tests.pipeline.optimizers.running import SPHERE, cell, function, method_of, problem_of, run

THREE_RETRIES = {"method": "de", "retries": 3}


def journal(ran):
    lines = (ran.request.folder / "retries.jsonl").read_text().splitlines()
    return [json.loads(json.loads(line)["payload_json"]) for line in lines]


def line_for(payload):
    text = json.dumps(payload)
    checksum = hashlib.sha256(text.encode()).hexdigest()
    return json.dumps({"schema_version": 1, "checksum": checksum, "payload_json": text}) + "\n"


@given(st.integers(0, 2**64 - 1), st.integers(0, 10**6))
def test_a_retrys_seed_is_that_of_the_job_profile(seed, retry):
    z = ((seed ^ 0xA0761D6478BD642F ^ retry * 0xE7037ED1A0B428DB) + 0x9E3779B97F4A7C15) % 2**64
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
    assert retry_seed(seed, retry) == z ^ z >> 31


def test_retries_share_the_budget_and_one_curve(tmp_path):
    ran = run(tmp_path, THREE_RETRIES, evaluations=302, seed=5)
    records, outcome = journal(ran), ran.outcome

    assert [record["actual_evaluations"] for record in records] == [101, 101, 100]
    assert [record["run_seed"] for record in records] == [retry_seed(5, i) for i in range(3)]
    best = min(records, key=lambda record: record["y"])
    assert (outcome.best.x, outcome.best.retry_id) == (best["x"], best["retry_id"])
    assert outcome.feasible_results == outcome.runner["completed_retries"] == 3
    counts, values = zip(*ran.curve, strict=True)
    assert (list(counts), list(values)) == (sorted(set(counts)), sorted(values, reverse=True))
    assert ran.curve[-1] == (302, best["y"])
    progress = json.loads((ran.request.folder / "progress.json").read_text())
    assert (progress["known_evaluations_lower_bound"], progress["accounting_complete"]) == (
        302,
        True,
    )


def test_a_single_retry_writes_only_its_curve_unless_asked(tmp_path):
    plain, journaled = run(tmp_path), run(tmp_path, {"method": "de", "journal": True})
    assert [file.name for file in plain.request.folder.iterdir()] == ["convergence.csv"]
    assert journal(journaled)[0]["y"] == plain.outcome.best.y


def test_a_soft_cap_finishes_the_generation(tmp_path):
    ran = run(tmp_path, THREE_RETRIES | {"evaluation_limit_mode": "soft"}, evaluations=300)
    assert ran.outcome.actual_evaluations == 3 * 4 * 31
    assert ran.method.salvage(ran.request).known_evaluations_lower_bound == 3 * 4 * 31


def test_a_long_log_loses_no_improvement(tmp_path):
    problem = function(tmp_path, "n = []\ndef loss(x):\n n.append(0)\n return -len(n)")
    assert run(tmp_path, "random", problem, 5000).curve == [(n, -n) for n in range(1, 5001)]


def test_a_target_ends_the_run_within_its_generation(tmp_path):
    ran = run(tmp_path, THREE_RETRIES, evaluations=10**6, target=1e-3)
    reached = next(count for count, value in ran.curve if value <= 1e-3)
    assert (ran.outcome.status, ran.outcome.termination_reason) == ("completed", "target")
    assert 0 <= ran.outcome.actual_evaluations - reached < 31


@pytest.mark.parametrize("arm", ["de", "biteopt", THREE_RETRIES])
def test_a_deadline_ends_a_compiled_search(tmp_path, arm):
    ran = run(tmp_path, arm, evaluations=10**15, wall_seconds=0.05)
    assert (ran.outcome.status, ran.outcome.termination_reason) == ("timed_out", "wall_seconds")
    assert ran.curve[-1][0] == ran.outcome.actual_evaluations > 0


def test_a_deadline_ends_a_slow_objective_inside_a_generation(tmp_path):
    source = """
        import time
        def loss(x):
            time.sleep(0.02)
            with open(__file__ + ".calls", "a") as log:
                return log.write(".")
    """
    outcome = run(tmp_path, "de", function(tmp_path, source), wall_seconds=0.2).outcome
    assert outcome.status == "timed_out"
    assert outcome.actual_evaluations == len((tmp_path / "model.py.calls").read_text()) < 31


def test_a_cancel_stops_at_the_end_of_the_wave(tmp_path):
    source = """
        from pathlib import Path
        def loss(x):
            for journal in Path(__file__).parent.glob("*/retries.jsonl"):
                journal.with_name("cancel.request").touch()
            return x[0]
    """
    arm = {"method": "de", "retries": 6, "retry_wave_size": 2}
    ran = run(tmp_path, arm, function(tmp_path, source), evaluations=60)
    assert (ran.outcome.status, ran.outcome.actual_evaluations) == ("cancelled", 20)
    assert len(journal(ran)) == ran.outcome.feasible_results == 2


def test_no_feasible_point_is_still_completed(tmp_path):
    source = "def loss(x): return x[0]\ndef limits(x): return [2 + abs(x[0]), -1]"
    problem = function(tmp_path, source, constraints="model.py:limits", compile=False)
    ran = run(tmp_path, THREE_RETRIES, problem)
    outcome = ran.outcome
    assert (outcome.status, outcome.feasible_results, outcome.best) == ("completed", 0, None)
    assert 2 <= outcome.details["least_violation"] < 2.1
    assert {(record["y"], record["feasible"]) for record in journal(ran)} == {(None, False)}


def test_salvage_counts_whole_lines_only(tmp_path):
    ran = run(tmp_path, THREE_RETRIES)
    first = journal(ran)[:2]
    path = ran.request.folder / "retries.jsonl"
    path.write_bytes(path.read_bytes()[:-20])
    salvaged = ran.method.salvage(ran.request)
    assert (salvaged.actual_evaluations, salvaged.known_evaluations_lower_bound) == (None, 200)
    assert (salvaged.best.y, salvaged.feasible_results) == (min(r["y"] for r in first), 2)


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"retry_id": 0}, "repeats a retry"),
        ({"retry_id": 3}, "does not have"),
        ({"spec_digest": "other"}, "another run"),
        ({"actual_evaluations": 101}, "beyond the cap"),
        ({"x": [0, 0, 0, 5.5]}, "outside the bounds"),
        ({"y": None}, "contradicts itself"),
        ({"y": "low"}, "unreadable"),
    ],
)
def test_salvage_trusts_nothing_from_a_false_journal(tmp_path, change, fault):
    ran = run(tmp_path, THREE_RETRIES)
    first, second, _ = journal(ran)
    (ran.request.folder / "retries.jsonl").write_text(line_for(first) + line_for(second | change))
    salvaged = ran.method.salvage(ran.request)
    assert (salvaged.status, salvaged.known_evaluations_lower_bound) == ("failed", 0)
    assert salvaged.runner["journal_error"].startswith("line 2 of retries.jsonl")
    assert fault in salvaged.runner["journal_error"]


def test_any_changed_byte_is_noticed(tmp_path):
    ran = run(tmp_path, THREE_RETRIES)
    path = ran.request.folder / "retries.jsonl"
    whole = path.read_bytes()

    @given(st.integers(0, len(whole) - 2), st.integers(1, 255))
    def check(place, flip):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ flip]) + whole[place + 1 :])
        assert "journal_error" in ran.method.salvage(ran.request).runner

    check()


def test_the_clock_runs_before_a_probe_can_hang(tmp_path):
    def start_clock():
        raise KeyboardInterrupt

    endless = "def loss(x):\n while x[0] < 9:\n  x[1] += 1\n return x[1]"
    pending = cell(tmp_path, problem=function(tmp_path, endless))
    pending.request = replace(pending.request, start_clock=start_clock)
    with pytest.raises(KeyboardInterrupt):
        pending.run()


@pytest.mark.parametrize(
    ("budget", "message"),
    [
        (Budget(wall_seconds=1, model_calls=5), "needs 'evaluations'"),
        (Budget(evaluations=2), "3 retries cannot share 2"),
    ],
)
def test_unusable_budgets_are_refused(tmp_path, budget, message):
    with pytest.raises(Refusal, match=message):
        method_of(THREE_RETRIES).check(tmp_path, budget)


def test_sizes_past_the_limits_are_misfits():
    wide = problem_of(SPHERE | {"dimension": 20_000})
    assert method_of("de").misfit(wide) is None
    assert "at most 5,000 dimensions" in method_of("cmaes").misfit(wide)
    assert "over the limit" in method_of("biteopt").misfit(wide)
    assert "over the limit" in method_of({"method": "de", "population": 1000}).misfit(wide)
