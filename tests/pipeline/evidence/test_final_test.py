"""A final function that counts its calls shows who reads the final data, and when."""

import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from evostudy.pipeline.evidence import finalize, finalize_if_due, freeze_plan, look_up_final_test
from evostudy.pipeline.evidence._ledger import Ledger
from evostudy.pipeline.results import encode_manifest
from evostudy.pipeline.settings import Refusal
from tests.studies import (
    COUNTED_FINAL,
    MODEL,
    OWN,
    fill,
    final_calls,
    launch,
    manifests,
    run_cells,
    write_files,
    write_study,
)

STUDY = {
    "problems": {"own": OWN | {"final": "final.py:test"}},
    "arms": {"random": {"method": "random"}, "de": {"method": "de", "population": 8}},
}


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    folder = tmp_path_factory.mktemp("searched")
    run_cells(
        write_study(folder, {"model.py": MODEL, "final.py": COUNTED_FINAL}, **STUDY), "seeds=3"
    )
    return folder


@pytest.fixture
def folder(searched, tmp_path):
    return shutil.copytree(searched, tmp_path / "study")


def do(action, folder, *overrides, **options):
    with launch(str(folder / "study.yaml"), *overrides) as opened:
        fill(opened)
        return action(opened, **options)


def test_only_the_first_finalize_reads_and_only_included_winners(folder):
    excluded = "excluded_arms.de=superseded"
    assert do(look_up_final_test, folder, excluded).record.state == "unopened"
    assert final_calls(folder) == []
    first = do(finalize, folder, excluded)
    runs = manifests(str(folder / "study.yaml"))
    assert final_calls(folder) == [runs["random", "own", seed]["winner"]["x"] for seed in (1, 2)]
    assert sorted(stored.score.value for stored in first.scores["own"].values()) == sorted(
        runs["random", "own", seed]["best"]["y"] + 1 for seed in (1, 2)
    )
    plan = json.loads((folder / "evostudy-results" / first.draft.path).read_text())
    assert plan["excluded_arms"] == [{"name": "de", "reason": "superseded"}]
    for again in (
        do(finalize, folder, excluded),
        do(finalize, folder, excluded, reopen="no need"),
        do(finalize_if_due, folder, excluded, "name=renamed"),
    ):
        assert (again.scores, len(again.record.openings)) == (first.scores, 1)
    assert len(final_calls(folder)) == 2


@pytest.mark.parametrize(
    ("overrides", "files"),
    [
        (["seeds=3", "name=renamed"], {}),
        (["excluded_arms.de=lost"], {}),
        (["problems.own.final_data=[test.csv]"], {"test.csv": "1"}),
        ([], {"model.py": MODEL + "# unrelated\n"}),
        ([], {"final.py": COUNTED_FINAL.replace("+ 1", "+ 2")}),
        (
            ["problems.own.final=moved.py:check"],
            {"moved.py": COUNTED_FINAL.replace("def test", "def check")},
        ),
    ],
)
def test_a_changed_plan_is_withheld_until_it_is_reopened(folder, overrides, files):
    do(finalize, folder)
    write_files(folder, files)
    withheld = do(finalize_if_due, folder, *overrides)
    assert (withheld.record.state, withheld.scores) == ("withheld", {})
    with pytest.raises(Refusal, match=r"by the study 'trial', for another plan.*--reopen REASON"):
        do(finalize, folder, *overrides)
    assert len(final_calls(folder)) == 4
    reopened = do(finalize, folder, *overrides, reopen="a reviewer asked")
    assert reopened.record.state == "done"
    assert [opening.reason for opening in reopened.record.openings] == [None, "a reviewer asked"]


def test_scores_are_withheld_when_a_file_that_they_rest_on_changes(folder):
    write_files(
        folder,
        {"final.py": "def test(x): return float(open('truth.txt').read())", "truth.txt": "1"},
    )
    do(finalize, folder)
    write_files(folder, {"truth.txt": "2"})
    assert "truth.txt has changed" in do(finalize_if_due, folder).record.explanation
    scores = do(finalize, folder, reopen="corrected data").scores["own"]
    assert {stored.score.value for stored in scores.values()} == {2.0}


def test_a_crash_in_the_middle_resumes_the_same_plan(folder):
    dies_once = "    import os\n    if len(open('final-calls.txt').readlines()) == 2: os._exit(1)\n    return"
    write_files(folder, {"final.py": COUNTED_FINAL.replace("    return", dies_once)})
    assert len(do(finalize, folder).breakdowns) == 1
    assert len(do(finalize_if_due, folder).breakdowns) == 1
    resumed = do(finalize, folder)
    assert (resumed.breakdowns, len(resumed.record.openings)) == ([], 1)
    calls = final_calls(folder)
    assert calls[4:] == [calls[1]]


@pytest.mark.parametrize(("rival", "winners"), [("seeds=[2,3]", 1), ("name=same_plan", 2)])
def test_racing_finalizers_read_the_data_once(folder, monkeypatch, rival, winners):
    both_looked, claim = threading.Barrier(2), Ledger.claim

    def claim_together(*arguments):
        both_looked.wait(60)
        return claim(*arguments)

    def race(opened):
        with opened:
            try:
                return finalize(opened).record.state
            except Refusal:
                return "refused"

    monkeypatch.setattr(Ledger, "claim", claim_together)
    launches = [launch(str(folder / "study.yaml"), override) for override in ("seeds=2", rival)]
    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(race, launches)).count("done") == winners
    assert len(final_calls(folder)) == 4


def test_an_unfinished_study_is_not_frozen(folder):
    with launch(str(folder / "study.yaml"), "seeds=4") as opened:
        assert finalize_if_due(opened).record.state == "unopened"
        with pytest.raises(Refusal, match="2 cells have no result"):
            finalize(opened)
    assert final_calls(folder) == []


def test_a_run_changed_after_freezing_is_refused(folder):
    run = do(finalize, folder).draft.plan.arms[0].source_run
    file = folder / "evostudy-results" / run / "run.json"
    fields = json.loads(file.read_text())
    del fields["manifest_digest"]
    file.write_bytes(encode_manifest(fields | {"elapsed_seconds": 0.0}))
    with pytest.raises(Refusal, match="was changed after it was frozen"):
        do(finalize, folder)


@pytest.mark.parametrize(
    ("edit", "named"),
    [
        ({"excluded_arms": [{"name": "de", "reason": "x"}]}, "both included and excluded"),
        ({"frozen": False}, "not frozen"),
        ({"study": "other"}, "changed after it was frozen"),
    ],
)
def test_an_edited_plan_is_refused_before_any_read(folder, edit, named):
    file = folder / "evostudy-results" / do(freeze_plan, folder).path
    file.write_text(json.dumps(json.loads(file.read_text()) | edit))
    with pytest.raises(Refusal, match=named):
        do(finalize, folder)
    assert final_calls(folder) == []


def test_two_problems_with_one_search_keep_their_own_final_scores(folder):
    write_files(folder, {"final.py": "def test(x): return 111\ndef other(x): return 222"})
    study = write_study(
        folder, problems={**STUDY["problems"], "twin": OWN | {"final": "final.py:other"}}
    )
    with launch(study) as opened:
        scores = finalize(opened).scores
    assert {name: {s.score.value for s in scores[name].values()} for name in scores} == {
        "own": {111},
        "twin": {222},
    }


def test_declared_files_are_the_data_whichever_function_reads_them(folder):
    write_files(folder, {"a.csv": "1", "b.csv": "2"})
    do(finalize, folder, "problems.own.final_data=[a.csv]")
    states = [
        do(look_up_final_test, folder, "seeds=3", *declared).record.state
        for declared in (
            [],
            ["problems.own.final_data=[a.csv]"],
            ["problems.own.final_data=[b.csv]"],
        )
    ]
    assert states == ["withheld", "withheld", "unopened"]


def test_an_analysis_changed_after_the_opening_is_called_exploratory(folder):
    assert "exploratory" not in do(finalize, folder).record.explanation
    assert "exploratory" in do(look_up_final_test, folder, "analysis.alpha=0.4").record.explanation


def test_auto_waits_for_a_failed_cell(folder):
    write_files(folder, {"broken.py": "def loss(x): raise OSError"})
    study = write_study(
        folder, problems={**STUDY["problems"], "broken": OWN | {"objective": "broken.py:loss"}}
    )
    with launch(study) as opened:
        fill(opened)
        assert (finalize_if_due(opened).record.state, final_calls(folder)) == ("unopened", [])
        assert finalize(opened).record.state == "done"
