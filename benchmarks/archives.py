"""`map_elites` beside pyribs, in CPU time and QD score: python -m benchmarks.archives

The problem is the 20-D sphere of Fontaine et al. (2020), whose descriptors are sums of
coordinates. Both use Iso+LineDD with the same steps, the same niches and batches of 256. Ours is
timed as a whole run, with its files; pyribs only searches, with a compiled batch.
"""

import math
import runpy
import statistics
from collections import defaultdict
from typing import Any

from benchmarks.optimizer_runs import SCRATCH, report, run

# isort: split
import numba
import numpy as np
from ribs.archives import CVTArchive, GridArchive
from ribs.emitters import IsoLineEmitter
from ribs.schedulers import Scheduler

from benchmarks.optimizer_speed import nanoseconds
from evostudy.pipeline.results import decode_table

DIMENSION, EDGE, BATCH = 20, 5.12, 256
EVALUATIONS = 1000 * BATCH
SIGMA, LINE_SIGMA = 0.02, 0.2
RANGES = [(-EDGE * DIMENSION / 2, EDGE * DIMENSION / 2)] * 2

# The quality runs from -100 to 0, where our QD score and that of pyribs are the same sum.
MODEL = """
def sphere(x):
    squares = first = second = 0.0
    for i in range(10):
        squares += (x[i] - 2.048) ** 2 + (x[i + 10] - 2.048) ** 2
        first += x[i]
        second += x[i + 10]
    return 100 * (squares / (20 * 7.168**2) - 1), first, second
"""
PROBLEM = {
    "kind": "function",
    "objective": "sphere.py:sphere",
    "dimension": DIMENSION,
    "lower": -EDGE,
    "upper": EDGE,
    "descriptors": [{"name": name, "lower": RANGES[0][0], "upper": RANGES[0][1]} for name in "uv"],
}


def race(label: str, batch: Any, **niches: Any) -> None:
    logs, scores = [], defaultdict(list)

    def ours(seed: int) -> int | None:
        steps = {"population": BATCH, "sigma": SIGMA, "line_sigma": LINE_SIGMA}
        outcome = run("map_elites", PROBLEM, EVALUATIONS, seed, **steps, **niches)
        logs.append((SCRATCH / "convergence.csv").read_bytes())
        return outcome.actual_evaluations

    def pyribs(seed: int) -> int:
        shared = {"solution_dim": DIMENSION, "ranges": RANGES, "seed": seed}
        if "grid" in niches:
            archive = GridArchive(dims=niches["grid"], **shared)
        else:
            centres = decode_table((SCRATCH / "centers.csv").read_bytes(), "centers.csv")
            archive = CVTArchive(centroids=np.column_stack(centres.columns[1:]), **shared)
        emitter = IsoLineEmitter(
            archive,
            iso_sigma=SIGMA * 2 * EDGE,
            line_sigma=LINE_SIGMA,
            initial_solutions=np.random.default_rng(seed).uniform(-EDGE, EDGE, (BATCH, DIMENSION)),
            bounds=[(-EDGE, EDGE)] * DIMENSION,
            batch_size=BATCH,
            seed=seed + 1000,
        )
        scheduler = Scheduler(archive, [emitter])
        for _ in range(EVALUATIONS // BATCH):
            values = batch(scheduler.ask())
            scheduler.tell(-values[:, 0], values[:, 1:])
        scores["pyribs"].append(float(archive.stats.qd_score))
        return EVALUATIONS

    times = nanoseconds({"evostudy": ours, "pyribs": pyribs})
    ratio = times["pyribs"] / times["evostudy"]
    listed = ", ".join(f"{name} {value:,.0f} ns" for name, value in times.items())
    report(f"{label}, speed", f"{ratio:.1f}x pyribs; {listed}", "4x", ratio >= 4)

    scores["evostudy"] = [decode_table(log, "log")["qd_score"][-1].as_py() for log in logs]
    means = {name: statistics.mean(runs) for name, runs in scores.items()}
    error = math.sqrt(sum(statistics.variance(runs) / len(runs) for runs in scores.values()))
    listed = ", ".join(f"{name} {mean:,.0f}" for name, mean in means.items())
    report(
        f"{label}, mean QD score",
        f"{listed}; the standard error of their difference is {error:,.0f}",
        "the same within two standard errors, or better",
        means["evostudy"] >= means["pyribs"] - 2 * error,
    )


def main() -> None:
    (SCRATCH / "sphere.py").write_text(MODEL)
    sphere = numba.njit(runpy.run_path(str(SCRATCH / "sphere.py"))["sphere"])

    @numba.njit
    def batch(points: np.ndarray) -> np.ndarray:
        values = np.empty((len(points), 3))
        for i in range(len(points)):
            values[i, 0], values[i, 1], values[i, 2] = sphere(points[i])
        return values

    race("50 x 50 grid", batch, grid=[50, 50])
    race("CVT of 2,500", batch, centers=2500)


if __name__ == "__main__":
    main()
