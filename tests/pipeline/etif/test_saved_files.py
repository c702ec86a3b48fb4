"""Trajectories as editors and other programs save them, and past the limits."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evostudy import validate
from evostudy.cli import main
from evostudy.pipeline.etif import (
    STREAM_FILE,
    TOOL_LEDGER_FILE,
    EtifError,
    InvalidTrajectory,
    TrajectoryWriter,
    _document_check,
    encode_final_evaluation,
    export_etif,
    run_dir_to_etif,
    validate_etif,
)
from evostudy.pipeline.etif._batches import Batches
from evostudy.pipeline.etif._json import json_lines, parse
from evostudy.pipeline.storage import open_store
from tests.pipeline.etif.recorded import read_lines, record_run, write_lines

FILES = ["etif.json", STREAM_FILE]
STEP = {"iteration": 1, "id": "a", "parent_id": "b", "content": "x", "scores": {"s": 1}}
TRACE = {"iteration": 1, "child_id": "a", "parent_id": "b", "timestamp": 5, "generation": 1}
TRACE |= {"metadata": {}, "child_metrics": {}, "prompt": "p", "artifacts": {}}
TEXTS = st.text(':"\\{}u003aé', max_size=6)
VALUES = st.recursive(
    st.none() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=5,
)


@pytest.fixture
def exported(run):
    export_etif(run, run / "etif.json")
    return run


def edit(file, old, new):
    text = file.read_text("utf-8")
    assert old in text
    file.write_text(text.replace(old, new, 1), "utf-8")
    return file


def errors(location):
    return [str(finding) for finding in validate(location) if finding.severity == "error"]


@pytest.mark.parametrize("name", FILES)
def test_a_file_from_windows_under_any_name_gives_the_same_document(exported, name):
    saved = exported / f"Run é [1] 100% {name.upper()}"
    saved.write_bytes(b"\xef\xbb\xbf" + (exported / name).read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert validate(saved) == []
    assert run_dir_to_etif(saved) == run_dir_to_etif(exported)


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(
    ("old", "new", "advice"),
    [
        ('"sequence":2,', '"sequence":9,"sequence":2,', "'sequence' is repeated in propose_seed"),
        ('"combined_score":-3.0', '"combined_score":5,"combined_score":-3.0', "is repeated"),
        ('"sequence":2,', '"sequence":2e0,', "write a whole number"),
        ('"sequence":2,', '"sequence":0_2,', "_ in a number"),
        ('"event_id":"select"', '"event_id":5', "put it in double quotes"),
        ('"combined_score":-3.0', '"combined_score":-Infinity', "no NaN or Infinity"),
    ],
)
def test_a_mistake_is_named_with_its_remedy(exported, name, old, new, advice):
    (problem,) = validate_etif(edit(exported / name, old, new))
    assert advice in problem


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(
    ("save", "advice"),
    [(lambda text: text.encode("utf-16"), "save it as UTF-8"), (lambda text: b"", "copy")],
)
def test_an_empty_or_utf16_file_gets_one_message(exported, name, save, advice):
    (exported / name).write_bytes(save((exported / name).read_text("utf-8")))
    (problem,) = validate_etif(exported / name)
    assert advice in problem


def test_a_mistake_in_a_last_row_without_a_line_break_is_not_taken_for_a_crash(run):
    stream = run / STREAM_FILE
    stream.write_bytes(stream.read_bytes().removesuffix(b"}\n") + b",}")
    with pytest.raises(EtifError, match="trailing comma"):
        run_dir_to_etif(run)


@pytest.mark.parametrize("at_a_time", [3, 100])
def test_any_key_of_a_document_may_not_be_repeated(exported, monkeypatch, at_a_time):
    monkeypatch.setattr(_document_check, "_EVENTS_AT_A_TIME", at_a_time)
    file = exported / "etif.json"
    text = file.read_text()
    assert validate_etif(file) == []
    keys = list(re.finditer(r'(?<=[{,\s])"\w+":', text))
    for key in [*keys[::17], re.search('"events":', text), keys[-1]]:
        value = json.JSONDecoder().raw_decode(text[key.end() :].lstrip())[0]
        member = key[0] + json.dumps(value, separators=(",", ":"))
        file.write_text(f"{text[: key.start()]}{member},{text[key.start() :]}")
        assert "is repeated" in validate_etif(file)[0], member


def test_names_stay_apart_and_stay_text(tmp_path):
    names = ["no", "null", "1e4", "10_000", "007", "Élan vital", "élan vital", "e\u0301lan vital"]
    rows = [STEP | {"id": name, "parent_id": None, "iteration": 1.0} for name in names]
    document = run_dir_to_etif(write_lines(tmp_path / "trajectory.jsonl", rows))
    assert [candidate.candidate_id for candidate in document.candidates] == names


def refuse_repeated_keys(content, place):
    batches = Batches(content, place)
    batches.add(content)
    batches.refuse_repeated_keys()


@given(st.dictionaries(TEXTS, VALUES, min_size=1, max_size=3), st.booleans(), st.booleans())
def test_a_repeated_key_is_found_however_it_is_spelled(fields, is_inner, escapes_colons):
    text = json.dumps(fields).replace("u003a", "\\u003a" if escapes_colons else "u003a")
    repeated = f"{text[:-1]}, {text[1:]}"
    if is_inner:
        text, repeated = (f'{{"events": [1, {part}]}}' for part in (text, repeated))
    assert parse(text.encode(), "here") == json.loads(text)
    refuse_repeated_keys(text.encode(), "here")
    for read in (parse, refuse_repeated_keys):
        with pytest.raises(EtifError, match="is repeated"):
            read(repeated.encode(), "here")


@given(
    st.lists(st.dictionaries(TEXTS, VALUES, max_size=2), min_size=1, max_size=3),
    st.sampled_from([b"\n", b"\r\n", b"\r", b"\n \n"]),
    st.data(),
)
def test_lines_cut_anywhere_give_the_whole_rows(tmp_path_factory, rows, line_end, data):
    *whole, last = (json.dumps(row, ensure_ascii=False).encode() for row in rows)
    kept = data.draw(st.integers(0, len(last)))
    file = tmp_path_factory.getbasetemp() / "cut.jsonl"
    file.write_bytes(line_end.join([*whole, last[:kept]]))
    read = [parse(line, "here") for _, line in json_lines(file)]
    assert read == (rows if kept == len(last) else rows[:-1])


@pytest.mark.parametrize("row", [STEP, TRACE], ids=["galapagos", "openevolve"])
@given(st.data(), VALUES)
def test_any_value_in_an_older_row_is_exported_or_named(tmp_path_factory, row, data, value):
    changed = row | {data.draw(st.sampled_from(sorted(row))): value}
    file = write_lines(tmp_path_factory.getbasetemp() / "older.jsonl", [row, changed])
    if problems := validate_etif(file):
        assert "line 2" in problems[0]
    else:
        assert len(run_dir_to_etif(file).candidates) >= 2


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("depth", [200, 480, 940, 100_000])
def test_200_levels_are_read_and_more_never_crash(exported, name, depth):
    file = edit(exported / name, '"evaluations"}', f'"r","deep":{"[" * depth}{"]" * depth}}}')
    problems = validate_etif(file)
    try:
        export_etif(file, exported / "again.json")
    except EtifError as error:
        problems.append(str(error))
    assert all("keep to 200 levels" in problem for problem in problems)
    assert bool(problems) == {200: False, 100_000: True}.get(depth, bool(problems))


def test_the_writer_refuses_a_row_that_no_reader_would_take(tmp_path, monkeypatch):
    monkeypatch.setattr("evostudy.pipeline.etif._writer.MAX_LINE_BYTES", 1000)
    with TrajectoryWriter(tmp_path) as journal, pytest.raises(InvalidTrajectory, match="limit"):
        journal.emit("memory", "write", details={"content": "x" * 1000})


@pytest.mark.parametrize(
    ("name", "old", "new", "named"),
    [
        ("etif.json", "# child", "# other", "etif.json: propose_child [export]"),
        ("etif.json", '"a note"', '"another"', "[export]"),
        (TOOL_LEDGER_FILE, "no sandbox", "a sandbox", f"{STREAM_FILE}: code [tool-ledger]"),
    ],
)
def test_a_folders_derived_files_must_agree_with_its_stream(exported, name, old, new, named):
    assert errors(exported) == []
    edit(exported / name, old, new)
    (error,) = errors(exported)
    assert named in error


def test_an_export_may_precede_the_final_test_but_no_event_of_the_stream(exported):
    path, content = encode_final_evaluation("child", 1.0, {}, None, "a", "2026-01-01T00:00:00Z")
    (exported / path).parent.mkdir()
    (exported / path).write_bytes(content)
    assert errors(exported) == []
    with TrajectoryWriter(exported) as journal:
        journal.emit("run", "resume", event_id="later")
    assert "later [export]: this event is in the stream but missing" in errors(exported)[0]
    export_etif(exported, exported / "etif.json")
    write_lines(exported / STREAM_FILE, read_lines(exported / STREAM_FILE)[:-1])
    assert "[export]" in errors(exported)[0]


def test_other_programs_folders_are_validated(run, tmp_path):
    (run / "run.json").write_text('{"status": "done"}')
    assert [finding.severity for finding in validate(run)] == ["note"]
    (run / "run.json").write_text('{"tutorial": "ours"}')
    assert "schema_version" in errors(run)[0]
    write_lines(tmp_path / "evolution_trace.jsonl", [TRACE])
    assert validate(tmp_path) == []


def test_a_remote_file_is_exported_without_the_keys_in_the_config_beside_it(tmp_path):
    store = open_store(f"memory://{tmp_path.name}")
    store.write("config.yaml", b"proposer: {api_key: sk-very-secret}")
    store.write("trajectory.jsonl", json.dumps(STEP | {"content": "sk-very-secret"}).encode())
    assert main(["export", store.location("trajectory.jsonl"), "-o", str(tmp_path / "e.json")]) == 0
    assert run_dir_to_etif(tmp_path / "e.json").candidates[-1].content == "[redacted]"


def test_a_printed_export_says_that_its_artifacts_stay_behind(tmp_path, capfd):
    assert main(["export", str(record_run(tmp_path))]) == 0
    printed = capfd.readouterr()
    assert json.loads(printed.out)["schema_version"] == "ETIF-v1.1"
    assert "With -o FILE" in printed.err
