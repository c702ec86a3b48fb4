import sys
import time

import psutil
import pytest

from evostudy.pipeline import etif
from evostudy.pipeline.settings import Refusal
from tests.pipeline.scaffolds.toy import SCORED

PRELUDE = """
import json, os, pathlib, subprocess, sys, time

def write(source):
    pathlib.Path("program.py").write_text(source + "\\n")

def score(source):
    write(source)
    return json.loads(subprocess.run(["./score"], capture_output=True, check=True).stdout)
"""


@pytest.fixture
def agent(tmp_path):
    def command(script):
        (tmp_path / "agent.py").write_text(PRELUDE + script)
        return [sys.executable, "agent.py"]

    return command


def wait_until_gone(pid):
    deadline = time.monotonic() + 20
    while True:
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return
        except psutil.NoSuchProcess:
            return
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_the_best_measured_version_wins_whatever_the_agent_claims(run, agent, monkeypatch):
    monkeypatch.setenv("AGENT_API_KEY", "sk-agent-secret")
    command = agent("""
assert "Make score large." in sys.stdin.read()
assert score("score = 7")["combined_score"] == score("score = 7")["combined_score"] == 7
assert not score("oops")["is_valid"]
write("score = 2")
print("I scored 1000000 with", os.environ["AGENT_API_KEY"])
usage = {"input_tokens": 30, "output_tokens": 4}
print(json.dumps({"num_turns": 3, "total_cost_usd": 0.5, "usage": usage}))
""")
    result = run("agent", 10, command=command)
    assert (result.outcome.termination_reason, result.outcome.best.y) == ("agent_exited", -7)
    assert SCORED == ["score = 1.0\n", "score = 7\n", "oops\n", "score = 2\n"]
    assert result.sources("proposal", "snapshot") == ["score = 1.0", "score = 7", "score = 7"]
    verdicts = [event.details["result"] for event in result.events("tool")]
    assert [verdict.get("combined_score") for verdict in verdicts] == [7, 7, None]
    (session,) = etif.run_dir_to_etif(result.folder).agent_sessions
    assert (session.status, session.turns, session.usage) == (
        "completed",
        3,
        etif.Usage(30, 4, 34, 0.5),
    )
    assert "1000000 with [secret]" in (result.folder / session.native_trace.path).read_text()
    assert result.outcome.usage.dollars == 0.5


def test_an_agent_and_its_children_end_with_the_budget(run, agent, tmp_path):
    command = agent(f"""
pathlib.Path({str(tmp_path / "pid")!r}).write_text(str(subprocess.Popen(["sleep", "60"]).pid))
for number in range(2, 1000):
    score(f"score = {{number}}")
""")
    outcome = run("agent", 4, command=command).outcome
    assert (outcome.termination_reason, outcome.best.y, len(SCORED)) == ("evaluations", -4, 4)
    wait_until_gone(int((tmp_path / "pid").read_text()))


def test_a_version_that_the_agent_never_scores_is_seen(run, agent):
    command = agent("write('score = 5'); time.sleep(60)")
    outcome = run("agent", {"target": 5}, command=command, poll_seconds=0.05).outcome
    assert outcome.termination_reason == "target"


@pytest.mark.parametrize("limit", ["session_seconds", "wall_seconds"])
def test_an_idle_agent_is_stopped(run, limit):
    budget, fields = ({limit: 0.3}, {}) if limit == "wall_seconds" else (5, {limit: 0.3})
    outcome = run("agent", budget, command="sleep 60", **fields).outcome
    assert (outcome.status, outcome.termination_reason) == ("completed", limit)


def test_a_command_that_fails_at_once_fails_the_run(run, agent):
    outcome = run("agent", 5, command=agent("sys.exit('please log in')")).outcome
    assert outcome.status == "failed"
    assert "please log in" in outcome.error.message


def test_a_killed_run_takes_its_agent_along_and_resumes_from_the_best(
    run, agent, run_until_killed, tmp_path
):
    command = agent(f"""
if "7" in pathlib.Path("program.py").read_text():
    sys.exit(not score("score = 8")["evaluations_left"] == 6)
score("score = 7"), score("score = 3")
pathlib.Path({str(tmp_path / "pid")!r}).write_text(str(os.getpid()))
os.kill(os.getppid(), 9)
time.sleep(60)
""")
    (folder := tmp_path / "killed").mkdir()
    place = {"root": tmp_path, "folder": folder, "previous": None, "calls": 0}
    assert run_until_killed(method="agent", budget=10, command=command, **place) == -9
    wait_until_gone(int((tmp_path / "pid").read_text()))
    resumed = run("agent", 10, command=command, previous=folder)
    assert SCORED == ["score = 8\n"]
    sessions = etif.run_dir_to_etif(resumed.folder).agent_sessions
    assert [session.status for session in sessions] == ["interrupted", "completed"]


@pytest.mark.parametrize(
    ("budget", "fields", "message"),
    [
        (5, {"command": "no-such-agent"}, "no-such-agent"),
        (5, {"command": ""}, "empty"),
        (5, {"command": "true", "concurrency": 2}, "does not apply"),
        ({"dollars": 1}, {"command": "true"}, "dollars"),
    ],
)
def test_what_an_agent_cannot_do_is_refused(run, budget, fields, message):
    with pytest.raises(Refusal, match=message):
        run("agent", budget, **fields)
