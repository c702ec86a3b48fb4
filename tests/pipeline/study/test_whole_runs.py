"""Studies and task folders as people save and name them, through to a valid bundle."""

import csv
import json
from pathlib import Path

import pytest

from evostudy import run_study, validate
from evostudy.cli import main
from evostudy.pipeline.settings import Refusal
from evostudy.pipeline.study import load_study
from tests.paid import TASK
from tests.studies import SPHERE, write_files, write_study

STUDY = """\
name: null
seeds: [1]
budget: {evaluations: 1e1}
problems:
  2024: {kind: sphere, dimension: 2}
  Größe 2: {kind: program, path: mes tâches/task}
arms:
  no: {method: random, problems: [2024]}
  1.10: {method: random, budget: {evaluations: 1_2}}
  int: {method: topk, budget: {evaluations: 2}}
"""


@pytest.mark.system
def test_odd_names_and_windows_files_give_a_valid_bundle(tmp_path):
    folder = tmp_path / "mes études"
    write_files(folder / "mes tâches", TASK | {"task/config.yaml": "evaluator:\n  timeout: 1e2\n"})
    write_files(folder, {"é 1.yaml": STUDY})
    for file in filter(Path.is_file, folder.rglob("*")):
        file.write_text(file.read_text(), "utf-8-sig", newline="\r\n")
    result = run_study(folder / "é 1.yaml", ["arms.1.10.budget.evaluations=2_0,30"])
    assert (result.study, result.ok, validate(result.bundle)) == ("null", True, [])
    with Path(result.bundle, "runs.csv").open() as table:
        assert {(row["arm"], row["problem"]) for row in csv.DictReader(table)} == {
            ("no", "2024"),
            ("1.10[budget.evaluations=20]", "2024"),
            ("1.10[budget.evaluations=30]", "2024"),
            ("int", "Größe 2"),
        }


def test_a_budget_per_dimension_gives_each_problem_its_own(tmp_path, capsys):
    study = write_study(
        tmp_path,
        seeds=1,
        budget={"evaluations_per_dimension": 10},
        problems={"two": SPHERE, "five": SPHERE | {"dimension": 5}},
    )
    assert main(["run", study, "--dry-run", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["arms"][0]["evaluations"] == 70
    runs = run_study(study).opened.runs.to_pydict()
    assert runs["budget"] == runs["actual_evaluations"] == [20, 50]
    with pytest.raises(Refusal, match="set one to null"):
        run_study(study, ["budget.evaluations=5"])


def test_a_budget_per_dimension_leaves_a_scaffolds_runs_alone(tmp_path):
    study = write_study(
        tmp_path, problems={"fit": {"kind": "heilbronn"}}, arms={"top": {"method": "topk"}}
    )
    plain, scaled = (
        load_study(study, more) for more in ([], ["budget.evaluations_per_dimension=9"])
    )
    assert plain.arms["top"].digest == scaled.arms["top"].digest
