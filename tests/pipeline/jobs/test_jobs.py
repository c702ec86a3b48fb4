import copy
import hashlib
import json
import os
import signal

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evostudy import ResultError, load_run
from evostudy.pipeline import jobs
from evostudy.pipeline.cores import usable_cores
from evostudy.pipeline.jobs._request import resolve_request
from evostudy.pipeline.settings import Refusal
from tests.studies import is_running, start_command, wait_until

JOB = {
    "schema_version": "fcmaes.job/0.1",
    "request_key": "first",
    "problem": {
        "id": "benchmark.rosenbrock",
        "version": "1",
        "config": {"dimension": 3},
        "bounds": {"lower": [-5], "upper": [5], "broadcast": True},
    },
    "optimizer": {"kind": "de", "parameters": {}},
    "execution": {"strategy": "independent_retry", "seed": 2**64 - 1, "workers": 1},
    "budget": {
        "retries": 3,
        "evaluations_per_retry": 10000,
        "evaluation_limit_mode": "soft",
        "wall_time_seconds": 600,
    },
    "outputs": {"progress": "completed_retries"},
}
ENDLESS = {"budget.retries": 10**6, "budget.evaluations_per_retry": 200_000}
CASSINI = {
    "problem.id": "gtop.cassini1",
    "problem.config.dimension": 6,
    "problem.bounds": {
        "lower": [-900, 30, 100, 30, 400, 1000],
        "upper": [-700, 400, 470, 400, 2000, 6000],
    },
}


def job_text(changes=None):
    job = copy.deepcopy(JOB)
    for path, value in (changes or {}).items():
        *parents, key = path.split(".")
        place = job
        for parent in parents:
            place = place[parent]
        place[key] = value
    return json.dumps(job, indent=1)


def submit(folder, changes=None):
    (folder / "job.json").write_text(job_text(changes))
    return jobs.submit_job(folder / "evostudy-jobs", folder / "job.json")


def records(job):
    file = job.folder / "retries.jsonl"
    lines = file.read_text().split("\n")[:-1] if file.exists() else []
    return [json.loads(json.loads(line)["payload_json"]) for line in lines]


def result(job):
    assert jobs.wait_for_job(job, 60)
    run = load_run(job.folder, strict=True)
    assert job.state.state == run.manifest.status
    progress = job.describe()["progress"]
    assert progress.pop("elapsed_seconds") == run.manifest.elapsed_seconds
    assert progress.items() <= run.fields["runner"].items()
    return run.fields


def started_in_foreground(folder, changes):
    job = submit(folder, changes)
    launcher = start_command("jobs", "run", "job.json", cwd=folder)
    wait_until(lambda: records(job))
    return job, launcher


def test_a_job_writes_the_native_profile(tmp_path):
    job = submit(tmp_path)
    jobs.run_job(job)
    run, retries = result(job), records(job)
    assert (run["tutorial"], run["formulation"]) == ("fcmaes-native-worker", "single_objective")
    assert (run["requested_evaluations"], run["feasible_results"]) == (30_000, 3)
    assert (
        30_000
        < run["actual_evaluations"]
        == sum(r["actual_evaluations"] for r in retries)
        <= 30_000 + 3 * 61
    )
    assert run["best"] == min(
        ({k: r[k] for k in ("x", "y", "retry_id")} for r in retries), key=lambda r: r["y"]
    )
    resolved = json.loads((job.folder / "resolved.json").read_text())
    assert resolved.pop("request_key") == "first"
    compact = json.dumps(resolved, sort_keys=True, separators=(",", ":"))
    runner = run["runner"]
    assert runner["spec_digest"] == hashlib.sha256(compact.encode()).hexdigest()
    assert runner["attempt_id"] == job.folder.name == hashlib.sha256(b"first").hexdigest()[:32]
    assert (runner["problem"]["bounds"]["lower"], runner["build"]["runner"]) == (
        [-5] * 3,
        "evostudy",
    )
    assert (runner["completed_retries"], job.describe()["progress"]["completed_retries"]) == (3, 3)
    (job.folder / "progress.json").unlink()
    assert result(job) == run


def test_biteopt_keeps_its_hard_cap_inside_a_narrowed_box(tmp_path):
    hard = {
        "optimizer.kind": "biteopt",
        "budget.evaluation_limit_mode": "hard",
        "budget.evaluations_per_retry": 101,
    }
    job = submit(tmp_path, CASSINI | hard)
    jobs.run_job(job)
    assert result(job)["actual_evaluations"] == 303
    assert all(-900 <= record["x"][0] <= -700 for record in records(job))


def test_a_key_names_one_experiment(tmp_path):
    first = submit(tmp_path)
    assert submit(tmp_path, {"optimizer.parameters.population": 31}) == first
    assert (
        submit(tmp_path, {"request_key": "second"}).request.spec_digest == first.request.spec_digest
    )
    with pytest.raises(Refusal, match="already names a different job"):
        submit(tmp_path, {"execution.seed": 2})


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"budget.retrys": 1}, "job.budget: unknown key 'retrys'; did you mean 'retries'"),
        ({"schema_version": "fcmaes.job/0.2"}, "schema_version"),
        ({"request_key": "é" * 101}, "200 bytes"),
        ({"budget.evaluation_limit_mode": "hard"}, "de needs the evaluation_limit_mode 'soft'"),
        ({"budget.retries": 0}, "retries"),
        ({"optimizer.kind": "DE"}, "did you mean 'de'"),
        ({"problem.id": "sphere"}, "did you mean 'benchmark.sphere'"),
        ({"request_key": 2026}, "request_key.*quotes"),
        ({"request_key": None}, "request_key: expected text"),
        ({"budget.retries": "10_000"}, "retries.*write a number as"),
        ({"problem.bounds.broadcast": False}, "3 numbers each"),
        ({"problem.bounds.lower": [6]}, "lower"),
        ({"problem.config.dimension": 1}, "at least 2"),
        ({"problem.config.dimension": 100, "optimizer.parameters.population": 10**6}, "limit"),
        (CASSINI | {"problem.bounds": {"lower": [-2000] * 6, "upper": [0] * 6}}, "standard box"),
    ],
)
def test_a_bad_job_is_refused_by_name(changes, named):
    with pytest.raises(Refusal, match=named):
        resolve_request(job_text(changes).encode())


def test_a_job_file_as_people_save_it():
    clean = job_text()
    for saved in ("\ufeff" + clean, clean.replace("\n", "\r\n"), clean.replace("10000", "1e4")):
        assert resolve_request(saved.encode()) == resolve_request(clean.encode())
    with pytest.raises(Refusal, match="write numbers without _"):
        resolve_request(clean.replace("10000", "10_000").encode())
    with pytest.raises(Refusal, match="repeats the key 'retries'"):
        resolve_request(clean.replace('"retries": 3', '"retries": 3, "retries": 4').encode())


@given(
    st.sampled_from(
        [
            f"{section}.{key}"
            for section, keys in JOB.items()
            if isinstance(keys, dict)
            for key in keys
        ]
    ),
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
        st.lists,
        max_leaves=3,
    ),
)
def test_any_value_resolves_or_is_refused(path, value):
    try:
        request = resolve_request(job_text({path: value}).encode())
    except Refusal as refusal:
        is_right = str(refusal).startswith(("job", "problem", "optimizer"))
    else:
        is_right = resolve_request(msgspec.json.encode(request)) == request
    assert is_right


def test_any_text_is_a_key_and_keys_that_look_alike_name_different_jobs(tmp_path):
    (folder := tmp_path / "mes études [1]").mkdir()
    keys = ["no", "null", "1e4", "Été 1", "été 1", "../up"]
    submitted = [submit(folder, {"request_key": key}) for key in keys]
    assert [jobs.open_job(folder / "evostudy-jobs", key) for key in keys] == submitted
    assert len(set(submitted)) == len(keys)


def test_a_damaged_state_is_named_and_one_saved_by_an_editor_is_read(tmp_path):
    file = submit(tmp_path).folder / "job.json"
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes())
    assert [job.state.state for job in jobs.list_jobs(file.parents[1])] == ["submitted"]
    file.write_bytes(b"")
    with pytest.raises(ResultError, match=r"job\.json is damaged.*restore it"):
        jobs.list_jobs(file.parents[1])


@pytest.mark.parametrize("now", [False, True])
def test_only_a_graceful_cancel_stays_exact(tmp_path, now):
    job = submit(tmp_path, ENDLESS | {"execution.retry_wave_size": 2})
    jobs.start_job(job)
    wait_until(lambda: records(job))
    jobs.cancel_job(job, now)
    run = result(job)
    proven = sum(record["actual_evaluations"] for record in records(job))
    assert (run["status"], run["actual_evaluations"]) == ("cancelled", None if now else proven)
    assert (
        run["runner"]["known_evaluations_lower_bound"],
        run["runner"]["accounting_complete"],
    ) == (proven, not now)
    assert now or len(records(job)) % 2 == 0


def test_a_job_cancelled_in_the_queue_did_nothing(tmp_path):
    from filelock import FileLock

    job = submit(tmp_path, {"execution.workers": usable_cores()})
    with FileLock(job.folder.parent / ".core-0.lock"):
        jobs.start_job(job)
        wait_until(lambda: job.state.state == "waiting")
        jobs.cancel_job(job, now=False)
        run = result(job)
    assert (run["status"], run["actual_evaluations"], run["artifacts"]) == ("cancelled", 0, {})


def test_a_deadline_ends_a_job(tmp_path):
    job = submit(tmp_path, ENDLESS | {"budget.wall_time_seconds": 0.2, "budget.grace_seconds": 30})
    jobs.run_job(job)
    run = result(job)
    assert (run["status"], run["runner"]["accounting_complete"]) == ("timed_out", True)


def test_repair_keeps_the_result_of_an_orphan_that_finished(tmp_path):
    job, launcher = started_in_foreground(tmp_path, ENDLESS)
    with launcher:
        launcher.kill()
        launcher.wait()
        assert not jobs.repair_job(job)
        jobs.cancel_job(job, now=False)
        run = result(job)
    assert run["actual_evaluations"] == sum(record["actual_evaluations"] for record in records(job))
    assert run["elapsed_seconds"] > 0


@pytest.mark.parametrize("damaged", [False, True])
def test_repair_claims_only_what_the_journal_proves(tmp_path, damaged):
    job, launcher = started_in_foreground(tmp_path, ENDLESS)
    with launcher:
        launcher.kill()
        launcher.wait()
        worker = job.state.worker[0]
        os.kill(worker, signal.SIGKILL)
    wait_until(lambda: not is_running(worker))
    proven, journal = (
        sum(r["actual_evaluations"] for r in records(job)),
        job.folder / "retries.jsonl",
    )
    if damaged:
        journal.write_text(journal.read_text().replace("retry_id", "retry_iD", 1))
    run = result(job)
    assert (run["actual_evaluations"], run["elapsed_seconds"]) == (None, None)
    found = (
        run["status"],
        run["runner"]["known_evaluations_lower_bound"],
        "journal_error" in run["runner"],
    )
    assert found == (("failed", 0, True) if damaged else ("interrupted", proven, False))
