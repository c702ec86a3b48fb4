"""Every command and Python entry point, cold and warm, on a study and on one 100 times larger.

    python -m benchmarks.interfaces

A command is cold the first time that it meets the study, and warm the second. A Python entry point
is cold in a new process, imports included, and warm when it is called there again. Kernels are
compiled beforehand; `benchmarks.pipeline quickstart` times compilation.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil
from dagster_graphql import DagsterGraphQLClient

from benchmarks.commands import EVOSTUDY, measure, write_study

SIZES = {"small": 1, "large": 100}
TARGETS = {"--help": "at most 0.3", "validate RUN": "at most 0.7"}
TIME_TWICE = """
import time
for _ in range(2):
    started = time.perf_counter()
    import evostudy
    {call}
    print(time.perf_counter() - started)
"""
MODEL = """
import numpy as np

def griewank(x):
    return 1 + np.sum(x * x) / 4000 - np.prod(np.cos(x / np.sqrt(np.arange(1, len(x) + 1))))

def shifted(x):
    return griewank(x + 0.01)

def sample(f, bounds, budget, seed):
    generator = np.random.default_rng(seed)
    centre = generator.uniform(*bounds.T)
    best = f(centre)
    for _ in range(budget):
        x = np.clip(centre + generator.normal(0, 0.1, len(centre)) * np.ptp(bounds, 1), *bounds.T)
        best, centre = min((best, centre), (f(x), x), key=lambda pair: pair[0])
"""


def study_of_size(folder: Path, size: int) -> Path:
    """13 cells, a trajectory of 10 evaluations and a job of 3 retries, times `size`."""
    own = {"objective": "model.py:griewank", "final": "model.py:shifted", "lower": -50, "upper": 60}
    write_study(
        folder,
        seeds=1,
        budget={"evaluations": 700},
        problems={
            "bbob": {"kind": "bbob", "function": "16-20", "instance": f"1-{size}", "dimension": 7},
            "own": {"kind": "function", "dimension": 7, **own},
            "triangles": {"kind": "heilbronn"},
        },
        arms={
            "jso": {"method": "jso"},
            "pgpe": {"method": "pgpe"},
            "beam": {"method": "beam_search", "budget": {"evaluations": 10 * size}},
        },
    )
    (folder / "model.py").write_text(MODEL)
    job = {
        "schema_version": "fcmaes.job/0.1",
        "request_key": "timed",
        "problem": {
            "id": "benchmark.sphere",
            "config": {"dimension": 7},
            "bounds": {"lower": [-3], "upper": [9], "broadcast": True},
        },
        "optimizer": {"kind": "de"},
        "execution": {"seed": 1},
        "budget": {
            "retries": 3 * size,
            "evaluations_per_retry": 7000,
            "evaluation_limit_mode": "soft",
            "wall_time_seconds": 600,
        },
    }
    (folder / "job.json").write_text(json.dumps(job))
    return folder


def time_ui(folder: Path) -> tuple[float, float]:
    """Until it answers, and then from launching the study's job until that has succeeded."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    began = time.perf_counter()
    server = psutil.Popen(
        [*EVOSTUDY, "ui", "--port", str(port)],
        cwd=folder,
        env=os.environ | {"EVOSTUDY_HOME": str(folder / "home")},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    try:
        wait_for(lambda: server.poll() is not None or is_listening(port))
        answered = time.perf_counter()
        client = DagsterGraphQLClient("127.0.0.1", port)
        run = client.submit_job_execution("timed")
        wait_for(lambda: client.get_run_status(run).value in ("SUCCESS", "FAILURE"))
        assert client.get_run_status(run).value == "SUCCESS"
        return answered - began, time.perf_counter() - answered
    finally:
        for process in [*server.children(recursive=True), server]:
            with suppress(psutil.Error):
                process.kill()
        server.wait()


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_for(condition: Callable[[], bool]) -> None:
    while not condition():
        time.sleep(0.25)


def time_everything(folder: Path) -> dict[str, list[float]]:
    times = {}

    def twice(name: str, *arguments: object) -> str:
        both = [measure(*EVOSTUDY, *arguments, folder=folder) for _ in range(2)]
        times[name] = [measured.seconds for measured in both]
        return both[-1].printed

    twice("--help", "--help")
    twice("list", "list")
    times["init"] = [measure(*EVOSTUDY, "init", f"new/{n}", folder=folder).seconds for n in "ab"]
    twice("jobs run", "jobs", "run", "job.json")
    twice("run --dry-run", "run", "study.yaml", "--dry-run")
    twice("run", "run", "study.yaml")
    twice("status", "status", "study.yaml")
    finalized = json.loads(twice("finalize", "finalize", "study.yaml", "--json"))
    shutil.rmtree(finalized["bundle"])
    bundle = json.loads(twice("bundle", "bundle", "study.yaml", "--json"))["bundle"]
    run, scaffold_run = finalized["runs"][0]["path"], finalized["runs"][-1]["path"]
    twice("validate RUN", "validate", run)
    twice("validate SCAFFOLD_RUN", "validate", scaffold_run)
    twice("validate BUNDLE", "validate", bundle)
    twice("export", "export", scaffold_run, "-o", "etif.json")
    twice("compare", "compare", bundle)
    calls = {
        "run_study": "evostudy.run_study('study.yaml')",
        "study_status": "evostudy.study_status('study.yaml')",
        "finalize_study": "evostudy.finalize_study('study.yaml')",
        "bundle_study": "evostudy.bundle_study('study.yaml')",
        "load_bundle": f"evostudy.load_bundle({bundle!r}).runs",
        "load_run": f"evostudy.load_run({run!r})",
        "run_dir_to_etif": f"evostudy.run_dir_to_etif({scaffold_run!r})",
        "validate": f"evostudy.validate({bundle!r})",
        "compare": f"evostudy.compare([{bundle!r}])",
        "check_optimizer": "import model; evostudy.check_optimizer(model.sample)",
    }
    for name, call in calls.items():
        printed = measure(sys.executable, "-c", TIME_TWICE.format(call=call), folder=folder).printed
        times[f"{name}()"] = [float(line) for line in printed.split()]
    shutil.rmtree(folder / "evostudy-results")
    times["ui"], times["run, from the UI"] = map(
        list, zip(time_ui(folder), time_ui(folder), strict=True)
    )
    return times


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        measure(*EVOSTUDY, "run", "study.yaml", folder=study_of_size(Path(scratch, "compiling"), 1))
        found = [
            time_everything(study_of_size(Path(scratch, n), size)) for n, size in SIZES.items()
        ]
    print(
        f"{'seconds':24}",
        *(f"{size} {state}".rjust(11) for size in SIZES for state in ("cold", "warm")),
    )
    for name in found[0]:
        figures = (f"{seconds:11.2f}" for times in found for seconds in times[name])
        print(f"{name:24}", *figures, TARGETS.get(name, ""))
