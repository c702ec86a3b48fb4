"""Kills the launcher, a worker or the S3 server at seeded moments, and checks what is stored.

    python -m benchmarks.soak [--kills 100] [--seed 0]

Without SeaweedFS's `weed` on PATH, the store is a folder.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import psutil
import yaml

from benchmarks.s3_server import S3Server
from evostudy import load_bundle
from evostudy.pipeline.storage import Store, open_store

MODEL = """
import time

def loss(x):
    time.sleep(0.002)
    return float(x @ x)

def test(x):
    time.sleep(0.02)
    return float(x @ x) + 1
"""
OWN = {"objective": "model.py:loss", "final": "model.py:test", "lower": [-1] * 3, "upper": [1] * 3}
STUDY = {
    "name": "soak",
    "seeds": 2,
    "budget": {"evaluations": 40},
    "problems": {"own": {"kind": "function", **OWN}, "packing": {"kind": "circle_packing"}},
    "arms": {name: {"method": name} for name in ("de", "openevolve", "random")},
    "final_test": "auto",
    "execution": {"workers": 2},
}


class Trial:
    """One study in a store of its own, launched until it is done."""

    def __init__(self, folder: Path, server: S3Server | None) -> None:
        self.folder = Path(tempfile.mkdtemp(dir=folder))
        self.storage = server.new_storage() if server else {"url": str(self.folder / "results")}
        (self.folder / "model.py").write_text(MODEL)
        (self.folder / "study.yaml").write_text(yaml.safe_dump(STUDY | {"storage": self.storage}))
        self.finished: set[str] = set()

    def launch(self, command: str = "run") -> "subprocess.Popen[str]":
        return subprocess.Popen(
            [sys.executable, "-m", "evostudy", command, "study.yaml", "--json"],
            cwd=self.folder,
            env=os.environ | {"EVOSTUDY_HOME": str(self.folder.parent / "home")},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def results(self) -> list[dict[str, Any]]:
        """After undisturbed launches. `finalize` scores a winner whose worker was killed."""
        self.launch().communicate()
        launcher = self.launch("finalize")
        printed, errors = launcher.communicate()
        require(launcher.returncode == 0, errors)
        self.check_store()
        bundle = load_bundle(json.loads(printed)["bundle"], self.storage.get("options"))
        require(len(bundle.record.final.openings) == 1, "the final test was opened again")
        columns = [
            "arm",
            "problem",
            "seed",
            "status",
            "best_at_budget",
            "actual_evaluations",
            "final",
        ]
        return list(bundle.runs.select(columns).to_pylist())

    def check_store(self) -> None:
        store = open_store(**self.storage)
        finished = _completed_runs(store)
        require(self.finished <= finished, f"finished runs were lost: {self.finished - finished}")
        cells = Counter(path.rsplit("/", 2)[0] for path in finished)
        require(cells.total() == len(cells), f"a finished run was repeated: {cells.most_common(1)}")
        self.finished = finished
        for path in store.list("bundles"):
            if path.endswith("/bundle.json"):
                bundle = load_bundle(store.location(f"bundles/{path}"), self.storage.get("options"))
                for file in bundle.manifest.files:
                    bundle.file(file)


def soak(kills: int, seed: int, with_server: bool) -> Counter[str]:
    """How often each victim was killed. Raises `AssertionError` at the first fault."""
    generator, killed = random.Random(seed), Counter[str]()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(S3Server()) if with_server else None
        expected = Trial(folder, server).results()
        started = time.monotonic()
        Trial(folder, server).launch().communicate()
        seconds = time.monotonic() - started
        victims = ["launcher", "worker", "launcher", *["server"] * with_server]
        while killed.total() < kills:
            trial = Trial(folder, server)
            while killed.total() < kills:
                victim = victims[killed.total() % len(victims)]
                delay = generator.uniform(0.1, 0.9) * seconds
                if not _disturb(trial, victim, delay, server, generator):
                    break
                killed[victim] += 1
                trial.check_store()
            require(trial.results() == expected, "the results differ from an undisturbed study's")
    return killed


def require(holds: bool, fault: str) -> None:
    if not holds:
        raise AssertionError(fault)


def _disturb(
    trial: Trial, victim: str, delay: float, server: S3Server | None, generator: random.Random
) -> bool:
    """False if the launch ended before the victim could be killed."""
    launcher = trial.launch()
    with suppress(subprocess.TimeoutExpired):
        launcher.communicate(timeout=delay)
    while launcher.poll() is None and victim == "worker" and not _descendants(launcher, False):
        time.sleep(0.02)
    family, hit = _descendants(launcher, True), launcher.poll() is None
    if hit and victim == "launcher":
        launcher.kill()
    elif hit and victim == "worker":
        with suppress(psutil.NoSuchProcess, IndexError):
            generator.choice(_descendants(launcher, False)).kill()
    elif hit and server:
        server.kill()
        time.sleep(generator.uniform(0, 3))
        server.start()
    errors = launcher.communicate()[1]
    require("Traceback" not in errors, errors)
    _, alive = psutil.wait_procs(family, timeout=10)
    left = [process for process in alive if process.status() != psutil.STATUS_ZOMBIE]
    require(not left, f"processes were left: {left}")
    return hit


def _descendants(launcher: "subprocess.Popen[str]", recursive: bool) -> list[psutil.Process]:
    try:
        return psutil.Process(launcher.pid).children(recursive)
    except psutil.NoSuchProcess:
        return []


def _completed_runs(store: Store) -> set[str]:
    manifests = [f"runs/{path}" for path in store.list("runs") if path.endswith("/run.json")]
    contents = store.read_many(manifests).items()
    return {path for path, content in contents if json.loads(content)["status"] == "completed"}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    counts = soak(options.kills, options.seed, shutil.which("weed") is not None)
    print(f"No fault in {counts.total()} kills: {dict(counts)}")
