"""What the optimizers find, beside the peers: python -m benchmarks.optimizer_quality [PART...]

The parts are `cmaes`, `bbob` and `cassini`. No figure here depends on the machine's speed.
`auto` was tuned on BBOB instances 1 to 5, and coordinated retry on seeds above 100.
"""

import statistics
import sys
from collections.abc import Callable
from typing import Any

from benchmarks.optimizer_runs import minion_jso, modcma, report, run

# isort: split
import cma
import fcmaes_rust
import ioh
import numpy as np
from scipy.optimize import rosen

TARGETS = 10 ** np.linspace(2, -8, 51)
INSTANCES = range(6, 11)
EVALUATIONS_PER_DIMENSION = 10_000
CASSINI1_TARGET = 4.95535
NOTHING = np.empty(0)


def evaluations_to_converge(dimension: int, seeds: int = 15) -> None:
    """Both start at the origin with sigma 2 and the default population, and restart alike."""
    problem = {"kind": "rosenbrock", "dimension": dimension, "start": 0.0}
    ours, theirs = [], []
    for seed in range(1, seeds + 1):
        ours.append(run("cmaes", problem, 10**7, seed, 1e-8).actual_evaluations)
        options = {"bounds": [-5, 5], "ftarget": 1e-8, "seed": seed, "verbose": -9}
        theirs.append(cma.fmin(rosen, np.zeros(dimension), 2.0, options, restarts=9)[3])
    median, peer = statistics.median(ours), statistics.median(theirs)
    figure = f"{median / peer:.2f} of pycma's; evostudy {median:,}, pycma {peer:,}"
    report(f"cmaes evaluations to 1e-8, {dimension}-D", figure, "1.15", median <= 1.15 * peer)


class Capped:
    """A BBOB function that remembers its best value within the budget, whatever a peer does."""

    def __init__(self, function: int, instance: int, dimension: int) -> None:
        self.problem = ioh.get_problem(function, instance, dimension)
        self.dimension, self.edge = dimension, np.full(dimension, 5.0)
        self.left, self.error = EVALUATIONS_PER_DIMENSION * dimension, np.inf
        self.optimum = self.problem.optimum.y

    def __call__(self, x: np.ndarray) -> float:
        value = self.problem(x)
        if self.left > 0:
            self.left, self.error = self.left - 1, min(self.error, value - self.optimum)
        return value

    @property
    def is_open(self) -> bool:
        return self.left > 0 and self.error > TARGETS[-1]

    def limits(self, seed: int) -> dict[str, Any]:
        goal = self.optimum + 0.5 * TARGETS[-1]
        return {"seed": seed, "max_evaluations": self.left, "stop_fitness": goal}


def peer_jso(f: Capped, seed: int) -> None:
    minion_jso(lambda points: list(map(f, points)), f.dimension, f.left, seed)


def peer_bipop(f: Capped, seed: int) -> None:
    modcma(f, f.dimension, f.left, seed, "BIPOP", target=f.limits(seed)["stop_fitness"])


def peer_biteopt(f: Capped, seed: int) -> None:
    while f.is_open:
        fcmaes_rust.optimize_bite(f, NOTHING, -f.edge, f.edge, **f.limits(seed + f.left))


def peer_ipop(f: Capped, seed: int) -> None:
    rng, size = np.random.default_rng(seed), 4 + int(3 * np.log(f.dimension))
    while f.is_open:
        box = rng.uniform(-4, 4, f.dimension), -f.edge, f.edge
        fcmaes_rust.optimize_acma(f, None, *box, [0.4], popsize=size, **f.limits(seed + size))
        size *= 2


def peer_de(f: Capped, seed: int) -> None:
    while f.is_open:
        box = f.dimension, -f.edge, f.edge
        fcmaes_rust.optimize_de(f, *box, NOTHING, NOTHING, [], **f.limits(seed + f.left))


def native(method: str) -> Callable[[Capped, int], None]:
    def search(f: Capped, seed: int) -> None:
        about = f.problem.meta_data
        problem = {"function": about.problem_id, "instance": about.instance}
        problem |= {"kind": "bbob", "dimension": f.dimension}
        best = run(method, problem, f.left, seed, f.limits(seed)["stop_fitness"]).best
        f.error = best.y - f.optimum

    return search


PEERS = {
    "minionpy jSO": peer_jso,
    "modcma BIPOP": peer_bipop,
    "fcmaes-rust BiteOpt": peer_biteopt,
    "fcmaes-rust CMA-ES": peer_ipop,
    "fcmaes-rust DE": peer_de,
}


def share_of_targets(search: Callable[[Capped, int], None], dimension: int) -> float:
    shares = []
    for function in range(1, 25):
        for instance in INSTANCES:
            search(f := Capped(function, instance, dimension), 100 * function + instance)
            shares.append(np.mean(f.error <= TARGETS))
    return float(np.mean(shares))


def bbob(dimension: int) -> None:
    peers = {name: share_of_targets(search, dimension) for name, search in PEERS.items()}
    auto, jso = (share_of_targets(native(method), dimension) for method in ("auto", "jso"))
    print(f"BBOB {dimension}-D:", ", ".join(f"{name} {share:.3f}" for name, share in peers.items()))
    best, minion = max(peers.values()), peers["minionpy jSO"]
    goal, label = (0.82, "0.82") if dimension == 10 else (best, f"above {best:.3f}")
    report(f"auto, {dimension}-D", f"{auto:.3f} of the targets", label, auto > goal)
    report(f"jso, {dimension}-D", f"{jso:.3f}", f"{minion - 0.02:.3f}", jso >= minion - 0.02)


def cassini(seeds: int = 20) -> None:
    problem = {"kind": "gtop", "mission": "cassini1"}
    outcomes = [
        run("coordinated_retry", problem, 4_000_000, seed, CASSINI1_TARGET)
        for seed in range(1, seeds + 1)
    ]
    solved = sum(outcome.best.y <= CASSINI1_TARGET for outcome in outcomes)
    mean = statistics.mean(outcome.actual_evaluations for outcome in outcomes)
    figure = f"{solved} of {seeds} seeds, {mean:,.0f} evaluations on average"
    report("coordinated retry, Cassini1", figure, "19 and 750,000", solved >= 19 and mean <= 750e3)


if __name__ == "__main__":
    parts = sys.argv[1:] or ["cmaes", "bbob", "cassini"]
    for size in (10, 40) if "cmaes" in parts else ():
        evaluations_to_converge(size)
    for size in (5, 10, 20) if "bbob" in parts else ():
        bbob(size)
    if "cassini" in parts:
        cassini()
