"""Whole studies on two workers, from the command to the finished bundle.

    python -m benchmarks.pipeline [quickstart] [tiny] [huge] [busy] [s3] [interrupt] [csv]

`tiny` needs hydra-joblib-launcher for the peer, and `s3` needs SeaweedFS's `weed` on PATH.
"""

import csv
import io
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.commands import EVOSTUDY, Measured, measure, report, write_study
from benchmarks.s3_server import S3Server
from evostudy.pipeline.results import decode_table, encode_table

HYDRA_CELLS = 400
HYDRA_APP = """
import json, random, hydra

@hydra.main(config_path=None)
def main(config):
    generator = random.Random(config.seed)
    best = min(generator.uniform(-5, 5) ** 2 + generator.uniform(-5, 5) ** 2 for _ in range(20))
    folder = hydra.core.hydra_config.HydraConfig.get().runtime.output_dir
    with open(f"{folder}/run.json", "w") as file:
        json.dump({"best": best}, file)

if __name__ == "__main__":
    main()
"""
BUSY_MODEL = """
import time

def loss(x):
    until = time.perf_counter() + 0.01
    while time.perf_counter() < until:
        pass
    return float(x @ x)
"""
COUNT_REQUESTS = """
import sys, s3fs, evostudy
calls, call = [], s3fs.S3FileSystem._call_s3
s3fs.S3FileSystem._call_s3 = lambda *a, **k: calls.append(a[1]) or call(*a, **k)
page = s3fs.S3FileSystem._iterdir
async def counted(*a, **k):
    calls.append("list")
    index = 0
    async for entry in page(*a, **k):
        index += 1
        if index % 1000 == 0:
            calls.append("page")
        yield entry
s3fs.S3FileSystem._iterdir = counted
evostudy.run_study("study.yaml")
print(len(calls))
"""


def run(folder: Path, *arguments: str, **variables: str) -> Measured:
    return measure(
        *EVOSTUDY, "run", *(arguments or ["study.yaml"]), "--json", folder=folder, **variables
    )


def tiny_study(folder: Path, cells: int, **keys: Any) -> Path:
    return write_study(
        folder,
        seeds=cells // 20,
        budget={"evaluations": 20},
        problems={f"sphere{d}": {"kind": "sphere", "dimension": d} for d in range(2, 12)},
        arms={"random": {"method": "random"}, "de": {"method": "de", "population": 4}},
        execution={"workers": 2},
        **keys,
    )


def quickstart(folder: Path) -> None:
    cold = {
        name: str(folder / name) for name in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "MPLCONFIGDIR")
    }
    report(
        "quickstart, first time, with compilation",
        run(folder, "quickstart", **cold).seconds,
        "at most 90",
        "s",
    )
    report("quickstart, all stored", run(folder, "quickstart", **cold).seconds, "at most 6", "s")


def tiny(folder: Path) -> float:
    run(tiny_study(folder / "warm-up", 20))
    (folder / "app.py").write_text(HYDRA_APP)
    sweep = [sys.executable, "app.py", "--multirun", f"+seed=range({HYDRA_CELLS})"]
    launchers = {"basic": [], "joblib": ["hydra/launcher=joblib", "hydra.launcher.n_jobs=2"]}
    hydra = {
        name: measure(*sweep, *more, folder=folder).seconds / HYDRA_CELLS
        for name, more in launchers.items()
    }
    for name, seconds in hydra.items():
        report(f"Hydra --multirun, {name} launcher, a cell", seconds * 1e3, unit="ms")
    study = tiny_study(folder / "study", 10_000)
    first, again = run(study), run(study)
    report("10,000 tiny cells", first.seconds, unit="s")
    report(
        "  Hydra's time a cell over ours",
        min(hydra.values()) * 10_000 / first.seconds,
        "at least 30",
    )
    report("  memory of all processes", first.megabytes, "under 1,000", "MB")
    report("  again, all stored", again.seconds, unit="s")
    report("  as a share of the first time", again.seconds / first.seconds, "at most 0.2")
    bundle(study, json.loads(first.printed)["bundle"], "at most 20")
    return first.seconds


def bundle(study: Path, built: str, target: str) -> float:
    shutil.rmtree(built)
    measured = measure(*EVOSTUDY, "bundle", "study.yaml", "--json", folder=study)
    page = Path(json.loads(measured.printed)["bundle"], "report.html")
    report("  building its bundle alone", measured.seconds, target, "s")
    report("    memory", measured.megabytes, "under 1,000 for 10,000 runs", "MB")
    report("    report.html", page.stat().st_size / 1e6, "under 10", "MB")
    return measured.seconds


def huge(folder: Path) -> None:
    run(tiny_study(folder / "warm-up", 20))
    times = []
    for cells in (10_000, 100_000):
        study = tiny_study(folder / str(cells), cells)
        measured = run(study)
        report(f"{cells:,} tiny cells", measured.seconds, unit="s")
        report("  memory of all processes", measured.megabytes, unit="MB")
        times.append((measured.seconds, bundle(study, json.loads(measured.printed)["bundle"], "")))
    report("100,000 over 10,000: the whole command", times[1][0] / times[0][0], "at most 12")
    report("100,000 over 10,000: the bundle alone", times[1][1] / times[0][1], "at most 12")


def busy(folder: Path, where: str = "locally", **keys: Any) -> None:
    own = {"kind": "function", "objective": "model.py:loss", "lower": [-1, -1], "upper": [1, 1]}
    study = write_study(
        folder / "busy",
        seeds=500,
        budget={"evaluations": 10},
        problems={"own": own},
        arms={"random": {"method": "random"}, "de": {"method": "de", "population": 4}},
        execution={"workers": 2},
        **keys,
    )
    (study / "model.py").write_text(BUSY_MODEL)
    run(study, "study.yaml", "seeds=[0]")
    report(
        f"1,000 cells of 100 ms {where}: share of the ideal throughput",
        50 / run(study).seconds,
        "at least 0.8",
    )


def s3(folder: Path) -> None:
    with S3Server() as server:
        busy(folder, "on S3", storage=server.new_storage())
        for cells in (1_000, 10_000):
            study = tiny_study(folder / str(cells), cells, storage=server.new_storage())
            report(f"{cells:,} tiny cells on S3", run(study).seconds, unit="s")
            requests = int(measure(sys.executable, "-c", COUNT_REQUESTS, folder=study).printed)
            report(
                "  requests to run them again, all stored", requests, "bounded for each thousand"
            )


def interrupt(folder: Path) -> None:
    """Ctrl-C while one worker is inside a kernel and the other in a scaffold."""
    write_study(
        folder,
        seeds=1,
        budget={"evaluations": 10**12},
        problems={
            "rosen": {"kind": "rosenbrock", "dimension": 9},
            "pack": {"kind": "circle_packing"},
        },
        arms={"de": {"method": "de"}, "evolve": {"method": "openevolve"}},
        execution={"workers": 2},
    )
    environment = os.environ | {"EVOSTUDY_HOME": str(folder / "home")}
    command = [*EVOSTUDY, "run", "study.yaml"]
    with subprocess.Popen(
        command, cwd=folder, env=environment, stderr=subprocess.DEVNULL
    ) as launcher:
        time.sleep(12)
        launcher.send_signal(signal.SIGINT)
        started = time.perf_counter()
    report("Ctrl-C to exit", time.perf_counter() - started, "at most 2", "s")


def read_csv(folder: Path) -> None:
    generator = np.random.default_rng(0)
    content = encode_table({f"decision_{n}": generator.normal(size=300_000) for n in range(12)})

    def baseline() -> object:
        rows = csv.DictReader(io.StringIO(content.decode()))
        return [{name: float(text) for name, text in row.items()} for row in rows]

    def best_of_three(read: Callable[[], object]) -> float:
        times = []
        for _ in range(3):
            started = time.perf_counter()
            read()
            times.append(time.perf_counter() - started)
        return min(times)

    ratio = best_of_three(baseline) / best_of_three(lambda: decode_table(content, "large.csv"))
    report(
        f"reading a {len(content) / 1e6:.0f} MB table, times csv.DictReader", ratio, "at least 5"
    )


PARTS: dict[str, Callable[[Path], object]] = {
    "quickstart": quickstart,
    "tiny": tiny,
    "huge": huge,
    "busy": busy,
    "s3": s3,
    "interrupt": interrupt,
    "csv": read_csv,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[part](Path(scratch))
