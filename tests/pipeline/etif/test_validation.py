import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evostudy.pipeline.etif import (
    STREAM_FILE,
    TOOL_LEDGER_FILE,
    EtifError,
    export_etif,
    run_dir_to_etif,
    validate_etif,
)
from tests.pipeline.etif.recorded import read_lines, record_run, write_lines

ABSENT = object()
ERROR = {"error_type": "Oops", "message": "", "traceback": None}
CREATED_SEED = [{"entity_type": "candidate", "entity_id": "seed", "role": "created"}]

BREAKAGES = [
    # The event, the key changed, its new value, and the rule that this breaks.
    ("admit_seed", "sequence", 40, "contiguous-sequence"),
    ("select", "caused_by_event_ids", ["call"], "backward-cause"),
    ("select", "caused_by_event_ids", ["select"], "backward-cause"),
    ("select", "inputs.0.entity_id", "ghost", "candidate-reference"),
    ("select", "details.parent_candidate_id", "ghost", "candidate-reference"),
    ("select", "details.inspiration_candidate_ids", ["ghost"], "candidate-reference"),
    ("done", "outputs.0.entity_id", "ghost", "candidate-reference"),
    ("select", "outputs", CREATED_SEED, "single-creation"),
    ("propose_seed", "outputs", [], "single-creation"),
    ("select", "error", ABSENT, "envelope"),
    ("select", "island", 3, "envelope"),
    ("select", "event_type", "migration", "envelope"),
    ("select", "status", "invalid", "envelope"),
    ("select", "recorded_at", "yesterday", "envelope"),
    ("select", "duration_seconds", -1, "envelope"),
    ("select", "extensions", None, "envelope"),
    ("select", "error", ERROR, "status"),
    ("crash", "error", None, "status"),
    ("crash", "details.result", {"is_valid": True}, "evaluation-result"),
    ("search_seed", "status", "skipped", "evaluation-result"),
    ("search_seed", "details.result", None, "evaluation-result"),
    ("search_seed", "details.result.is_valid", "yes", "evaluation-result"),
    ("search_seed", "details.evaluation_stage", "final", "frozen-winner"),
    ("reject_cheat", "action", "admit", "invalid-excluded"),
    ("again", "details.parent_candidate_id", "cheat", "invalid-excluded"),
    ("migrate", "details.source_location", None, "migration"),
    ("call", "details.tooling.failed_call_count", 0, "tool-counts"),
    ("code", "details.result", "output", "tool-result"),
    ("code", "details.call_index", 1, "tool-order"),
    ("code", "details.round", 0, "tool-order"),
    ("code", "caused_by_event_ids", [], "tool-cause"),
    ("propose_child", "caused_by_event_ids", ["call", "search"], "tool-cause"),
    ("search", "details.result_media_type", None, "tool-result"),
    ("search", "details.result_artifact.sha256", "0" * 64, "artifact"),
    ("search", "details.result_artifact.size_bytes", 1, "artifact"),
    ("search", "details.result_artifact.path", "absent.txt", "artifact"),
]


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = record_run(tmp_path_factory.mktemp("exported"))
    export_etif(folder, folder / "etif.json")
    return folder


@pytest.fixture
def document(exported):
    return json.loads((exported / "etif.json").read_bytes())


def change(record, path, value):
    *route, last = (int(key) if key.isdigit() else key for key in path.split("."))
    for key in route:
        record = record[key]
    if value is ABSENT:
        del record[last]
    else:
        record[last] = value


def named(events, event_id):
    return next(event for event in events if event["event_id"] == event_id)


def problems_of(document, folder):
    (folder / "edited.json").write_text(json.dumps(document))
    return validate_etif(folder / "edited.json")


def assert_reported(problems, place, rule):
    assert any(text.startswith(f"{place} ") and f"[{rule}]" in text for text in problems), problems


@pytest.mark.parametrize(("event_id", "path", "value", "rule"), BREAKAGES)
def test_a_broken_event_is_named_with_its_rule(exported, document, event_id, path, value, rule):
    change(named(document["events"], event_id), path, value)
    assert_reported(problems_of(document, exported), event_id, rule)
    rows = read_lines(exported / STREAM_FILE)
    change(named(rows, event_id), path, value)
    assert_reported(validate_etif(write_lines(exported / "edited.jsonl", rows)), event_id, rule)


@pytest.mark.parametrize(
    ("path", "value", "place", "rule"),
    [
        ("events.3.event_id", "search_seed", "search_seed", "unique-event-id"),
        ("events.0", ABSENT, "propose_seed", "contiguous-sequence"),
        ("events.0.new_candidates", [], "evt_000001", "envelope"),
        ("candidates.1.candidate_id", "seed", "propose_child", "single-creation"),
        ("candidates.1.created_by_event_id", "nowhere", "nowhere", "single-creation"),
        ("candidates.1.parent_ids", ["cheat"], "propose_child", "parent-predates-child"),
        ("candidates.1.parent_ids", ["child"], "propose_child", "parent-predates-child"),
        ("candidates.1.parent_ids", ["ghost"], "propose_child", "parent-predates-child"),
        ("summary.best_score", 99.0, "summary", "summary"),
        ("summary.usage.cost_usd", 0.5, "summary", "summary"),
        ("summary.tool_status_counts.failed", ABSENT, "summary", "summary"),
        ("run.winner_candidate_id", "ghost", "run", "candidate-reference"),
        ("agent_sessions.0.ended_by_event_id", "ghost", "agent_sessions[0]", "agent-session"),
        ("agent_sessions.0.native_trace.size_bytes", 1, "agent_sessions[0]", "artifact"),
    ],
)
def test_a_broken_document_is_reported(exported, document, path, value, place, rule):
    change(document, path, value)
    assert_reported(problems_of(document, exported), place, rule)


def test_a_missing_section_is_named(exported, document):
    del document["provenance"]
    assert_reported(problems_of(document, exported), exported / "edited.json", "document")


def test_a_model_call_is_recorded_once(exported, document):
    named(document["events"], "again").update(event_type="model_call", details={"call_id": "c1"})
    assert_reported(problems_of(document, exported), "again", "model-call-once")


def test_another_producers_choices_are_accepted(exported, document):
    for event in document["events"]:
        event["sequence"] -= 1
    named(document["events"], "call")["outputs"] = [
        CREATED_SEED[0] | {"entity_id": "child", "role": "draft"}
    ]
    document.update(run={"host": "a"}, provenance={}, summary={"model_call_count": 1, "own": 2})
    assert problems_of(document, exported) == []
    assert run_dir_to_etif(exported / "edited.json").summary.best_candidate_id == "child"


@pytest.mark.parametrize("way_out", ["parent", "absolute", "link"])
def test_an_intact_artifact_outside_the_folder_is_refused(run, tmp_path, way_out):
    rows = read_lines(run / STREAM_FILE)
    artifact = named(rows, "search")["details"]["result_artifact"]
    outside = (run / artifact["path"]).rename(tmp_path / "outside.txt")
    (run / "link.txt").symlink_to(outside)
    artifact["path"] = {"parent": "../outside.txt", "absolute": str(outside), "link": "link.txt"}[
        way_out
    ]
    with pytest.raises(EtifError, match=r"search \[artifact\].*outside the trajectory's folder"):
        export_etif(write_lines(run / STREAM_FILE, rows), tmp_path / "out/etif.json")


def test_bare_nan_is_reported_but_can_still_be_exported(run):
    rows = read_lines(run / STREAM_FILE)
    change(named(rows, "search_seed"), "details.result.metrics.combined_score", float("nan"))
    assert_reported(validate_etif(write_lines(run / STREAM_FILE, rows)), "line 3", "envelope")
    assert run_dir_to_etif(run).events[2].details["result"]["metrics"]["combined_score"] is None


def test_a_ledger_must_match_the_stream(run):
    search, code = read_lines(run / TOOL_LEDGER_FILE)
    for rows in ([search], [search, code | {"iteration": 9}], [search, code, code]):
        write_lines(run / TOOL_LEDGER_FILE, rows)
        assert_reported(validate_etif(run), "code", "tool-ledger")


def test_a_kill_between_the_stream_and_the_ledger_is_no_problem(run):
    write_lines(run / STREAM_FILE, read_lines(run / STREAM_FILE)[:8])
    write_lines(run / TOOL_LEDGER_FILE, read_lines(run / TOOL_LEDGER_FILE)[:1])
    assert validate_etif(run) == []


def test_checking_stops_after_a_hundred_problems(exported, document):
    document["events"] *= 50
    assert problems_of(document, exported)[100:] == ["Stopped after 100 problems."]


@pytest.mark.parametrize("name", ["etif.json", STREAM_FILE, "trajectory.jsonl", "trace.jsonl.gz"])
@pytest.mark.parametrize(
    "data", [b"[]\n", b"{}\n", b"\xff\xfe{\x00\n", b"[" * 100_000 + b"\n", b"text"], ids=range(5)
)
def test_a_file_that_is_no_trajectory_is_a_problem_and_no_crash(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    assert validate_etif(tmp_path / name)


def paths_in(value, prefix=""):
    items = (
        value.items()
        if isinstance(value, dict)
        else enumerate(value)
        if isinstance(value, list)
        else ()
    )
    for key, item in items:
        yield f"{prefix}{key}"
        yield from paths_in(item, f"{prefix}{key}.")


@given(st.data(), st.sampled_from([ABSENT, None, -1, 0.5, "", "seed", [], [[]], {}, True]))
def test_whatever_passes_validation_can_be_exported_again(exported, data, value):
    document = json.loads((exported / "etif.json").read_bytes())
    change(document, data.draw(st.sampled_from(list(paths_in(document)))), value)
    if problems_of(document, exported):
        with pytest.raises(EtifError):
            export_etif(exported / "edited.json", exported / "again.json")
    else:
        for schema in ("v1.1", "v0.1"):
            export_etif(exported / "edited.json", exported / "again.json", schema)
            assert validate_etif(exported / "again.json") == []
