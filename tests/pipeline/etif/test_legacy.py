import gzip
import hashlib
import json
import os
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evostudy.pipeline.etif import EtifError, Usage, export_etif, run_dir_to_etif, validate_etif
from tests.pipeline.etif.recorded import write_lines

KEY = "sk-live-0123456789"
CORPUS = os.environ.get("EVOSTUDY_CORPUS")
GALAPAGOS_PYTHON = os.environ.get("EVOSTUDY_GALAPAGOS_PYTHON")


def program(iteration, name, parent, score, **fields):
    return {
        "iteration": iteration,
        "id": name,
        "parent_id": parent,
        "fitness": score,
        "scores": {"combined_score": score},
        "valid": True,
        "new_best": False,
        "feedback": "",
        "content": f"# {iteration}",
    } | fields


def child(iteration, name, parent, generation=1, **fields):
    return {
        "iteration": iteration,
        "timestamp": 1_800_000_000 + iteration,
        "parent_id": parent,
        "child_id": name,
        "parent_metrics": {"combined_score": -2.0},
        "child_metrics": {"combined_score": -1.0},
        "generation": generation,
    } | fields


def v01(steps, **scaffold):
    scaffold = {"name": "topk", "seed": 3} | scaffold
    return {
        "schema_version": "ETIF-v0.1",
        "scaffold": scaffold,
        "task": {"name": "t"},
        "steps": steps,
    }


def genome_step(content, **fields):
    genome = {"id": "g1", "content": content, "scores": {"combined_score": 1.0}, "valid": True}
    return {"step_id": 1, "iteration": 0, "kind": "seed", "genome": genome | fields}


def kinds(document):
    return [f"{event.event_type}/{event.action} {event.status}" for event in document.events]


def lineage(document):
    return {made.candidate_id: made.parent_ids for made in document.candidates}


def test_a_legacy_stream_gains_nothing_that_it_did_not_record(tmp_path):
    rows = [
        program(0, "a", None, 1.0),
        {"iteration": 1, "event": "no_diff"},
        {"iteration": 2, "event": "invalid"},
        program(3, "b", "a", 9.0, valid=False),
        program(4, "c", "a", float("nan")),
    ]
    write_lines(tmp_path / "trajectory.jsonl", rows)
    document = run_dir_to_etif(tmp_path)
    assert document.extensions["legacy_projection"] is True
    assert kinds(document) == [
        "proposal/initialize completed",
        "evaluation/evaluate completed",
        "evaluation/evaluate skipped",
        "evaluation/evaluate completed",
        *["proposal/generate completed", "evaluation/evaluate completed"] * 2,
    ]
    assert {(event.recorded_at, event.component) for event in document.events} == {(None, None)}
    assert document.events[-1].details["result"]["metrics"] == {"combined_score": None}
    assert (document.run.scaffold, document.run.seed, document.summary.usage) == (None, None, None)
    assert (document.summary.best_candidate_id, document.summary.invalid_evaluation_count) == (
        "a",
        2,
    )


def test_reused_ids_and_parents_without_a_row(tmp_path):
    rows = [
        program(0, "a", None, 1.0),
        program(1, "a", "a", 2.0),
        program(1, "b", "a", 3.0),
        program(2, "c", "migrant", 4.0),
    ]
    document = run_dir_to_etif(write_lines(tmp_path / "any.jsonl", rows))
    assert lineage(document) == {
        "a": [],
        "a#2": ["a"],
        "b": ["a#2"],
        "migrant": [],
        "c": ["migrant"],
    }
    _, again, b, migrant, c = document.candidates
    assert (again.attributes, b.attributes) == ({"source_id": "a"}, {"parent_is_ambiguous": True})
    assert (b.generation, migrant.content, migrant.generation, c.generation) == (
        2,
        None,
        None,
        None,
    )
    assert document.summary.evaluation_count == 4


NAMES = st.sampled_from(["a", "b", "a#2", "c"])


@given(st.lists(st.tuples(st.integers(0, 3), NAMES, st.none() | NAMES, st.floats()), min_size=1))
def test_any_tangle_of_ids_survives_both_versions(tmp_path_factory, rows):
    folder = tmp_path_factory.mktemp("tangle")
    document = run_dir_to_etif(
        write_lines(folder / "trajectory.jsonl", [program(*row) for row in rows])
    )
    assert document.summary.evaluation_count == len(rows)
    export_etif(folder, folder / "old.json", "v0.1")
    back = run_dir_to_etif(folder / "old.json")
    assert lineage(back) == lineage(document)
    assert [made.content for made in back.candidates] == [
        made.content for made in document.candidates
    ]
    assert back.summary == document.summary


def test_a_bad_row_is_named_by_its_line(tmp_path):
    write_lines(tmp_path / "trajectory.jsonl", [program(0, "a", None, 1.0), {"iteration": 1}])
    with pytest.raises(EtifError, match="line 2: a row needs an `id` or an `event`"):
        run_dir_to_etif(tmp_path)


def test_an_openevolve_trace_with_failures_migrants_and_checkpoints(tmp_path):
    usage = {"prompt_tokens": 5, "completion_tokens": 2, "total_tokens": 7, "model": "m"}
    metadata = {"token_usage": usage, "evolution_mode": "full_rewrite"}
    rows = [
        child(1, "a", "seed", metadata=metadata, parent_code="# seed"),
        child(3, "b", "migrant", 2, child_metrics={"error": 0.0, "timeout": True}),
    ]
    write_lines(tmp_path / "evolution_trace.jsonl", rows)
    failure = {
        "iteration": 2,
        "timestamp": 1_800_000_002,
        "error": "No diffs",
        "token_usage": usage,
    }
    write_lines(tmp_path / "evolution_trace_failures.jsonl", [failure])
    programs = tmp_path / "checkpoints/checkpoint_3/programs"
    programs.mkdir(parents=True)
    (programs / "migrant.json").write_text('{"code": "# a", "parent_id": "a"}')

    document = run_dir_to_etif(tmp_path)
    assert kinds(document) == [
        "proposal/initialize completed",
        "evaluation/evaluate completed",
        "model_call/generate completed",
        "proposal/rewrite completed",
        "evaluation/evaluate completed",
        "model_call/generate completed",
        "proposal/generate failed",
        "proposal/snapshot completed",
        "evaluation/reuse completed",
        "proposal/generate completed",
        "evaluation/evaluate completed",
    ]
    assert lineage(document) == {"seed": [], "a": ["seed"], "migrant": ["a"], "b": ["migrant"]}
    assert [made.content for made in document.candidates] == ["# seed", None, "# a", None]
    assert document.events[3].recorded_at == "2027-01-15T08:00:01.000Z"
    assert document.events[4].details["result"]["is_valid"] is None
    assert (document.summary.best_candidate_id, document.summary.usage) == ("a", Usage(10, 4, 14))


def test_compressed_and_whole_file_traces_are_read_alike(tmp_path):
    rows = [child(1, "a", "seed")]
    plain = write_lines(tmp_path / "evolution_trace.jsonl", rows)
    (tmp_path / "t.jsonl.gz").write_bytes(gzip.compress(plain.read_bytes()))
    (tmp_path / "t.json").write_text(json.dumps({"metadata": {}, "traces": rows}))
    assert run_dir_to_etif(tmp_path / "t.jsonl.gz") == run_dir_to_etif(plain)
    assert run_dir_to_etif(tmp_path / "t.json") == run_dir_to_etif(plain)


@pytest.mark.parametrize("schema", ["v1.1", "v0.1"])
@pytest.mark.parametrize("source", ["trajectory.jsonl", "evolution_trace.jsonl", "etif.json"])
def test_no_api_key_reaches_an_export(tmp_path, source, schema):
    config = {"proposer": {"models": [{"api_key": KEY}]}}
    echo = f"print('{KEY}')"
    if source == "etif.json":
        record = v01([genome_step({"inline": echo})], effective_config=config)
    else:
        (tmp_path / "config.yaml").write_text(json.dumps(config))
        legacy = source == "trajectory.jsonl"
        record = (
            program(0, "a", None, 1.0, content=echo)
            if legacy
            else child(1, "a", "s", child_code=echo)
        )
    write_lines(tmp_path / source, [record])
    export_etif(tmp_path, tmp_path / "out.json", schema)
    text = (tmp_path / "out.json").read_text()
    assert KEY not in text
    assert "print('[redacted]')" in text


def test_a_config_is_neither_executed_nor_quoted(tmp_path):
    write_lines(tmp_path / "trajectory.jsonl", [program(0, "a", None, 1.0)])
    (tmp_path / "config.yaml").write_text(f"api_key: !!python/object/apply:str [{KEY}]")
    [problem] = validate_etif(tmp_path)
    assert "config.yaml is not plain YAML at line 1" in problem
    assert KEY not in problem


def test_v01_content_in_a_file_is_checked_and_brought_inline(tmp_path):
    content = {"path": "big.py", "sha256": hashlib.sha256(b"# big").hexdigest(), "size_bytes": 5}
    write_lines(tmp_path / "etif.json", [v01([genome_step(content, island=2)])])
    (tmp_path / "big.py").write_text("# big")
    document = run_dir_to_etif(tmp_path)
    assert (document.candidates[0].content, document.candidates[0].attributes) == (
        "# big",
        {"island": 2},
    )
    assert (document.run.scaffold, document.run.task, document.run.seed) == ("topk", "t", 3)
    (tmp_path / "big.py").write_text("# bug")
    assert "differs from its size or SHA-256" in validate_etif(tmp_path)[0]


def test_v01_has_a_step_per_solution(run):
    export_etif(run, run / "old.json", "v0.1")
    document = json.loads((run / "old.json").read_bytes())
    steps = document["steps"]
    assert [step["step_id"] for step in steps] == list(range(1, 8))
    _, best, cheat, _, cross, crash, skipped = steps
    assert best["admission"] == {"admitted": True, "new_best": True}
    assert best["evaluation"]["metrics"] == {"combined_score": -1.0}
    assert (cheat["genome"]["valid"], cheat["admission"]["admitted"]) == (False, False)
    assert (cross["genome"]["parent_ids"], "evaluation" in cross) == (["seed", "child"], False)
    assert (crash["event"], skipped["event"]) == ({"type": "failed"}, {"type": "no_diff"})
    assert (document["final_metrics"]["best_id"], document["scaffold"]["seed"]) == ("child", 7)


@pytest.mark.skipif(
    not GALAPAGOS_PYTHON,
    reason="set EVOSTUDY_GALAPAGOS_PYTHON to a Python with open-galapagos 0.4.0",
)
def test_galapagos_accepts_our_v01(run, tmp_path):
    orphan = write_lines(tmp_path / "trajectory.jsonl", [program(1, "a", "a", float("nan"))])
    export_etif(run, tmp_path / "ours.json", "v0.1")
    export_etif(orphan, tmp_path / "orphan.json", "v0.1")
    code = (
        "from galapagos.trajectory import EvolutionaryTrajectory as T\n"
        "for name in ('ours.json', 'orphan.json'):\n"
        "    print(len(T.model_validate_json(open(name).read()).steps))"
    )
    counts = subprocess.check_output([GALAPAGOS_PYTHON, "-c", code], cwd=tmp_path, text=True)
    assert counts.split() == ["7", "2"]


@pytest.mark.skipif(not CORPUS, reason="set EVOSTUDY_CORPUS")
@pytest.mark.parametrize(
    ("folder", "file", "model_calls"),
    [
        ("galapagos-0.4.0-run", "", 0),
        ("galapagos-0.4.0-run", "etif.json", 0),
        ("openevolve-0.4.1-run", "", 12),
    ],
)
def test_real_runs_keep_the_best_program_that_their_producer_named(folder, file, model_calls):
    folder = Path(CORPUS, folder)
    best = json.loads((folder / "best/best_program_info.json").read_text())
    document = run_dir_to_etif(folder / file)
    summary = document.summary
    assert (summary.candidate_count, summary.evaluation_count) == (13, 13)
    assert (summary.best_candidate_id, summary.model_call_count) == (best["id"], model_calls)
    sources = {made.candidate_id: made.content for made in document.candidates}
    assert sources[best["id"]] == (folder / "best/best_program.py").read_text()
