"""The two studies of machines, from the command line to a rechecked bundle."""

import json
import subprocess
import sys

import pytest

import evostudy
from tests.studies import start_command

pytestmark = pytest.mark.system


def command(folder, *arguments):
    process = start_command(*arguments, cwd=folder)
    output, errors = process.communicate(timeout=900)
    assert process.returncode == 0, errors + output
    return output


def finalized(folder, study):
    runs = json.loads(command(folder, "run", study, "budget=smoke", "--json"))["runs"]
    assert {run["status"] for run in runs} == {"completed"}
    location = json.loads(command(folder, "finalize", study, "budget=smoke", "--json"))["bundle"]
    command(folder, "validate", location, "--strict")
    subprocess.run([sys.executable, f"{location}/plot_results.py"], check=True)
    return evostudy.load_bundle(location)


def test_room_ventilation(tmp_path):
    bundle = finalized(tmp_path, "room_ventilation")
    assert bundle.table("combined/selected_field").num_rows == 4 * 40 * 24
    assert {row["seed"] for row in bundle.rows("combined/pareto")} == {42, 43}
    replays = bundle.rows("combined/resolution_study")
    assert {row["nx"] for row in replays} == {30, 40, 60}
    for row in (row for row in replays if (row["design"], row["nx"]) == ("selected", 40)):
        winner = bundle.run(row["arm"], "room", row["seed"]).manifest.winner
        assert row["quality"] == pytest.approx(winner.train, rel=1e-12)
    baselines = [
        r["value"] for r in bundle.rows("final_metrics") if r["metric"] == "baseline_quality"
    ]
    assert baselines == pytest.approx([1.791533] * 4, abs=5e-7)
    assert "figures/extra-flow-room-map_elites.svg" in bundle.manifest.files


def test_a_copy_of_the_trebuchet(tmp_path):
    command(tmp_path, "init", "mine", "--from", "trebuchet")
    bundle = finalized(tmp_path, "mine/study.yaml")
    assert bundle.run("de", "throw", 42).fields["objective_execution"]["mode"] == "compiled"
    selected = [row for row in bundle.rows("combined/representatives") if row["role"] == "selected"]
    assert [row["landing_position"] for row in selected] == pytest.approx([35] * 8, abs=3)
    assert all(cell.final.value > 0 for cell in bundle.record.cells)
    assert "figures/extra-trajectory-trade_off-mode.svg" in bundle.manifest.files
