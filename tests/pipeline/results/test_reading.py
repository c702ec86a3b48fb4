import csv
import json
import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evostudy import ResultError, compare, load_run, validate
from evostudy.pipeline.results import decode_table, encode_manifest, encode_record, encode_table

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
        ({}, {"run.json": "[" * 100_000}, "not valid JSON"),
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
