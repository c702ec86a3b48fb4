"""However a run ends, its manifest is true, later runs go on and no process is left."""

import json
import signal

import pytest

from evostudy.pipeline.storage import StorageError
from tests.studies import (
    MODEL,
    OWN,
    due_cells,
    is_running,
    manifests,
    run_cells,
    start_command,
    wait_until,
    write_study,
)

WAYS_TO_END = """
import ctypes, os, subprocess, sys, time

def raises(x): raise ValueError("bad \\udcff input for " + os.environ["AWS_SECRET_ACCESS_KEY"])
def exits(x): sys.exit(0)
def vanishes(x): os._exit(0)
def crashes(x): ctypes.string_at(0)
def edits(x):
    with open("edited.py", "a") as file: file.write("#")
    return 0.0
def sleeps(x):
    if os.path.exists("setting.txt"): open("setting.txt").close()
    child = subprocess.Popen(["sleep", "300"])
    with open("pids.tmp", "w") as file: file.write(f"[{os.getpid()}, {child.pid}]")
    os.rename("pids.tmp", "pids")
    time.sleep(300)
def spins(x):
    total = 0.0
    while x[0] < 5: total += 1
    return total
"""


def study_of(folder, *names, **keys):
    problems = {name: OWN | {"objective": f"ends.py:{name}"} for name in names}
    files = {"ends.py": WAYS_TO_END, "model.py": MODEL}
    return write_study(folder, files, problems=problems | {"fine": OWN}, seeds=1, **keys)


def by_problem(study):
    return {problem: fields for (_, problem, _), fields in manifests(study).items()}


def test_a_broken_objective_fails_only_its_own_run(tmp_path):
    broken = ["raises", "exits", "vanishes", "crashes"]
    study = study_of(tmp_path, *broken)
    run_cells(study)
    runs = by_problem(study)
    assert [runs[name]["status"] for name in [*broken, "fine"]] == ["failed"] * 4 + ["completed"]
    assert "in raises" in runs["raises"]["error"]["traceback"]
    assert runs["raises"]["error"]["message"].endswith("input for ***")
    assert "in crashes" in runs["crashes"]["error"]["traceback"]
    assert (runs["vanishes"]["actual_evaluations"], runs["vanishes"]["best"]) == (None, None)
    assert {problem for _, problem, _ in due_cells(study)} == set(broken)


def test_a_deadline_kills_a_stuck_objective_and_its_children(tmp_path):
    study = study_of(
        tmp_path,
        "sleeps",
        "spins",
        budget={"evaluations": 40, "wall_seconds": 1, "grace_seconds": 0.2},
    )
    (tmp_path / "setting.txt").write_text("slow")
    run_cells(study, "execution.workers=2")
    runs = by_problem(study)
    for name in ("sleeps", "spins"):
        assert (runs[name]["status"], runs[name]["actual_evaluations"]) == ("timed_out", None)
        assert runs[name]["runner"]["accounting_complete"] is False
    assert runs["fine"]["status"] == "completed"
    wait_until(lambda: not any(map(is_running, json.loads((tmp_path / "pids").read_text()))), 10)
    assert not due_cells(study)
    (tmp_path / "setting.txt").write_text("fast")
    assert due_cells(study) == {("random", "sleeps", 1)}


def test_a_source_edited_during_a_run_gives_no_result(tmp_path):
    problems = {"own": OWN | {"objective": "edited.py:edits"}}
    study = write_study(tmp_path, {"edited.py": WAYS_TO_END}, problems=problems)
    run_cells(study)
    (tmp_path / "edited.py").write_text(WAYS_TO_END)
    for fields in manifests(study).values():
        assert (fields["status"], fields["winner"]) == ("interrupted", None)
        assert "edited.py changed" in fields["error"]["message"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_stopping_the_launcher_stops_its_workers(tmp_path, stop):
    study = study_of(tmp_path, "sleeps")
    with start_command("run", study) as launcher:
        wait_until((tmp_path / "pids").exists)
        launcher.send_signal(stop)
        _, errors = launcher.communicate(timeout=60)
    wait_until(lambda: not any(map(is_running, json.loads((tmp_path / "pids").read_text()))), 10)
    statuses = {name: fields["status"] for name, fields in by_problem(study).items()}
    assert len(due_cells(study)) == 2
    if stop == signal.SIGKILL:
        assert statuses == {}
    else:
        assert (launcher.returncode, statuses) == (130, {"sleeps": "cancelled"})
        assert "the same command continues" in errors
        assert "Traceback" not in errors


def test_a_full_disk_stops_the_launch_and_is_no_result(tmp_path):
    model = "import os\ndef fills(x): return open('/dev/full', 'wb', 0).write(b'x') if os.path.exists('full') else 0"
    problems = {"fine": OWN, "fills": OWN | {"objective": "disk.py:fills"}}
    study = write_study(
        tmp_path, {"model.py": MODEL, "disk.py": model, "full": ""}, problems=problems, seeds=1
    )
    with pytest.raises(StorageError, match="No space left"):
        run_cells(study)
    (tmp_path / "full").unlink()
    assert run_cells(study) == {("random", "fills", 1)}
