"""Running again does only what is missing, and never serves a stale result."""

import os
import shutil

import pytest

from tests.studies import (
    MODEL,
    OWN,
    SPHERE,
    all_bytes,
    due_cells,
    fill,
    launch,
    manifests,
    run_cells,
    write_files,
    write_study,
)

ARMS = {"random": {"method": "random"}, "de": {"method": "de", "population": 8}}
PROBLEMS = {"ball": SPHERE, "own": OWN | {"data": ["declared.txt"]}}
FILES = {
    "model.py": "import helper\nopen('undeclared.txt').close()\n" + MODEL,
    "helper.py": "SCALE = 1",
    "declared.txt": "1",
    "undeclared.txt": "1",
}
OWN_CELLS = {(arm, "own", seed) for arm in ARMS for seed in (1, 2)}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    study = write_study(folder, FILES, arms=ARMS, problems=PROBLEMS)
    os.utime(folder / "undeclared.txt", (1, 1))
    assert len(run_cells(study)) == 8
    return folder


@pytest.fixture
def folder(stored, tmp_path):
    return shutil.copytree(stored, tmp_path / "moved")


def due(folder, **keys):
    return due_cells(write_study(folder, **{"arms": ARMS, "problems": PROBLEMS} | keys))


def test_names_order_workers_and_place_do_not_matter(folder):
    arms = {"renamed": ARMS["de"], "random": ARMS["random"]}
    problems = {"mine": PROBLEMS["own"], "ball": SPHERE}
    assert not due(
        folder, name="other", arms=arms, problems=problems, seeds=[2, 1], execution={"workers": 3}
    )


def test_a_new_seed_runs_only_itself(folder):
    assert due(folder, seeds=3) == {(arm, problem, 3) for arm in ARMS for problem in PROBLEMS}


def test_a_changed_parameter_or_budget_reruns_its_arm(folder):
    for change in ({"population": 9}, {"budget": {"evaluations": 41}}):
        assert {arm for arm, _, _ in due(folder, arms=ARMS | {"de": ARMS["de"] | change})} == {"de"}


@pytest.mark.parametrize("file", FILES)
def test_an_edited_file_reruns_what_depends_on_it(folder, file):
    write_files(folder, {file: FILES[file] + "\n\n"})
    assert due(folder) == OWN_CELLS
    write_files(folder, {file: FILES[file]})
    assert not due(folder)


def test_a_rerun_leaves_earlier_attempts_untouched(folder):
    runs = folder / "evostudy-results" / "runs"
    before, results = all_bytes(runs), manifests(str(folder / "study.yaml"))
    with launch(str(folder / "study.yaml"), "execution.workers=2") as opened:
        assert len(fill(opened, replicate=True)) == 8
    assert before.items() < all_bytes(runs).items()
    for name, again in manifests(str(folder / "study.yaml")).items():
        assert again["runner"]["attempt_id"].startswith("attempt-0002")
        assert again["best"] == results[name]["best"]


def test_a_noisy_stateful_objective_gives_the_same_alone_or_among_others(tmp_path):
    noisy = """
        import numpy as np
        calls = []
        def loss(x):
            calls.append(1)
            return x[0] + np.random.rand() + len(calls) / 100
    """
    study = write_study(tmp_path, {"model.py": noisy}, problems={"own": OWN}, arms=ARMS, seeds=3)
    alone = ["seeds=[3]", "storage.url=alone", "~arms.random"]
    run_cells(study)
    run_cells(study, *alone)
    assert (
        manifests(study, *alone)["de", "own", 3]["best"] == manifests(study)["de", "own", 3]["best"]
    )


def test_damage_is_noticed_although_the_run_was_indexed(folder):
    with launch(str(folder / "study.yaml")) as opened:
        table = opened.folder(opened.states()[0].run) / "convergence.csv"
    table.write_text(table.read_text().replace("\n1,", "\n2,"))
    with launch(str(folder / "study.yaml")) as opened:
        faults = [state.run.faults for state in opened.states()]
    assert faults == [
        ["convergence.csv: does not match its checksum in run.json; restore the original"],
        *[[]] * 7,
    ]


def test_many_runs_are_checked_in_workers_with_the_same_result(folder, monkeypatch):
    def runs():
        with launch(str(folder / "study.yaml"), read_only=True) as opened:
            return [state.run for state in opened.states()]

    checked_here = runs()
    monkeypatch.setattr("evostudy.pipeline.execution._survey._BATCH", 1)
    assert runs() == checked_here


def test_an_excluded_arm_is_skipped_unless_it_ran(folder):
    arms = ARMS | {"never": {"method": "cmaes"}, "twin": ARMS["random"]}
    excluded = {"de": "ran_before", "never": "superseded", "twin": "same_as_random"}
    study = write_study(folder, arms=arms, problems=PROBLEMS, excluded_arms=excluded)
    assert {arm for arm, _, _ in run_cells(study)} == {"never", "twin"}
    found = {arm: fields for (arm, _, _), fields in manifests(study).items()}
    assert [found[arm]["status"] for arm in arms] == [
        "completed",
        "completed",
        "skipped",
        "skipped",
    ]
    skip = found["never"]
    assert (skip["reason"], skip["actual_evaluations"], skip["artifacts"]) == (
        "superseded",
        None,
        {},
    )
    assert not due_cells(study)
    assert {arm for arm, _, _ in due(folder, arms=arms)} == {"never"}


def test_added_seeds_belong_to_the_study_from_then_on(folder):
    study = str(folder / "study.yaml")

    def extended():
        with launch(study) as opened:
            opened.extend()
        return {seed for _, _, seed in due_cells(study)}

    assert extended() == extended() == {3, 4}
    run_cells(study)
    assert extended() == {5, 6}


def test_an_interrupted_replication_is_reported(tmp_path):
    model = (
        "import os\ndef loss(x): return os.kill(os.getpid(), 9) if os.path.exists('die') else 0.0"
    )
    study = write_study(tmp_path, {"model.py": model}, problems={"own": OWN}, seeds=1)
    run_cells(study)
    (tmp_path / "die").touch()
    with launch(study) as opened:
        fill(opened, replicate=True)
        assert ([cell.seed for cell in opened.unreplicated()], opened.states()[0].status) == (
            [1],
            "completed",
        )


def test_a_simulator_with_fixed_file_names_settles_beside_a_baseline(tmp_path):
    model = """
        import os
        def loss(x):
            os.system(f"echo {x[0]} > out.txt")
            with open("out.txt") as out:
                return float(out.read())
    """
    arms = {"baseline": {"method": "fixed", "x": [0.5, 0.5]}, "random": {"method": "random"}}
    study = write_study(tmp_path, {"model.py": model}, problems={"own": OWN}, arms=arms, seeds=1)
    assert len(run_cells(study, "budget.evaluations=3")) == 2
    assert not due_cells(study, "budget.evaluations=3")


def test_a_search_counts_its_cache_but_not_the_output_of_its_one_validation(tmp_path):
    model = """
        import os
        def loss(x):
            if not os.path.exists("mesh.txt"):
                os.system("echo 1 >mesh.txt")
            with open("mesh.txt") as mesh:
                return x[0] * float(mesh.read())
        def check(x):
            os.system(f"echo {x[0]} >check.txt")
            with open("check.txt") as out:
                return float(out.read())
    """
    problem = OWN | {"validation": "model.py:check", "shortlist": 1}
    study = write_study(tmp_path, {"model.py": model}, problems={"own": problem})
    assert len(run_cells(study)) == 2
    assert not due_cells(study)
    (tmp_path / "mesh.txt").write_text("2")
    assert len(due_cells(study)) == 2
