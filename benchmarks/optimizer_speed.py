"""CPU time per evaluation on Rosenbrock, beside the peers: python -m benchmarks.optimizer_speed

Every optimizer has a population of 31, except jSO, which sets its own. The peers call a
Numba-compiled objective, except pygmo, which has its own in C++. minionpy passes lists, so its
figure includes making an array of them. Each figure is the best of five interleaved rounds.
"""

import os
import runpy
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.optimizer_runs import SCRATCH, minion_jso, modcma, report, run

# isort: split
import fcmaes_rust
import numba
import numpy as np
import pygmo
from fcmaes import cmaescpp
from scipy.optimize import Bounds

from evostudy.native.simulators.cartpole import STEPS, draw_scenarios

POPULATION = 31
ROUNDS = 5
NOTHING = np.empty(0)
PYTHON_OBJECTIVE = "def loss(x):\n    return x[0] * x[0] + x[1]\n"

Contender = Callable[[int], int | None]
"""Runs with a seed and returns how many evaluations it made."""


@numba.njit
def rosenbrock(x: np.ndarray) -> float:
    total = 0.0
    for i in range(len(x) - 1):
        total += 100.0 * (x[i + 1] - x[i] ** 2) ** 2 + (1.0 - x[i]) ** 2
    return total


@numba.njit
def rosenbrock_rows(points: np.ndarray) -> np.ndarray:
    return np.array([rosenbrock(x) for x in points])


def nanoseconds(contenders: dict[str, Contender]) -> dict[str, float]:
    """The least CPU time per evaluation of each. The first round warms up."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for seed in range(1, ROUNDS + 2):
        for name, contender in contenders.items():
            began = time.process_time()
            evaluations = contender(seed)
            times[name].append((time.process_time() - began) / evaluations * 1e9)
    return {name: min(rounds[1:]) for name, rounds in times.items()}


def compare(label: str, target: float, ours: Contender, peers: dict[str, Contender]) -> None:
    times = nanoseconds({"evostudy": ours, **peers})
    ratio = min(times[name] for name in peers) / times["evostudy"]
    listed = ", ".join(f"{name} {value:,.0f} ns" for name, value in times.items())
    report(label, f"{ratio:.1f}x the fastest peer; {listed}", f"{target}x", ratio >= target)


def native(method: str, dimension: int, evaluations: int, **parameters: float) -> Contender:
    problem = {"kind": "rosenbrock", "dimension": dimension}
    return lambda seed: run(method, problem, evaluations, seed, **parameters).actual_evaluations


def differential_evolution(dimension: int, evaluations: int = 200_000) -> None:
    def pygmo_de(seed: int) -> int:
        algorithm = pygmo.de(gen=evaluations // POPULATION, ftol=0, xtol=0, seed=seed)
        members = pygmo.population(pygmo.rosenbrock(dimension), POPULATION, seed=seed)
        return pygmo.algorithm(algorithm).evolve(members).problem.get_fevals()

    ours = native("de", dimension, evaluations, population=POPULATION)
    compare(f"de, {dimension}-D", 3, ours, {"pygmo": pygmo_de})


def cmaes(dimension: int, evaluations: int = 50_000) -> None:
    edge, guess = np.full(dimension, 5.0), np.zeros(dimension)
    shared = {"popsize": POPULATION, "max_evaluations": evaluations}
    peers: dict[str, Contender] = {
        "fcmaes-rust": lambda seed: fcmaes_rust.optimize_acma(
            rosenbrock, None, guess, -edge, edge, [0.3], seed=seed, **shared
        )[2],
        "fcmaes": lambda seed: (
            cmaescpp.minimize(
                rosenbrock, Bounds(-edge, edge), guess, rg=np.random.default_rng(seed), **shared
            ).nfev
        ),
        "modcma": lambda seed: modcma(
            rosenbrock, dimension, evaluations, seed, "RESTART", lambda0=POPULATION
        ),
    }
    ours = native("cmaes", dimension, evaluations, population=POPULATION, population_growth=1)
    compare(f"cmaes, {dimension}-D", 2.5, ours, peers)


def jso(dimension: int, evaluations: int = 100_000) -> None:
    def minion(seed: int) -> int:
        return minion_jso(lambda xs: rosenbrock_rows(np.array(xs)), dimension, evaluations, seed)

    compare(f"jso, {dimension}-D", 3, native("jso", dimension, evaluations), {"minionpy": minion})


def python_objective(dimension: int = 10, evaluations: int = 200_000) -> None:
    """What DE costs per evaluation beyond the objective itself, when that is plain Python."""
    (SCRATCH / "model.py").write_text(PYTHON_OBJECTIVE)
    namespace: dict[str, Callable[[np.ndarray], float]] = {}
    exec(PYTHON_OBJECTIVE, namespace)
    loss, edge = namespace["loss"], np.full(dimension, 5.0)
    box = {"lower": -5, "upper": 5, "dimension": dimension}
    problem = {"kind": "function", "objective": "model.py:loss", "compile": False, **box}
    options = {"max_evaluations": evaluations, "popsize": POPULATION}
    times = nanoseconds(
        {
            "alone": lambda _: len(list(map(loss, [edge] * evaluations))),
            "ours": lambda seed: run("de", problem, evaluations, seed).actual_evaluations,
            "peer": lambda seed: fcmaes_rust.optimize_de(
                loss, dimension, -edge, edge, NOTHING, NOTHING, [], seed=seed, **options
            )[2],
        }
    )
    ours, peer = times["ours"] - times["alone"], times["peer"] - times["alone"]
    figure = f"evostudy {ours:.0f} ns, fcmaes-rust {peer:.0f} ns"
    report("overhead with a Python objective", figure, "below the peer", ours < peer)


def tiny_cell(cells: int = 300) -> None:
    problem = {"kind": "sphere", "dimension": 2}
    each = nanoseconds({"cell": lambda _: len([run("de", problem, 50) for _ in range(cells)])})
    milliseconds = each["cell"] / 1e6
    report("a run of 50 evaluations", f"{milliseconds:.2f} ms", "1 ms", milliseconds < 1)


def cartpole() -> None:
    """Counts simulated steps, so that episodes which end early do not flatter the figure."""
    problem = {"kind": "cartpole", "validation_scenarios": 4}
    # By its path, since modcma installs a package named `tests`.
    reference = Path(__file__).parents[1] / "tests/native/reference_cartpole.py"
    episode = runpy.run_path(str(reference))["episode"]
    scenario, weights = draw_scenarios(0, 4), np.zeros(118)
    times = nanoseconds(
        {
            "kernel": lambda seed: run("pgpe", problem, 8000, seed).details["simulated_steps"],
            "reference": lambda _: sum(episode(weights, row).steps for row in scenario),
        }
    )
    rate = 1e9 / (times["kernel"] * STEPS)
    figure = (
        f"{rate:,.0f} full-length rollouts a second under pgpe, "
        f"{times['reference'] / times['kernel']:,.0f}x the plain Python reference"
    )
    report("cart-pole", figure, "80,000", rate >= 80_000)


def cold_start() -> None:
    """CPU seconds of a new process with an empty cache, for the quickstart's kernels."""
    program = (
        "from benchmarks.optimizer_runs import run\n"
        "for method in ('de', 'cmaes', 'biteopt'): run(method, {'kind': 'cartpole'}, 100)"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(SCRATCH / "cache")}
    seconds = []
    for _ in ("cold", "warm"):
        before = sum(os.times()[2:4])
        subprocess.run([sys.executable, "-c", program], env=environment, check=True)
        seconds.append(sum(os.times()[2:4]) - before)
    figure = f"{seconds[0]:.1f} s, and {seconds[1]:.1f} s from the cache"
    report("compiling the quickstart's kernels", figure, "30 s", seconds[0] < 30)


if __name__ == "__main__":
    for benchmark in (differential_evolution, cmaes, jso):
        for size in (10, 40):
            benchmark(size)
    python_objective()
    tiny_cell()
    cartpole()
    cold_start()
