import math
import random
import statistics
import subprocess


def simulate(x, seed):
    """The yield, negated because studies minimize; NaN if the simulator gives up."""
    command = ["sh", "reactor.sh", *map(str, x), str(seed)]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    except subprocess.TimeoutExpired:
        return math.nan
    return -float(done.stdout) if done.returncode == 0 else math.nan


def one_try(x):
    # evostudy seeds `random` for each run, so this is noisy and still repeatable.
    return simulate(x, random.randrange(1000, 10**9))


def mean_over(x, seeds):
    """A crash counts as no yield, so that a fragile setting cannot look good."""
    values = [simulate(x, seed) for seed in seeds]
    return statistics.mean(0.0 if math.isnan(value) else value for value in values)


def repeated(x):
    return mean_over(x, range(5))


def held_out(x):
    return mean_over(x, range(100, 120))
