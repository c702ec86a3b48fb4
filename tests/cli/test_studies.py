"""Whole studies, through the command line and Dagster."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from evostudy import load_bundle, load_run, run_dir_to_etif
from evostudy.assets.instance import open_instance
from tests import paid
from tests.studies import (
    COUNTED_FINAL,
    MODEL,
    OWN,
    all_bytes,
    final_calls,
    write_files,
    write_study,
)

WITH_FINAL = {
    "files": {"model.py": MODEL.replace("time.time()", "print('noise')") + COUNTED_FINAL},
    "problems": {"own": OWN | {"final": "model.py:test"}},
    "arms": {"de": {"method": "de"}, "old": {"method": "random"}},
    "excluded_arms": {"old": "superseded_by_de"},
}


def statuses(printed):
    return [(run["arm"], run["status"], run["cached"]) for run in printed.json["runs"]]


def test_a_manual_study_from_dry_run_to_reopening(evostudy, tmp_path):
    study = write_study(tmp_path, name="manual study", **WITH_FINAL)
    planned = evostudy("run", study, "--dry-run", "--json", "seeds=3").json["arms"]
    assert [(arm["planned"], arm["to_run"], arm["evaluations"]) for arm in planned] == [
        (3, 3, 120),
        (3, 0, 0),
    ]
    assert evostudy("status", study, "--json").json["bundle"] is None
    assert not (tmp_path / "evostudy-results").exists()
    assert evostudy("finalize", study).code == 2

    first = evostudy("run", study, "--json")
    assert (first.code, statuses(first)) == (
        0,
        [("de", "completed", False)] * 2 + [("old", "skipped", False)] * 2,
    )
    assert "4/4" in first.err
    for run in first.json["runs"]:
        assert load_run(run["path"], strict=True).manifest.tutorial == "manual study"
    again = evostudy("run", study, "--json", "execution.workers=2")
    assert (again.json["bundle"], {cached for *_, cached in statuses(again)}) == (
        first.json["bundle"],
        {True},
    )
    assert final_calls(tmp_path) == []

    final = load_bundle(evostudy("finalize", study, "--json").json["bundle"])
    assert final.runs["final"].null_count == len(final_calls(tmp_path)) == 2
    assert "study-plan.json" in final.manifest.files
    assert final.location in evostudy("status", study).out

    changed = evostudy("run", study, "seeds=3")
    assert (changed.code, "--reopen REASON" in changed.out) == (0, True)
    assert "Best on own, by de with seed" in changed.out
    assert evostudy("finalize", study, "seeds=3").code == 2
    reopened = load_bundle(
        evostudy("finalize", study, "seeds=3", "--reopen", "<more> seeds", "--json").json["bundle"]
    )
    assert "&lt;more&gt; seeds" in reopened.file("report.html").read_text()
    assert len(final_calls(tmp_path)) == 5
    with open_instance() as instance:
        jobs = [
            run.job_name
            for run in instance.get_runs()
            if run.tags["evostudy/study"] == "manual study"
        ]
    assert (len(jobs), len(set(jobs))) == (7, 2)


def test_a_failed_run_keeps_its_row_and_exits_1(evostudy, tmp_path):
    files = {"model.py": MODEL + "def broken(x): raise KeyError('gone')"}
    study = write_study(
        tmp_path,
        files,
        problems={"own": OWN, "broken": OWN | {"objective": "model.py:broken"}},
        seeds=1,
    )
    printed = evostudy("run", study, "--json")
    assert (printed.code, "failed: random on broken, seed 1: KeyError: 'gone'" in printed.err) == (
        1,
        True,
    )
    assert load_bundle(printed.json["bundle"]).runs["status"].to_pylist() == ["completed", "failed"]
    partial = evostudy("bundle", study, "seeds=2", "--json").json["bundle"]
    assert load_bundle(partial).manifest.partial
    assert evostudy("validate", partial, "--strict").code == 0

    table = Path(printed.json["runs"][0]["path"], "convergence.csv")
    table.write_text(table.read_text() + "41,1,0\n")
    for command in ("run", "bundle", "status"):
        refused = evostudy(command, study)
        assert (refused.code, "convergence.csv: does not match its checksum" in refused.err) == (
            1,
            True,
        )


@pytest.mark.system
def test_a_replication_shows_drift(evostudy, tmp_path, monkeypatch):
    files = {
        "model.py": "import os\ndef loss(x): return x[0] + float(os.environ.get('LIBRARY_BIAS', 0))"
    }
    study = write_study(tmp_path, files, problems={"own": OWN}, seeds=1)
    evostudy("run", study)
    assert evostudy("run", study, "--mode", "replicate", "--json").json["drift"] == []
    monkeypatch.setenv("LIBRARY_BIAS", "1")
    (drift,) = evostudy("run", study, "--mode", "replicate", "--json").json["drift"]
    assert drift["after"] == drift["before"] + 1
    extended = evostudy("run", study, "--mode", "extend", "--json")
    assert [(run["seed"], run["cached"]) for run in extended.json["runs"]] == [
        (1, True),
        (2, False),
    ]


@pytest.mark.system
def test_a_scaffold_study_on_s3_leaks_no_credentials(evostudy, tmp_path, s3, monkeypatch):
    secret = "model-key-7f3a9c"
    monkeypatch.setenv("OPENAI_API_KEY", secret)
    monkeypatch.setenv("EVOSTUDY_HOME", str(tmp_path / "home"))
    with paid.server() as server:
        keys = paid.paid_study(server) | {
            "problems": {"task": paid.PROGRAM | {"final": "task/evaluator.py:test"}}
        }
        study = write_study(tmp_path, **keys, seeds=1, storage=s3, final_test="auto")
        printed = evostudy(
            "run",
            study,
            "--json",
            "storage.options.key=dummy",
            "storage.options.secret=dummysecret",
        )
    assert printed.code == 0, printed.err
    option = ["--storage-option", f"endpoint_url={s3['options']['endpoint_url']}"]
    bundle, run = printed.json["bundle"], printed.json["runs"][0]["path"]
    for location in (bundle, run, f"{run}/run.json", f"{run}/etif.json"):
        assert evostudy("validate", location, "--strict", *option).code == 0
    assert evostudy("bundle", study, "-o", "paper", "--json").json[
        "spent_dollars"
    ] == pytest.approx(3 * paid.DOLLARS_PER_CALL)
    assert load_bundle("paper").manifest.id == load_bundle(bundle, s3["options"]).manifest.id
    assert evostudy("export", run, "-o", "out/etif.json", *option).code == 0
    opened = load_bundle(bundle, s3["options"])
    for file in (
        tmp_path / "out/etif.json",
        opened.file("trajectories/evolve/task/seed-1/etif.json"),
    ):
        last = json.loads(file.read_text())["events"][-1]
        assert (last["details"]["evaluation_stage"], last["inputs"][0]["role"]) == (
            "final",
            "frozen_winner",
        )
    assert run_dir_to_etif(tmp_path / "out").summary.model_call_count == 3

    from evostudy.pipeline.storage import open_store

    store = open_store(**s3)
    everything = [*store.read_many(store.list("")).values(), *all_bytes(tmp_path / "home").values()]
    everything += [printed.out.encode(), printed.err.encode()]
    assert not [
        content for content in everything if secret.encode() in content or b"dummysecret" in content
    ]


def test_the_starter_runs_as_it_is_from_python(evostudy, tmp_path):
    assert [evostudy("init", "new").code for _ in range(2)] == [0, 2]
    # Without a `__main__` guard, and beside a file that shadows a library.
    script = "import evostudy\nr = evostudy.run_study('../new/study.yaml', ['seeds=1', 'budget.evaluations=99'])\nprint(r.ok, len(r.runs))"
    write_files(tmp_path, {"scripts/go.py": script, "new/types.py": "raise SystemExit('shadowed')"})
    done = subprocess.run([sys.executable, "go.py"], cwd="scripts", capture_output=True, text=True)
    assert done.stdout == "True 6\n", done.stderr


def test_a_cap_that_runs_out_has_given_every_arm_its_turn(evostudy, tmp_path):
    with paid.server() as server:
        keys = paid.paid_study(server, calls=1, dollars=1.5 * paid.DOLLARS_PER_CALL)
        arm = keys["arms"]["evolve"]
        keys["arms"] = {"(1+1)-ES": arm, "(μ,λ)-ES": arm | {"k": 2}}
        printed = evostudy(
            "run", write_study(tmp_path, **keys, max_dollars=3 * paid.DOLLARS_PER_CALL)
        )
    assert (printed.code, "Raise max_dollars" in printed.err) == (1, True)
    assert (printed.out.count(" 1 of 2 "), "Spent: " in printed.out) == (2, True)


def test_a_task_folder_gets_a_study_whose_dry_run_checks_the_cap(evostudy, tmp_path):
    task = {"initial_program.py": "x = 1", "evaluator.py": "def evaluate(path): return {}"}
    write_files(tmp_path / "my: task", task)
    assert evostudy("init", "new", "--from", "my: task").code == 0
    assert "15 cells planned" in evostudy("run", "new/study.yaml", "--dry-run").out

    study = tmp_path / "new/study.yaml"
    uncommented = re.sub(r"(?m)^      # (?=\w+:)", "      ", study.read_text())
    study.write_text(uncommented.replace("      kind: mutator\n", ""))
    assert "may not run" not in evostudy("run", study, "--dry-run").out
    assert "raise it to $9.00" in evostudy("run", study, "--dry-run", "seeds=6").out


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["run", "quikstart"], "did you mean 'quickstart'"),
        (["run", "absent.yaml"], "absent.yaml does not exist"),
        (["run", "quickstart", "seeds=[1,1]"], "repeats 1"),
        (["run", "quickstart", "--fast"], "--fast"),
        (["run", "quickstart", "budget=1000"], "budget.evaluations=1000"),
        (["validate", Path(__file__).parents[1] / "released/0.1.0.zip"], "unpacked"),
        (["run", "."], "init --from FOLDER"),
        (["run", "quickstart", "arms.de.method=mine.Search"], "file.py:Name"),
        (["run", "quickstart", "schedule=nightly"], "The keys here: cron"),
        (["run", "quickstart", "storage.url=nonsense://x"], "nonsense"),
        (["run", "quickstart", "schedule.cron=often"], "five cron fields"),
        (["frobnicate"], "invalid choice"),
        (["validate", "absent"], "does not exist"),
        (["export", ".", "--schema", "v1.0"], "no public definition"),
        (["compare", "."], "holds no run.json"),
        (["jobs", "run", "absent.json"], "absent.json"),
        (["jobs", "get", "absent"], "0 jobs"),
        (["list", "cmeas"], "did you mean 'cmaes'"),
        (["init", "new", "--from", "."], "no initial_program.py"),
        (["ui", "--port", "70000"], "--port"),
    ],
)
def test_a_refusal_is_one_message_and_exit_2(evostudy, arguments, named):
    printed = evostudy(*arguments)
    assert (printed.code, printed.out, printed.err.count("\n")) == (2, "", 1)
    assert named in printed.err


def test_the_catalogue_describes_everything(evostudy):
    catalogue = evostudy("list", "--json").json
    entries = [entry for section in catalogue.values() for entry in section.values()]
    assert all(entry["description"] for entry in entries)
    keys = [pair for entry in entries for pair in entry["parameters"].items()]
    assert [key for key, about in keys if not about["description"]] == []
    assert catalogue["methods"]["de"]["parameters"]["population"]["default"] == 31
    assert "quickstart" in evostudy("list").out
    assert "population" in evostudy("list", "de").out
    assert "prices" in evostudy("list", "openai").out
    assert "first steps" in evostudy().err


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("from evostudy.cli._arguments import parse_arguments", "msgspec numpy dagster hydra"),
        ("import evostudy.api.reading", "numpy dagster hydra numba fsspec"),
        (
            "import evostudy.pipeline.execution, evostudy.pipeline.evidence",
            "numpy dagster hydra openai fsspec",
        ),
    ],
)
def test_start_up_imports_stay_light(code, unwanted):
    probe = (
        f"{code}; import sys; print([name for name in {unwanted.split()} if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", probe], text=True) == "[]\n"
