import csv
import json
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evostudy import Refusal, ResultError, compare, load_run, validate
from evostudy.pipeline.results import (
    check_run,
    decode_table,
    encode_manifest,
    encode_record,
    encode_table,
    open_run,
    parse_json,
    verified_payloads,
)

MANIFEST = {
    "schema_version": 1,
    "tutorial": "toy",
    "formulation": "mo",
    "command": "toy --seed 1",
    "seed": 1,
    "workers": 1,
    "requested_evaluations": 10,
    "actual_evaluations": 12,
    "elapsed_seconds": 0.5,
    "objectives": [{"column": "objective_a", "label": "A"}],
    "descriptors": [],
    "artifacts": {"pareto": "pareto.csv"},
}
PARETO = "point_id,feasible,selected,objective_a,constraint_c,decision_0\n0,1,1,0.25,-1,1e-7\n1,0,0,1.5,2,3\n"
ARCHIVE = "niche_id,grid_x,grid_y,quality_train,descriptor_a_train,visit_count,decision_0\n"
SKIPPED = {"status": "skipped", "reason": "why", "actual_evaluations": None, "artifacts": {}}
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text("a./\ud800é", max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("xy"), inner),
    max_leaves=3,
)


def write_run(folder, files=None, **keys):
    for name, text in (
        {"pareto.csv": PARETO, "run.json": json.dumps(MANIFEST | keys)} | (files or {})
    ).items():
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def found(folder, severity, **options):
    return " | ".join(str(f) for f in validate(folder, **options) if f.severity == severity)


@pytest.mark.parametrize(
    ("keys", "files", "named"),
    [
        ({"schema_version": 2}, {}, "schema_version 2"),
        ({"status": "great"}, {}, "status"),
        ({"artifacts": {"x": "../secret.csv"}}, {}, "leaves the folder"),
        ({"artifacts": {"x": "/etc/hostname"}}, {}, "leaves the folder"),
        ({"artifacts": {"x": "C:\\x.csv"}}, {}, "leaves the folder"),
        ({"artifacts": {"x": "absent.csv"}}, {}, "absent.csv: is missing"),
        (SKIPPED | {"actual_evaluations": 5}, {}, "never executed"),
        ({"actual_evaluations": -1}, {}, "actual_evaluations is -1"),
        ({"runner": {"accounting_complete": False}}, {}, "accounting is not complete"),
        ({"checksums": {"pareto.csv": "00"}}, {}, "pareto.csv: does not match its checksum"),
        (
            {},
            {"pareto.csv": PARETO.replace("-1", "0.1")},
            "row 1 is marked feasible, but constraint_c",
        ),
        ({}, {"pareto.csv": PARETO.replace("0.25", "#REF!")}, "objective_a"),
        (
            {},
            {
                "pareto.csv": PARETO.replace(",", ";")
                .replace("0.25", "0,25")
                .replace("1.5", "1.500")
            },
            "plain numbers, but has '1.500'",
        ),
        ({}, {"pareto.csv": PARETO + "2,1\n"}, "pareto.csv: is not a CSV file"),
        ({}, {"pareto.csv": PARETO.encode("utf-16")}, "not UTF-8"),
        ({}, {"run.json": "[" * 100_000}, "more than 100 levels"),
        ({"own": json.loads("[" * 100 + "]" * 100)}, {}, "more than 100 levels"),
        ({}, {"run.json": '{"seed": 1, "seed": 2}'}, "repeats the key 'seed'; keep one"),
        ({"tutorial": 2026}, {}, "$.tutorial"),
        (
            {"artifacts": {"r": "r.jsonl"}},
            {"r.jsonl": encode_record({"y": 1.5}, 3).rstrip()},
            "line 1 has the unknown schema_version 3",
        ),
        (
            {"artifacts": {"archive": "a.csv"}},
            {"a.csv": ARCHIVE + "0,0,0,inf,1,1,1\n"},
            "no finite quality",
        ),
        (
            {"artifacts": {"archive": "a.csv"}},
            {"a.csv": ARCHIVE + "0,0,0,1,1,1,1\n" * 2},
            "more than one elite",
        ),
        (
            {"artifacts": {"r": "r.jsonl"}},
            {"r.jsonl": encode_record({"y": 1.5}).replace(b"1.5", b"1.4")},
            "line 1 does not match",
        ),
        (
            {"formulation": "single_objective", "best": None, "feasible_results": 2},
            {},
            "but no best",
        ),
    ],
)
def test_an_error_names_its_cause(tmp_path, keys, files, named):
    assert named in found(write_run(tmp_path, files, **keys), "error")
    with pytest.raises(ResultError):
        load_run(tmp_path)


def test_a_link_out_of_the_folder_is_not_followed(tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "outside.csv").write_text(PARETO)
    (tmp_path / "run" / "link.csv").symlink_to(tmp_path / "outside.csv")
    assert "leaves the folder" in found(
        write_run(tmp_path / "run", artifacts={"pareto": "link.csv"}), "error"
    )


@pytest.mark.parametrize(
    "keys", [{"workers": 0}, {"artifacts": {"pareto": {"kind": "csv", "path": "pareto.csv"}}}]
)
def test_a_departure_is_an_error_only_when_strict(tmp_path, keys):
    write_run(tmp_path, **keys)
    assert load_run(tmp_path / "run.json").table("pareto").num_rows == 2
    assert found(tmp_path, "error", strict=True) == found(tmp_path, "warning") != ""


def test_a_torn_last_record_is_forgiven(tmp_path):
    files = {"r.jsonl": encode_record({"y": 1}) + encode_record({"y": 2})[:-9]}
    assert not found(
        write_run(tmp_path, files, artifacts={"retries": "r.jsonl"}), "error", strict=True
    )


def test_an_edit_of_a_sealed_manifest_shows(tmp_path):
    sealed = encode_manifest(MANIFEST | {"x": [1e-7, 1e22, -0.0, 2**70, "é\u2028"]})
    assert not found(write_run(tmp_path, {"run.json": sealed}), "error")
    assert "was changed" in found(
        write_run(tmp_path, {"run.json": sealed.replace(b"0.5", b"0.6")}), "error"
    )


def test_a_sealed_manifest_may_be_saved_again_in_any_layout(tmp_path):
    sealed = json.loads(encode_manifest(MANIFEST | {"own": {10: 1, 9: "é"}}))
    text = json.dumps(sealed, indent=4, sort_keys=True).replace("\n", "\r\n")
    for encoding in ("utf-8-sig", "utf-16"):
        assert load_run(write_run(tmp_path, {"run.json": text.encode(encoding)})).fields == sealed


def test_names_and_budgets_as_people_write_them(tmp_path):
    folder = tmp_path / "Étude 1 [final] 100%"
    folder.mkdir()
    text = json.dumps(MANIFEST | {"tutorial": "no", "artifacts": {"pareto": "Mon café.csv"}})
    write_run(folder, {"run.json": text.replace(": 10,", ": 1e4,"), "Mon café.csv": PARETO})
    run = load_run(folder, strict=True)
    assert (run.manifest.tutorial, run.manifest.requested_evaluations) == ("no", 10_000)
    (folder / "run (1).json").write_text(text)
    with pytest.raises(Refusal, match=r"run \(1\).json is no run.json"):
        load_run(folder / "run (1).json")


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ('{"a":\n 10_000}', "line 2, column 4 .*without _"),
        ('{"a": no}', "double quotes"),
        ("{'a': 1}", "double quotes"),
        ('{"a": True}', "write true"),
        ('{"a": 1,}', "remove the comma"),
        ('// why\n{"a": 1}', "remove the comment"),
        ("```json\n{}\n```", "remove the Markdown fence"),
        ("", "ends too early"),
        ('{"a": "é"}', "save it as UTF-8"),
    ],
)
def test_a_slip_in_json_comes_with_its_remedy(text, advice):
    with pytest.raises(ValueError, match=advice):
        parse_json(text.encode("latin-1"))


@given(st.sampled_from([*MANIFEST, "best", "status", "runner", "qd", "manifest_digest"]), VALUES)
def test_any_value_in_a_manifest_is_read_or_named(key, value):
    files = {"run.json": json.dumps(MANIFEST | {key: value}), "pareto.csv": PARETO}

    def read(path):
        if path not in files:
            raise FileNotFoundError(path)
        return files[path].encode()

    try:
        check_run(run := open_run("here", read))
    except ResultError as error:
        is_right = str(error).startswith("run.json: ")
    else:
        is_right = json.dumps(run.fields) == files["run.json"]
    assert is_right


@given(st.lists(st.text(max_size=3), min_size=1, max_size=3), st.data())
def test_a_journal_with_a_changed_byte_gives_no_record_that_it_never_held(payloads, data):
    journal = bytearray(b"".join(map(encode_record, payloads)))
    at = data.draw(st.integers(0, len(journal) - 1))
    cut = list(map(json.loads, verified_payloads(bytes(journal[:at]), "j")))
    assert cut == payloads[: journal[: at + 1].count(b"\n")]
    journal[at] = data.draw(st.integers(0, 255))
    try:
        read = list(map(json.loads, verified_payloads(bytes(journal), "j")))
    except ResultError as error:
        is_right = str(error).startswith("j: line ")
    else:
        is_right = read in (payloads, payloads[:-1])
    assert is_right


@given(st.lists(st.floats(), min_size=1))
def test_an_array_is_written_as_its_list_is(values):
    columns = {"row": np.arange(2 * len(values))[::2], "y": np.array(values)}
    assert encode_table(columns) == encode_table({k: v.tolist() for k, v in columns.items()})


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + PARETO,
        PARETO.replace("\n", "\r\n"),
        "\n" + PARETO.replace("\n", "\n\n"),
        PARETO.rstrip(),
        PARETO + "  \n",
        PARETO.replace(",", ";"),
        PARETO.replace(",", "\t"),
        PARETO.replace(",", ";").replace(".", ","),
        PARETO.replace("\n", ",,\n") + ",,,,,,,\n",
        PARETO.replace(",", ", "),
        PARETO.replace("1e-7", "1.00E-07"),
    ],
)
def test_a_table_saved_by_a_spreadsheet_reads_the_same(saved):
    assert decode_table(saved.encode(), "t").equals(decode_table(PARETO.encode(), "t"))


def test_an_ambiguous_comma_is_not_guessed():
    with pytest.raises(ResultError, match="'20,096' could have decimals or thousands"):
        decode_table(b"evaluations;y\n20,096;1\n", "t")


@given(st.lists(st.none() | st.floats(allow_nan=False), min_size=1))
def test_floats_keep_every_bit(values):
    table = decode_table(encode_table({"row": list(range(len(values))), "y": values}), "t")
    assert [value if value is None else float(value) for value in table["y"].to_pylist()] == values


@given(st.text('ab1.,;\t"\r\n-e', max_size=40))
def test_any_text_is_a_table_or_an_error(text):
    try:
        rows = decode_table(text.encode(), "t.csv").num_rows
    except ResultError as error:
        rows = 0 if str(error).startswith("t.csv: ") else -1
    assert 0 <= rows <= len(text)


def corpus_runs():
    corpus = Path(os.environ.get("EVOSTUDY_CORPUS", "absent"), "fcmaes-rust")
    if not corpus.is_dir():
        return []
    with (corpus / "expected.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    return [pytest.param(corpus / row["run"], row["findings"], id=row["run"]) for row in rows]


@pytest.mark.parametrize(("folder", "findings"), corpus_runs())
def test_real_runs_read_as_their_model_labels_say(folder, findings):
    run = load_run(folder)
    assert run.manifest.tutorial
    # That a skipped arm did run shows only in the prose of its reason.
    conforms = findings.startswith(("ok", "ran-but-skipped"))
    assert bool(found(folder, "error", strict=True)) != conforms


def test_runs_without_definitions_are_only_described(tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
        write_run(tmp_path / name)
    found = compare([tmp_path])
    assert (found.runs["actual_evaluations"].to_pylist(), found.ranking) == ([12, 12], None)
    assert "not established" in found.warnings[0]
