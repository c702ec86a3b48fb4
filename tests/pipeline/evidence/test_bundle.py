import hashlib
import random
import re
import shutil
import zipfile

import msgspec
import pytest

from evostudy import Refusal, ResultError, compare, load_bundle, validate
from evostudy.pipeline.evidence import publish_bundle, replay_winners
from evostudy.pipeline.evidence._bundle import BundleManifest
from evostudy.pipeline.evidence._final_test import finalize
from evostudy.pipeline.storage import open_store
from evostudy.pipeline.study import load_study
from tests.studies import (
    COUNTED_FINAL,
    MODEL,
    OWN,
    fill,
    final_calls,
    launch,
    write_files,
    write_study,
)

ARMS = {"random": {"method": "random"}, "de": {"method": "de", "population": 8}}
BIASED = MODEL.replace("** 2)", "** 2) + float(os.environ.get('BIAS', 0))").replace(
    "import time", "import os, time"
)


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    folder = tmp_path_factory.mktemp("published")
    files = {"model.py": BIASED + COUNTED_FINAL}
    study = write_study(
        folder, files, arms=ARMS, problems={"own": OWN | {"final": "model.py:test"}}
    )
    with launch(study) as opened:
        fill(opened)
        finalize(opened)
        return folder, publish_bundle(opened)


@pytest.fixture
def copy(published, tmp_path):
    return shutil.copytree(published[1].location, tmp_path / "copy")


def errors(location, options=None):
    return [
        finding.file
        for finding in validate(location, options, strict=True)
        if finding.severity == "error"
    ]


def reseal(folder, **changes):
    """What a careful forger would do after an edit."""
    manifest = msgspec.json.decode((folder / "bundle.json").read_bytes(), type=BundleManifest)
    files = {
        path: hashlib.sha256((folder / path).read_bytes()).hexdigest() for path in manifest.files
    }
    (folder / "bundle.json").write_bytes(
        msgspec.structs.replace(manifest, files=files, **changes).encode()
    )


def change_a_digit(content, generator):
    at = generator.choice([match.start() for match in re.finditer(rb"\d", content)])
    return content[:at] + b"%d" % ((content[at] - 47) % 10) + content[at + 1 :]


def test_a_stray_manifest_does_not_stand_in_for_the_bundle(copy):
    (copy / "run.json").write_text('{"schema_version": 1}')
    (copy / "runs.csv").write_text("forged")
    assert "runs.csv" in errors(copy)


def test_a_copy_in_a_bucket_is_valid(copy, s3):
    files = open_store(str(copy))
    open_store(**s3).write_many(files.read_many(files.list("")))
    assert validate(s3["url"], s3["options"]) == []


def test_one_changed_digit_in_any_file_is_caught_and_named(copy, monkeypatch):
    monkeypatch.setattr("evostudy.pipeline.evidence._rechecking._check_derived", lambda bundle: [])
    generator = random.Random(0)
    for name in [*load_bundle(copy).manifest.files, *["bundle.json"] * 20]:
        original = (copy / name).read_bytes()
        if re.search(rb"\d", original):
            (copy / name).write_bytes(change_a_digit(original, generator))
            assert errors(copy) == [name]
            (copy / name).write_bytes(original)
    assert errors(copy) == []


def test_an_edit_with_matching_checksums_is_caught_by_recomputing(copy):
    figure = next(path for path in load_bundle(copy).manifest.files if path.endswith(".svg"))
    for name in ("tables/summary.csv", figure):
        (copy / name).write_bytes(change_a_digit((copy / name).read_bytes(), random.Random(0)))
    reseal(copy)
    assert errors(copy) == [figure, "tables/summary.csv"]

    reseal(copy, packages=load_bundle(copy).manifest.packages | {"matplotlib": "0.1"})
    found = [(finding.severity, finding.file) for finding in validate(copy)]
    assert found == [("note", "figures"), ("error", "tables/summary.csv")]


def test_another_machine_may_differ_only_by_rounding(copy):
    table = copy / "tables/summary.csv"
    median = load_bundle(copy).table("summary")["median"][0].as_py()
    original = table.read_text()
    for factor, machine, is_valid in [
        (1 + 1e-14, {}, False),
        (1 + 1e-14, {"processor": "other"}, True),
        (1 + 1e-9, {}, False),
    ]:
        table.write_text(original.replace(repr(median), repr(median * factor)))
        reseal(copy, **machine)
        assert (errors(copy) == []) == is_valid


def test_an_edited_raw_run_is_named(copy):
    with zipfile.ZipFile(copy / "runs.zip") as packed:
        files = {name: packed.read(name) for name in packed.namelist()}
    edited = next(name for name in files if name.endswith("convergence.csv"))
    with zipfile.ZipFile(copy / "runs.zip", "w") as packed:
        for name, content in files.items():
            packed.writestr(name, content.replace(b"\n1,", b"\n0,") if name == edited else content)
    reseal(copy)
    assert f"runs.zip/{edited}" in errors(copy)


def test_the_same_runs_give_the_same_id_and_a_damaged_bundle_is_rebuilt(published, tmp_path):
    folder = shutil.copytree(published[0], tmp_path / "moved")
    (folder / published[1].location.removeprefix(f"{published[0]}/") / "runs.csv").write_text(
        "damaged"
    )
    study = write_study(
        folder,
        arms=dict(reversed(ARMS.items())),
        problems={"own": OWN | {"final": "model.py:test"}},
    )
    with launch(study, "seeds=[2,1]") as opened:
        rebuilt = publish_bundle(opened)
    assert rebuilt.manifest.id[:12] in rebuilt.location
    assert (rebuilt.manifest.id, rebuilt.runs.num_rows) == (published[1].manifest.id, 4)


def test_a_bundle_gives_its_tables_and_raw_runs(published):
    bundle = published[1]
    row = bundle.runs.to_pylist()[0]
    assert (
        bundle.run("random", "own", 1).table("convergence")["best_quality"][-1].as_py()
        == row["best_at_budget"]
    )
    assert all(bundle.table(name).num_columns for name in bundle.table_names)


def test_replay_checks_the_winners_and_reads_no_final_data(published, tmp_path, monkeypatch):
    folder = shutil.copytree(published[0], tmp_path / "moved")

    def replayed():
        findings = replay_winners(published[1], load_study(str(folder / "study.yaml")))
        return [finding.message for finding in findings if finding.severity == "error"]

    assert replayed() == []
    monkeypatch.setenv("BIAS", "1e-6")
    assert len(replayed()) == len(final_calls(folder)) == 4
    write_files(folder, {"model.py": MODEL + COUNTED_FINAL})
    assert "its files differ" in replayed()[0]


def test_compare_counts_a_run_once_however_often_it_is_given(published, copy):
    found = compare([copy, published[0] / "evostudy-results" / "runs"])
    assert (found.runs.num_rows, found.summary["runs"].to_pylist(), found.warnings) == (
        8,
        [2, 2],
        [],
    )
    assert found.pairwise["verdict"].to_pylist() == ["inconclusive"]


def test_the_folder_of_a_studys_bundles_stands_for_its_latest(published, monkeypatch):
    folder, bundle = published
    monkeypatch.chdir(folder / "evostudy-results")
    for location in (folder / "evostudy-results/bundles/trial", "bundles/trial/"):
        assert load_bundle(location).location == bundle.location
    assert validate("bundles/trial") == []
    with pytest.raises(ResultError, match="STORE/bundles/STUDY"):
        load_bundle("bundles/other")


def test_every_runs_log_comes_as_one_table(published):
    bundle = published[1]
    logs = bundle.convergence().group_by(["arm", "seed"]).aggregate([("best_quality", "min")])
    assert {tuple(row.values()) for row in logs.to_pylist()} == {
        (row["arm"], row["seed"], row["best"]) for row in bundle.runs.to_pylist()
    }
    assert set(bundle.convergence(arm="de")["arm"].to_pylist()) == {"de"}
    with pytest.raises(ResultError, match="did you mean 'random'"):
        bundle.run("rand", "own", 1)


@pytest.mark.parametrize("place", ["memory://bucket/copy", "file"])
def test_a_copy_needs_a_local_folder(published, tmp_path, monkeypatch, place):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").touch()
    with pytest.raises(Refusal, match="name a local folder"):
        published[1].copy_to(place)


def test_a_copy_replaces_an_earlier_one_but_nothing_of_the_users(published, copy):
    bundle = load_bundle(copy)
    assert bundle.copy_to(copy) is bundle
    assert published[1].copy_to(copy).store.list("").keys() == published[1].store.list("").keys()
    for name in ("notes.txt", "tables/main.tex"):
        (copy / name).write_text("mine")
        with pytest.raises(Refusal, match="name a new folder"):
            published[1].copy_to(copy)
        assert (copy / name).read_text() == "mine"
        (copy / name).unlink()
