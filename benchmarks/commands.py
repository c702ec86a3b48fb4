"""Runs a command and measures it whole: wall time, and the memory of all its processes."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil
import yaml

EVOSTUDY = (sys.executable, "-m", "evostudy")


class Measured(NamedTuple):
    seconds: float
    megabytes: float
    """The peak of the summed proportional set sizes, sampled twice a second."""
    printed: str


def measure(*command: object, folder: Path, **variables: str) -> Measured:
    environment = os.environ | {"EVOSTUDY_HOME": str(folder / "home")} | variables
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        started, peak = time.perf_counter(), 0
        process = subprocess.Popen(
            list(map(str, command)), cwd=folder, env=environment, stdout=out, stderr=errors
        )
        sampled = started
        while process.poll() is None:
            time.sleep(0.005)
            if time.perf_counter() - sampled > 0.5:
                peak, sampled = max(peak, _memory(process.pid)), time.perf_counter()
        seconds = time.perf_counter() - started
        out.seek(0)
        errors.seek(0)
        if process.returncode:
            raise RuntimeError(
                f"{command} ended with {process.returncode}: {errors.read()[-3000:]}"
            )
        return Measured(seconds, peak / 1e6, out.read())


def write_study(folder: Path, **study: Any) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "study.yaml").write_text(yaml.safe_dump({"name": "timed", **study}, sort_keys=False))
    return folder


def report(what: str, figure: float, target: str = "", unit: str = "") -> None:
    print(f"{what:64} {figure:10,.2f} {unit:3} {target}", flush=True)


def _memory(pid: int) -> int:
    total = 0
    with suppress(psutil.Error):
        for process in [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]:
            info = process.memory_full_info()
            total += getattr(info, "pss", info.rss)
    return total
