import json
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

from evostudy.pipeline.etif import (
    STREAM_FILE,
    EtifError,
    InvalidTrajectory,
    StatusCounts,
    Summary,
    TrajectoryWriter,
    UnsupportedSchema,
    Usage,
    candidate_ref,
    encode_final_evaluation,
    export_etif,
    json_schema,
    run_dir_to_etif,
    validate_etif,
)
from tests.pipeline.etif.recorded import LARGE_PAGE, evaluate, propose, read_lines, write_lines

PUBLISHED_SCHEMA = Path(__file__).parents[3] / "docs/schemas/etif-v1.1.json"


def store_final(run, *arguments):
    path, data = encode_final_evaluation(*arguments)
    (run / path).parent.mkdir(exist_ok=True)
    (run / path).write_bytes(data)


def test_the_summary_comes_from_the_events(run):
    assert run_dir_to_etif(str(run)).summary == Summary(
        event_count=30,
        candidate_count=6,
        event_type_counts={
            "adaptation": 1,
            "agent": 2,
            "checkpoint": 1,
            "evaluation": 8,
            "memory": 1,
            "model_call": 1,
            "population": 4,
            "proposal": 5,
            "run": 3,
            "selection": 2,
            "tool": 2,
        },
        model_call_count=1,
        evaluation_count=6,
        evaluation_stage_counts={"search": 5, "validation": 1},
        reused_evaluation_count=1,
        skipped_evaluation_count=1,
        failed_evaluation_count=1,
        invalid_evaluation_count=1,
        tool_call_count=2,
        tool_status_counts=StatusCounts(completed=1, failed=1),
        usage=Usage(101, 22, 123, 0.75),
        best_candidate_id="child",
        best_score=-1.0,
    )


def test_a_valid_zero_beats_a_negative_score(run):
    with TrajectoryWriter(run) as journal:
        propose(journal, "zero", ["seed"])
        evaluate(journal, "zero", 0.0)
    assert run_dir_to_etif(run).summary.best_candidate_id == "zero"


def test_one_unknown_cost_makes_the_total_unknown(run):
    with TrajectoryWriter(run) as journal:
        journal.emit("model_call", "generate", details={"usage": Usage(9, 8, 17, None)})
    assert run_dir_to_etif(run).summary.usage == Usage(110, 30, 140, None)


def test_identity_segments_provenance_and_sessions_come_from_the_events(run):
    document = run_dir_to_etif(run)
    facts = document.run
    assert document.schema_version == "ETIF-v1.1"
    assert (facts.run_id, facts.scaffold, facts.task, facts.seed) == ("r1", "any_name", "pack", 7)
    assert (facts.status, facts.termination_reason) == ("completed", "evaluations")
    assert facts.winner_candidate_id == "child"
    assert [(part.first_sequence, part.last_sequence, part.status) for part in facts.segments] == [
        (1, 15, "interrupted"),
        (16, 30, "completed"),
    ]
    assert document.provenance.config_sha256 == "ab"
    [session] = document.agent_sessions
    assert (session.agent_name, session.status, session.exit_code) == ("coder", "completed", 0)
    assert (run / session.native_trace.path).read_bytes() == b"transcript"
    assert document.extensions == {"legacy_projection": False}


def test_a_killed_run_has_no_status_and_its_open_session_ends_at_the_resume(run):
    with TrajectoryWriter(run) as journal:
        journal.emit("agent", "start", details={"session_id": "s2"})
        journal.emit("run", "resume")
    document = run_dir_to_etif(run)
    assert (document.run.status, document.run.winner_candidate_id) == (None, None)
    assert [session.status for session in document.agent_sessions] == ["completed", "interrupted"]


def test_candidates_move_to_the_root_and_events_are_otherwise_unchanged(run):
    export_etif(run, run / "etif.json")
    document, rows = json.loads((run / "etif.json").read_bytes()), read_lines(run / STREAM_FILE)
    assert document["candidates"] == [made for row in rows for made in row.pop("new_candidates")]
    assert {row.pop("schema_version") for row in rows} == {"trajectory-event-v1"}
    assert document["events"] == rows
    assert validate_etif(run) == []


def test_an_export_elsewhere_brings_its_artifacts_and_always_has_the_same_bytes(run, tmp_path):
    first, second, third = (tmp_path / name / "out.json" for name in "abc")
    export_etif(run, first)
    export_etif(run / STREAM_FILE, second)
    export_etif(first, third)
    assert first.read_bytes() == second.read_bytes() == third.read_bytes()
    assert validate_etif(third) == []
    assert {file.read_bytes() for file in third.parent.glob("etif_artifacts/*")} == {
        LARGE_PAGE.encode(),
        b"transcript",
    }


def test_an_export_overwrites_no_other_file_with_an_artifact(run, tmp_path):
    other = tmp_path / next(run.glob("etif_artifacts/*")).relative_to(run)
    other.parent.mkdir()
    other.write_text("mine")
    with pytest.raises(EtifError, match="in the way"):
        export_etif(run, tmp_path / "out.json")
    assert other.read_text() == "mine"


@pytest.mark.parametrize("schema", ["v1.1", "v0.1"])
def test_an_invalid_run_leaves_the_destination_as_it_was(run, tmp_path, schema):
    write_lines(run / STREAM_FILE, read_lines(run / STREAM_FILE)[1:])
    destination = tmp_path / "out/etif.json"
    destination.parent.mkdir()
    destination.write_text("earlier")
    with pytest.raises(InvalidTrajectory, match=r"propose_seed \[contiguous-sequence\]"):
        export_etif(run, destination, schema)
    assert [file.read_text() for file in destination.parent.iterdir()] == ["earlier"]


def test_the_source_is_never_the_destination(run):
    with pytest.raises(EtifError, match="being read"):
        export_etif(run, run / STREAM_FILE)


def test_final_tests_are_appended_and_change_no_search_result(run):
    before = run_dir_to_etif(run)
    store_final(run, "child", 5.0, {"gap": 1.0}, None, "b", "2027-01-01T00:00:00Z")
    store_final(run, "child", None, {}, "overlap", "a", "2027-01-02T00:00:00Z")
    after = run_dir_to_etif(run)
    good, bad = after.events[len(before.events) :]
    assert (good.event_type, good.action, good.sequence) == ("evaluation", "evaluate", 31)
    assert (good.inputs, good.outputs) == ([candidate_ref("child", "frozen_winner")], [])
    assert good.caused_by_event_ids == ["done"]
    assert good.details == {
        "evaluation_stage": "final",
        "data_split": "final",
        "result": {"is_valid": True, "metrics": {"gap": 1.0, "combined_score": 5.0}},
        "reason": None,
    }
    assert (bad.details["result"]["is_valid"], bad.details["reason"]) == (False, "overlap")
    assert (after.run, after.candidates) == (before.run, before.candidates)
    assert (after.summary.best_score, after.summary.evaluation_stage_counts["final"]) == (-1.0, 2)


def test_a_final_test_must_name_a_candidate_and_a_plain_opening(run):
    store_final(run, "ghost", 1.0, {}, None, "a", "2027-01-01T00:00:00Z")
    assert validate_etif(run) == [
        "evt_final_a [candidate-reference]: there is no candidate 'ghost'"
    ]
    with pytest.raises(EtifError, match="file name"):
        encode_final_evaluation("child", 1.0, {}, None, "../a", "2027-01-01T00:00:00Z")


def test_the_older_stream_name_is_read_alike(run):
    expected = run_dir_to_etif(run)
    (run / STREAM_FILE).rename(run / "evolution_events.jsonl")
    assert run_dir_to_etif(run) == expected


@pytest.mark.parametrize("line_end", [b"\r\n\r\n", b"\r"])
def test_a_stream_with_a_bom_and_other_line_ends_is_read_alike(run, line_end):
    expected, stream = run_dir_to_etif(run), run / STREAM_FILE
    stream.write_bytes(b"\xef\xbb\xbf" + stream.read_bytes().replace(b"\n", line_end))
    assert run_dir_to_etif(run) == expected
    assert validate_etif(run) == []
    with TrajectoryWriter(run) as journal:
        assert journal.event_count == len(expected.events)


def test_keys_that_another_producer_put_in_its_stream_are_not_exported(run):
    rows = read_lines(run / STREAM_FILE)
    rows[0]["details"]["config"] = {"api_key": "sk-1234567890", "max_tokens": 5}
    rows[5]["details"]["parameters"] = {"api_base": "http://me:sk-1234567890@127.0.0.1/v1"}
    write_lines(run / STREAM_FILE, rows)
    events = run_dir_to_etif(run).events
    assert events[0].details["config"] == {"api_key": "[redacted]", "max_tokens": 5}
    assert events[5].details["parameters"] == {"api_base": "http://me:[redacted]@127.0.0.1/v1"}


@pytest.mark.parametrize("version", ["v1.0", "0.3", "ETIF-v1.0"])
def test_versions_without_a_public_definition_are_refused(run, tmp_path, version):
    file = tmp_path / "etif.json"
    with pytest.raises(UnsupportedSchema, match="no public definition"):
        export_etif(run, file, version)
    file.write_text(json.dumps({"schema_version": f"ETIF-v{version[-3:]}"}))
    with pytest.raises(UnsupportedSchema, match="no public definition"):
        run_dir_to_etif(file)
    assert "no public definition" in validate_etif(file)[0]


def test_sources_are_told_from_other_files(run, tmp_path):
    export_etif(run, tmp_path / "any.json")
    assert run_dir_to_etif(tmp_path / "any.json") == run_dir_to_etif(run)
    (run / "copy.jsonl").write_bytes((run / STREAM_FILE).read_bytes())
    assert run_dir_to_etif(run / "copy.jsonl") == run_dir_to_etif(run)
    with pytest.raises(EtifError, match="holds no trajectory"):
        run_dir_to_etif(tmp_path)


def test_the_published_schema_is_current():
    assert PUBLISHED_SCHEMA.read_text() == json_schema(), "Regenerate it as docs/etif.md says."


def test_the_schema_accepts_an_export_and_demands_the_envelope(run):
    export_etif(run, run / "etif.json")
    document = json.loads((run / "etif.json").read_bytes())
    validator = jsonschema.Draft202012Validator(json.loads(json_schema()))
    validator.validate(document)
    del document["events"][0]["error"]
    assert not validator.is_valid(document)


def test_the_package_imports_nothing_heavy_and_no_other_part_of_the_product():
    code = "import sys, evostudy.pipeline.etif; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "yaml"} & set(modules)
    assert {name.split(".")[2] for name in modules if name.startswith("evostudy.pipeline.")} == {
        "etif"
    }
