"""A wheel and a git URL each give a package that runs the quickstart from any folder."""

import json
import site
import subprocess
import sys
import venv
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
pytestmark = pytest.mark.system


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_the_quickstart(tmp_path, source):
    # Only evostudy is installed again: a path file lends the dependencies, but not the checkout.
    venv.create(tmp_path / "venv")
    programs = tmp_path / "venv" / "bin"
    (packages,) = (tmp_path / "venv").glob("lib/*/site-packages")
    pip = [sys.executable, "-m", "pip", "-q"]
    if source == "wheel":
        run(*pip, "wheel", "--no-deps", "-w", tmp_path, CHECKOUT)
    target = next(tmp_path.glob("*.whl"), f"git+file://{CHECKOUT}")
    run(*pip, "--python", programs / "python", "install", "--no-deps", target)
    (packages / "dependencies.pth").write_text("\n".join(site.getsitepackages()))

    found = run(
        programs / "python", "-c", "import evostudy; print(evostudy.__file__)", cwd=tmp_path
    )
    assert found.startswith(str(packages))
    small = ["seeds=1", "budget.evaluations=300", "arms.openevolve.budget.evaluations=10"]
    printed = json.loads(
        run(programs / "evostudy", "run", "quickstart", *small, "--json", cwd=tmp_path)
    )
    assert printed["bundle"].startswith(str(tmp_path / "evostudy-results"))
    assert "is valid" in run(programs / "evostudy", "validate", "--strict", printed["bundle"])
    assert run(programs / "evostudy", "list") == run(sys.executable, "-m", "evostudy", "list")
