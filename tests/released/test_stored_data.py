"""Each archive here is a study with its store, as a release left it. Never edit one."""

import shutil
from pathlib import Path

import pytest

from evostudy import load_bundle, load_run, run_dir_to_etif, validate
from evostudy.pipeline.evidence import look_up_final_test
from tests.studies import launch

ARCHIVES = sorted(Path(__file__).parent.glob("*.zip"))


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda archive: archive.stem)
def test_what_a_release_stored_still_opens_whole(archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path)
    (bundle,) = tmp_path.glob("evostudy-results/bundles/*/*")
    assert [finding for finding in validate(bundle) if finding.severity != "note"] == []
    runs = [file.parent for file in tmp_path.rglob("run.json")]
    assert {load_run(run, strict=True).manifest.status for run in runs} == {"completed", "skipped"}
    assert len(runs) == load_bundle(bundle).runs.num_rows + 1  # One is a native job's.
    (trajectory,) = tmp_path.rglob("evolutionary_trajectory.jsonl")
    assert run_dir_to_etif(trajectory.parent).events[-1].details["evaluation_stage"] == "final"
    with launch(str(tmp_path / "study.yaml"), read_only=True) as opened:
        assert len(look_up_final_test(opened).record.openings) == 1
