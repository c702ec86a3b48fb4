import hashlib
import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evostudy.pipeline.etif import (
    STREAM_FILE,
    TOOL_LEDGER_FILE,
    EtifError,
    InvalidTrajectory,
    TrajectoryWriter,
    candidate_ref,
    new_candidate,
    read_rows,
    validate_etif,
)
from tests.pipeline.etif.recorded import LARGE_PAGE, call_tool, propose, read_lines, record_run

SNAPSHOT = f"checkpoints/checkpoint_1/{TOOL_LEDGER_FILE}"
JSON_VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


def contents(folder):
    return {
        file.relative_to(folder): file.read_bytes() for file in folder.rglob("*") if file.is_file()
    }


def test_a_row_is_readable_with_its_whole_envelope_before_the_writer_closes(tmp_path):
    with TrajectoryWriter(tmp_path) as journal:
        journal.emit("memory", "write", recorded_at=None)
        assert read_lines(tmp_path / STREAM_FILE) == [
            {
                "event_id": "evt_000001",
                "sequence": 1,
                "recorded_at": None,
                "iteration": None,
                "attempt_number": None,
                "evolution_track": "solution",
                "event_type": "memory",
                "action": "write",
                "status": "completed",
                "component": None,
                "caused_by_event_ids": [],
                "inputs": [],
                "outputs": [],
                "duration_seconds": None,
                "error": None,
                "details": {},
                "extensions": {},
                "schema_version": "trajectory-event-v1",
                "new_candidates": [],
            }
        ]
    assert (tmp_path / TOOL_LEDGER_FILE).read_bytes() == b""


def test_awkward_values_become_strict_json(tmp_path):
    values = [float("nan"), -np.inf, np.float32(0.5), np.arange(2), "a\ud800", "\u2028"]
    with TrajectoryWriter(tmp_path) as journal:
        call_tool(journal, values)
    assert next(read_rows(tmp_path)).details["result"] == [None, None, 0.5, [0, 1], "a?", "\u2028"]
    assert validate_etif(tmp_path) == []


@given(JSON_VALUES)
def test_a_tool_result_may_be_any_json_value(tmp_path_factory, value):
    folder = tmp_path_factory.mktemp("any")
    with TrajectoryWriter(folder) as journal:
        call_tool(journal, value)
    assert next(read_rows(folder)).details["result"] == value


@pytest.mark.parametrize(
    ("result", "media_type", "read"),
    [
        (LARGE_PAGE, "text/plain", bytes.decode),
        ({"page": LARGE_PAGE}, "application/json", json.loads),
    ],
    ids=["text", "json"],
)
def test_a_large_result_is_stored_once_under_its_digest(tmp_path, result, media_type, read):
    with TrajectoryWriter(tmp_path) as journal:
        call_tool(journal, result)
        call_tool(journal, result)
    details = next(read_rows(tmp_path)).details
    [file] = (tmp_path / "etif_artifacts").iterdir()
    data = file.read_bytes()
    assert (details["result"], details["result_media_type"], read(data)) == (
        None,
        media_type,
        result,
    )
    assert details["result_artifact"] == {
        "path": f"etif_artifacts/{file.name}",
        "sha256": hashlib.sha256(data).hexdigest(),
        "size_bytes": len(data),
    }


@pytest.mark.parametrize(
    ("fields", "rule"),
    [
        ({"event_id": "propose_seed"}, "unique-event-id"),
        ({"caused_by_event_ids": ["later"]}, "backward-cause"),
        ({"inputs": [candidate_ref("ghost", "parent")]}, "candidate-reference"),
        ({"new_candidates": [new_candidate("seed", "", generation=0)]}, "single-creation"),
        ({"status": "done"}, "envelope"),
    ],
)
def test_a_bad_event_is_refused_and_leaves_no_trace(tmp_path, fields, rule):
    with TrajectoryWriter(tmp_path) as journal:
        propose(journal, "seed")
        with pytest.raises(InvalidTrajectory, match=rule):
            call_tool(journal, **fields)
        assert call_tool(journal).sequence == 2
    assert len(read_lines(tmp_path / TOOL_LEDGER_FILE)) == 1
    assert validate_etif(tmp_path) == []


def test_threads_share_one_timeline(tmp_path):
    with TrajectoryWriter(tmp_path) as journal, ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda result: call_tool(journal, result), range(200)))
    assert sorted(row.details["result"] for row in read_rows(tmp_path)) == list(range(200))
    assert validate_etif(tmp_path) == []


def test_the_ledger_is_the_streams_tool_rows_and_a_snapshot_stops_at_its_checkpoint(run):
    with TrajectoryWriter(run) as journal:
        call_tool(journal)
    calls = [row for row in read_lines(run / STREAM_FILE) if row["event_type"] == "tool"]
    assert len(calls) == 3
    assert read_lines(run / TOOL_LEDGER_FILE) == calls
    assert read_lines(run / SNAPSHOT) == calls[:2]


@pytest.fixture(scope="module")
def whole_run(tmp_path_factory):
    return record_run(tmp_path_factory.mktemp("whole"))


@given(st.data())
def test_files_cut_at_any_byte_continue_from_the_last_whole_row(whole_run, tmp_path_factory, data):
    folder = shutil.copytree(whole_run, tmp_path_factory.mktemp("cut"), dirs_exist_ok=True)
    for name in (SNAPSHOT, TOOL_LEDGER_FILE, STREAM_FILE):
        whole = (folder / name).read_bytes()
        cut = data.draw(st.integers(0, len(whole)))
        (folder / name).write_bytes(whole[:cut])
    survivors = whole[: cut + 1].count(b"\n")
    assert len(list(read_rows(folder))) == survivors
    with TrajectoryWriter(folder) as journal:
        assert call_tool(journal).sequence == survivors + 1
    assert validate_etif(folder) == []


def test_a_last_row_that_lacks_only_its_line_break_is_kept(run):
    before = contents(run)
    (run / STREAM_FILE).write_bytes((run / STREAM_FILE).read_bytes()[:-1])
    TrajectoryWriter(run).close()
    assert contents(run) == before


def test_lost_and_doubled_ledger_rows_are_reconciled_by_event_id(run):
    before = contents(run)
    ledger = run / TOOL_LEDGER_FILE
    ledger.write_bytes(ledger.read_bytes().splitlines(keepends=True)[1] * 2 + b'{"event_')
    (run / SNAPSHOT).unlink()
    TrajectoryWriter(run).close()
    assert contents(run) == before


def test_calls_that_the_stream_lost_are_set_aside_once(run):
    calls = read_lines(run / TOOL_LEDGER_FILE)
    stream = run / STREAM_FILE
    stream.write_bytes(b"".join(stream.read_bytes().splitlines(keepends=True)[:7]))
    for _ in range(2):
        TrajectoryWriter(run).close()
    assert read_lines(run / TOOL_LEDGER_FILE) == read_lines(run / SNAPSHOT) == calls[:1]
    assert read_lines(run / "tool_calling_orphans.jsonl") == calls[1:]


def test_a_new_attempt_continues_a_copy_and_leaves_the_old_one_alone(run, tmp_path):
    whole = contents(run)
    with (run / STREAM_FILE).open("ab") as stream:
        stream.write(b'{"event_id": "torn')
    torn = contents(run)
    TrajectoryWriter(tmp_path / "next", previous=run).close()
    assert contents(run) == torn
    assert contents(tmp_path / "next") == whole


def test_damage_before_the_last_line_is_an_error_and_nothing_is_dropped(run):
    lines = (run / STREAM_FILE).read_bytes().splitlines(keepends=True)
    (run / STREAM_FILE).write_bytes(b"".join([*lines[:2], b"{oops\n", *lines[3:]]))
    before = contents(run)
    for attempt in (lambda: list(read_rows(run)), lambda: TrajectoryWriter(run)):
        with pytest.raises(EtifError, match="line 3"):
            attempt()
    assert contents(run) == before
