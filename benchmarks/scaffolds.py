"""The evolutionary loop beside OpenEvolve 0.4.1, on one task and one loopback model server.

Run as `python -m benchmarks.scaffolds [--peer-python PATH]`. Ours runs through `evostudy run`,
with isolation and its journal on. Rates count from the first model request to the last.
"""

import argparse
import itertools
import os
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import yaml

from benchmarks.model_server import Body, ModelServer

DELAY_SECONDS = 0.2
IN_FLIGHT = 16

PROGRAM = """\
# EVOLVE-BLOCK-START
def guess():
    x, y = {x:.6f}, {y:.6f}
    for _ in range({steps}):
        x, y = 0.9 * x + 0.1, 0.9 * y + 0.1 * x * x
    return [x, y]
# EVOLVE-BLOCK-END
"""
EVALUATOR = """\
import importlib.util

import numpy as np
from scipy.optimize import rosen


def evaluate(path):
    spec = importlib.util.spec_from_file_location("program", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return {"combined_score": float(1 / (1 + rosen(np.array(module.guess()))))}
"""
LIGHT_EVALUATOR = """\
import runpy

import numpy as np


def evaluate(path):
    point = np.array(runpy.run_path(path)["guess"]())
    return {"combined_score": float(1 / (1 + np.sum(point**2 - np.cos(6 * point) + 1)))}
"""
EVALUATORS = {"SciPy": EVALUATOR, "NumPy": LIGHT_EVALUATOR}
"""By the largest library that each imports, which decides what a fork costs."""

Launcher = Callable[[Path, str, int, int], list[str]]
"""Gives the command for a task's folder, a server's URL, iterations and calls in flight."""


@dataclass
class Measurement:
    request_times: list[float]
    peak_megabytes: float

    def rate(self, in_flight: int = 1) -> float:
        """Iterations a second. The first wave of requests waited for no reply, and is left out."""
        times = self.request_times
        return (len(times) - in_flight) / (times[-1] - times[0])

    def slowdown(self) -> float:
        """The time of the last tenth over that of the first."""
        times, tenth = self.request_times, len(self.request_times) // 10
        return (times[-1] - times[-1 - tenth]) / (times[tenth] - times[0])


def ours(task: Path, url: str, iterations: int, in_flight: int) -> list[str]:
    model = {"kind": "openai", "name": "scripted", "base_url": url}
    arm = {"method": "openevolve", "model": model, "concurrency": in_flight}
    study = {
        "name": "benchmark",
        "seeds": 1,
        "budget": {"model_calls": iterations},
        "problems": {"task": {"kind": "program", "path": task.name}},
        "arms": {"evolve": arm | {"edit_format": "rewrite"}},
        "execution": {"workers": 1},
    }
    (file := task.parent / "study.yaml").write_text(yaml.safe_dump(study))
    return [str(Path(sys.executable).with_name("evostudy")), "run", str(file)]


def peer(python: str, task: Path, url: str, iterations: int, in_flight: int) -> list[str]:
    config = {
        "max_iterations": iterations,
        "diff_based_evolution": False,
        "log_level": "ERROR",
        "llm": {"models": [{"name": "scripted"}], "api_base": url, "api_key": "dummy"},
        "evaluator": {"parallel_evaluations": in_flight, "cascade_evaluation": False},
    }
    (file := task.parent / "peer.yaml").write_text(yaml.safe_dump(config))
    files = [str(task / "initial_program.py"), str(task / "evaluator.py")]
    options = ["--config", str(file), "--output", str(task.parent / "peer")]
    return [python, "-m", "openevolve.cli", *files, *options]


def measure(
    launcher: Launcher,
    iterations: int,
    in_flight: int = 1,
    delay: float = 0.0,
    evaluator: str = EVALUATOR,
) -> Measurement:
    numbers = itertools.count()

    def script(_: Body) -> str:
        rng = random.Random(next(numbers))
        time.sleep(delay)
        source = PROGRAM.format(x=rng.uniform(-2, 2), y=rng.uniform(-2, 2), steps=rng.randrange(20))
        return f"```python\n{source}```"

    with TemporaryDirectory() as folder, ModelServer(script) as server:
        (task := Path(folder, "task")).mkdir()
        (task / "initial_program.py").write_text(PROGRAM.format(x=-2, y=-2, steps=0))
        (task / "evaluator.py").write_text(evaluator)
        command = launcher(task, server.base_url, iterations, in_flight)
        env = os.environ | {"EVOSTUDY_HOME": f"{folder}/home", "OPENBLAS_NUM_THREADS": "1"}
        peak = 0.0
        with (log := Path(folder, "log")).open("w") as output:
            process = subprocess.Popen(command, cwd=folder, env=env, stdout=output, stderr=output)
        while process.poll() is None:
            if delay and 0 < len(server.requests) < iterations:
                peak = max(peak, megabytes(process.pid))
            time.sleep(1)
        if process.returncode or len(server.requests) < iterations:
            raise RuntimeError(f"{command} failed:\n{log.read_text()[-2000:]}")
        return Measurement([request.at for request in server.requests], peak)


def megabytes(pid: int) -> float:
    """A process tree's proportional set size, which counts a shared page once."""
    total = 0
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        for process in [root, *root.children(recursive=True)]:
            with suppress(psutil.Error):
                total += process.memory_full_info().pss
    return total / 1e6


def compare_throughput(theirs: Launcher, repeats: int) -> None:
    for library, evaluator in EVALUATORS.items():
        pairs = [
            [measure(side, 1000, evaluator=evaluator).rate() for side in (ours, theirs)]
            for _ in range(repeats)
        ]
        our_rate, their_rate = map(statistics.median, zip(*pairs, strict=True))
        ratios = [own / other for own, other in pairs]
        print(
            f"No delay, 1,000 iterations, {library}: {our_rate:.0f} a second, "
            f"OpenEvolve {their_rate:.0f}: {our_rate / their_rate:.2f}x (target: at least 2x); "
            f"single pairs {min(ratios):.2f}x to {max(ratios):.2f}x"
        )


def check_growth() -> None:
    slowdown = measure(ours, 10_000).slowdown()
    print(f"10,000 iterations, last tenth over first: {slowdown:.2f}x (target: at most 1.3x)")


def compare_concurrency(theirs: Launcher) -> None:
    own, other = (measure(side, 1000, IN_FLIGHT, DELAY_SECONDS) for side in (ours, theirs))
    limit = IN_FLIGHT / DELAY_SECONDS
    print(
        f"200 ms model, {IN_FLIGHT} in flight: {own.rate(IN_FLIGHT) / limit:.0%} of the limit, "
        f"OpenEvolve {other.rate(IN_FLIGHT) / limit:.0%} (target: at least 85%)"
    )
    print(
        f"Its memory, launcher included: {own.peak_megabytes:.0f} MB, "
        f"OpenEvolve {other.peak_megabytes:.0f} MB: "
        f"{own.peak_megabytes / other.peak_megabytes:.2f}x (target: at most 0.5x)"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", default=sys.executable, help="one with OpenEvolve")
    parser.add_argument("--repeats", type=int, default=5, help="of the throughput comparison")
    parser.add_argument("--only", choices=["throughput", "growth", "concurrency"])
    options = parser.parse_args()
    theirs = partial(peer, options.peer_python)
    parts = {
        "throughput": partial(compare_throughput, theirs, options.repeats),
        "growth": check_growth,
        "concurrency": partial(compare_concurrency, theirs),
    }
    for name, part in parts.items():
        if options.only in (None, name):
            part()


if __name__ == "__main__":
    main()
