"""`mode` beside its peers, in CPU time and hypervolume: python -m benchmarks.fronts

All have a population of 100 and 25,000 evaluations. Ours is timed as a whole run, with its files
and its hypervolume at every convergence row. The peers only search: fcmaes-rust by ask and tell
with a compiled batch, and pygmo with its own C++ problems. Hypervolumes are means over the seeds.
"""

import runpy
import statistics
from collections import defaultdict
from typing import Any

from benchmarks.optimizer_runs import SCRATCH, report, run

# isort: split
import fcmaes_rust
import moocore
import numba
import numpy as np
import pygmo

from benchmarks.optimizer_speed import nanoseconds
from evostudy.native.trade_offs import dtlz, zdt
from evostudy.pipeline.results import decode_table

POPULATION = 100
EVALUATIONS = 25_000

# Osyczka and Kundu (1995), with its objectives scaled to about one.
OSY = """
def osy(x):
    a, b, c, d, e, f = x[0], x[1], x[2], x[3], x[4], x[5]
    gain = 25 * (a - 2) ** 2 + (b - 2) ** 2 + (c - 1) ** 2 + (d - 4) ** 2 + (e - 1) ** 2
    size = a * a + b * b + c * c + d * d + e * e + f * f
    return (
        -gain / 250, size / 80,
        2 - a - b, a + b - 6, b - a - 2, a - 3 * b - 2, (c - 3) ** 2 + d - 4, 4 - (e - 3) ** 2 - f,
    )
"""


def batch_of(model: Any, number: float, width: int) -> Any:
    @numba.njit
    def batch(points: np.ndarray) -> np.ndarray:
        values, data = np.empty((len(points), width)), np.array([number])
        for i in range(len(points)):
            model(points[i], data, values[i])
        return values

    return batch


def race(
    label: str,
    problem: dict[str, Any],
    box: np.ndarray,
    batch: Any,
    least_ratio: float,
    least_volume: float | None = None,
    in_pygmo: Any = None,
) -> None:
    point, found = problem["reference"]["point"], defaultdict(list)
    count, size = len(point), box.shape[1]
    constraints = batch(box).shape[1] - count

    def ours(seed: int) -> int | None:
        evaluations = run("mode", problem, EVALUATIONS, seed).actual_evaluations
        found["evostudy"].append((SCRATCH / "pareto.csv").read_bytes())
        return evaluations

    def fcmaes(seed: int) -> int:
        integers = np.zeros(size, bool)
        mode = fcmaes_rust.MODE(size, count, constraints, *box, integers, POPULATION, seed=seed)
        for _ in range(EVALUATIONS // POPULATION):
            mode.tell(batch(mode.ask()))
        found["fcmaes-rust"].append(batch(mode.population()))
        return EVALUATIONS

    def nsga2(seed: int) -> int:
        algorithm = pygmo.algorithm(pygmo.nsga2(EVALUATIONS // POPULATION - 1, seed=seed))
        members = algorithm.evolve(pygmo.population(in_pygmo, POPULATION, seed=seed))
        found["pygmo"].append(members.get_f())
        return EVALUATIONS

    def volume(rows: bytes | np.ndarray) -> float:
        if isinstance(rows, bytes):
            table = decode_table(rows, "pareto.csv")
            decisions = [table[name] for name in table.column_names if "decision_" in name]
            rows = batch(np.column_stack(decisions).astype(float))
        return moocore.hypervolume(rows[(rows[:, count:] <= 0).all(axis=1), :count], ref=point)

    peers = {"fcmaes-rust": fcmaes} | ({"pygmo": nsga2} if in_pygmo else {})
    times = nanoseconds({"evostudy": ours, **peers})
    ratio = times["fcmaes-rust"] / times["evostudy"]
    listed = ", ".join(f"{name} {value:,.0f} ns" for name, value in times.items())
    figure = f"{ratio:.1f}x fcmaes-rust; {listed}"
    report(f"{label}, speed", figure, f"{least_ratio}x", ratio >= least_ratio)

    volumes = {name: statistics.mean(map(volume, fronts)) for name, fronts in found.items()}
    listed = ", ".join(f"{name} {value:.4f}" for name, value in volumes.items())
    if least_volume is None:
        print(f"{label}, hypervolume: {listed}")
    else:
        report(
            f"{label}, hypervolume", listed, str(least_volume), volumes["evostudy"] >= least_volume
        )


def unit_box(dimension: int) -> np.ndarray:
    return np.array([[0.0] * dimension, [1.0] * dimension])


def two_objectives() -> None:
    problem = {"kind": "zdt", "function": 1, "reference": {"point": [1.1] * 2}}
    race("ZDT1", problem, unit_box(30), batch_of(zdt, 1.0, 2), 2, 0.868, pygmo.zdt(1, 30))


def three_objectives() -> None:
    problem = {"kind": "dtlz", "function": 2, "reference": {"point": [1.1] * 3}}
    race("DTLZ2", problem, unit_box(12), batch_of(dtlz, 2.0, 3), 1, in_pygmo=pygmo.dtlz(2, 12, 3))


def constrained() -> None:
    (SCRATCH / "osy.py").write_text(OSY)
    osy = numba.njit(runpy.run_path(str(SCRATCH / "osy.py"))["osy"])

    @numba.njit
    def model(x: np.ndarray, data: np.ndarray, values: np.ndarray) -> None:
        for k, value in enumerate(osy(x)):
            values[k] = value

    box = np.array([[0, 0, 1, 0, 1, 0], [10, 10, 5, 6, 5, 10]], dtype=float)
    problem = {
        "kind": "function",
        "objective": "osy.py:osy",
        "lower": box[0].tolist(),
        "upper": box[1].tolist(),
        "objectives": ["gain", "size"],
        "constraint_names": list("abcdef"),
        "reference": {"point": [0, 1]},
    }
    race("OSY as a user's function", problem, box, batch_of(model, 0.0, 8), 1)


if __name__ == "__main__":
    two_objectives()
    three_objectives()
    constrained()
