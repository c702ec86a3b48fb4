import math
import statistics
import subprocess
import tempfile
import zlib
from pathlib import Path

REACTOR = Path(__file__).with_name("reactor.sh")


def simulate(x, seed):
    """The yield, negated because studies minimize; NaN if the simulator gives up."""
    command = ["sh", REACTOR, *map(str, x), str(seed)]
    with tempfile.TemporaryDirectory() as folder:
        try:
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=60)
        except subprocess.TimeoutExpired:
            return math.nan
    return -float(done.stdout) if done.returncode == 0 else math.nan


def one_try(x):
    # Each point has noise of its own, and a run still repeats at any number of workers.
    return simulate(x, 1000 + zlib.crc32(x.tobytes()) % 10**9)


def mean_over(x, seeds):
    """A crash counts as no yield, so that a fragile setting cannot look good."""
    values = [simulate(x, seed) for seed in seeds]
    return statistics.mean(0.0 if math.isnan(value) else value for value in values)


def repeated(x):
    return mean_over(x, range(5))


def held_out(x):
    return mean_over(x, range(100, 120))
