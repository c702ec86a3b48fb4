"""Runs a cell of a reference study in this process, and whole studies through the command line."""

import json
import subprocess
import sys

import evostudy
from evostudy.pipeline.methods import RunRequest
from evostudy.pipeline.results import FinishedRun
from evostudy.pipeline.study import load_study
from evostudy.pipeline.user_code import fresh_user_code
from tests.studies import start_command


def run_cell(folder, name, arm, problem, *overrides):
    """The outcome, and the tables of the problem's extras."""
    study = load_study(name, overrides)
    spec, arm = study.problems[problem].spec, study.arms[arm]
    with fresh_user_code(study.root):
        outcome = arm.method.run(RunRequest(spec, 42, arm.budget, study.root, folder))
        tables, _ = spec.make_extras(study.root, FinishedRun(arm.method.name, 42, outcome, folder))
    return outcome, tables


def command(folder, *arguments):
    process = start_command(*arguments, cwd=folder)
    output, errors = process.communicate(timeout=900)
    assert process.returncode == 0, errors + output
    return output


def finalized(folder, study):
    """The rechecked bundle of a study at smoke size, in which every included run completed."""
    command(folder, "run", study, "budget=smoke")
    result = json.loads(command(folder, "finalize", study, "budget=smoke", "--json"))
    command(folder, "validate", result["bundle"], "--strict")
    subprocess.run([sys.executable, f"{result['bundle']}/plot_results.py"], check=True)
    return evostudy.load_bundle(result["bundle"])
