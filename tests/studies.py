"""Throwaway studies, and ways to run them."""

import json
import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import psutil
import yaml

from evostudy.pipeline.execution import Launch
from evostudy.pipeline.study import load_study

SPHERE = {"kind": "sphere", "dimension": 2}
OWN = {"kind": "function", "objective": "model.py:loss", "lower": [-1, -1], "upper": [1, 1]}

# The clock keeps these from being compiled, which would only slow the tests down.
MODEL = """
import time

def loss(x):
    time.time()
    return float(x[0] ** 2 + x[1] ** 2)
"""

COUNTED_FINAL = """
def test(x):
    with open("final-calls.txt", "a") as calls:
        calls.write(f"{list(map(float, x))}\\n")
    return float(x[0] ** 2 + x[1] ** 2) + 1
"""


def write_study(folder, files=None, file="study.yaml", **keys):
    study = {
        "name": "trial",
        "seeds": [1, 2],
        "budget": {"evaluations": 40},
        "problems": {"ball": SPHERE},
        "arms": {"random": {"method": "random"}},
        "execution": {"workers": 1},
    }
    write_files(folder, {file: yaml.safe_dump(study | keys, sort_keys=False), **(files or {})})
    return str(folder / file)


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text))


def launch(study, *overrides, **options):
    return Launch(load_study(study, overrides), **options)


def fill(opened, replicate=False):
    """Run what is due; gives the names of the cells that ran."""
    ended = opened.run(opened.due(None, replicate))
    return {name_of(cell) for cell, verdict in ended if verdict == "ran"}


def run_cells(study, *overrides):
    with launch(study, *overrides) as opened:
        return fill(opened)


def due_cells(study, *overrides):
    with launch(study, *overrides, read_only=True) as opened:
        return {name_of(state.cell) for state in opened.due(None)}


def manifests(study, *overrides):
    with launch(study, *overrides, read_only=True) as opened:
        states = [state for state in opened.states() if state.run]
        opened.fetch(state.run for state in states)
        return {name_of(state.cell): opened.open(state.run).fields for state in states}


def name_of(cell):
    return cell.arm.name, cell.problem.name, cell.seed


def final_calls(folder):
    file = folder / "final-calls.txt"
    return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []


def start_command(*arguments, cwd=None, **variables):
    return subprocess.Popen(
        [sys.executable, "-m", "evostudy", *map(str, arguments)],
        cwd=cwd,
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while True:
        started = time.monotonic()
        if value := condition():
            return value
        assert started < deadline, "timed out"
        # Looking must not take the processor from what is being waited for.
        time.sleep(min(2, 0.03 + 3 * (time.monotonic() - started)))


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def kill_and_await_family(process):
    """Kill one process; those that it started must end by themselves."""
    family = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    wait_until(lambda: not any(is_running(member.pid) for member in family), 20)


def all_bytes(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}
