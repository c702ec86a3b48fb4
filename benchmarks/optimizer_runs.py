"""What the optimizer benchmarks share: our run path, the peers' calls and the printed lines."""

import os

# Before NumPy loads, so that no peer's linear algebra takes a second core.
os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from evostudy.pipeline.methods import Budget, RunRequest
from evostudy.pipeline.optimizers import OPTIMIZERS
from evostudy.pipeline.problems.numeric import NUMERIC_PROBLEMS
from evostudy.pipeline.results import Outcome
from evostudy.pipeline.settings import parse_settings
from evostudy.pipeline.user_code import fresh_user_code

_scratch = tempfile.TemporaryDirectory(prefix="evostudy-benchmark-")
SCRATCH = Path(_scratch.name)


def run(
    method: str,
    problem: dict[str, Any],
    evaluations: int,
    seed: int = 1,
    target: float | None = None,
    **parameters: Any,
) -> Outcome:
    """One cell as a worker runs it: counted, logged and written to `convergence.csv`."""
    fields = {key: value for key, value in problem.items() if key != "kind"}
    request = RunRequest(
        problem=parse_settings(fields, NUMERIC_PROBLEMS[problem["kind"]], "problem"),
        seed=seed,
        budget=Budget(evaluations=evaluations, target=target),
        root=SCRATCH,
        folder=SCRATCH,
    )
    with fresh_user_code(SCRATCH, seed):
        return parse_settings(parameters, OPTIMIZERS[method], "arm").run(request)


def minion_jso(batch: Any, dimension: int, evaluations: int, seed: int) -> int:
    """Run minionpy's jSO on [-5, 5] with a function of a list of points; returns its count."""
    import minionpy

    bounds = [(-5.0, 5.0)] * dimension
    search = minionpy.Minimizer(batch, bounds, algo="jSO", maxevals=evaluations, seed=seed)
    return int(search.optimize().nfev)


def modcma(
    objective: Any, dimension: int, evaluations: int, seed: int, restart: str, **settings: Any
) -> int:
    """Run modcma's active CMA-ES on [-5, 5]; returns its count."""
    from modcma import c_maes

    c_maes.utils.set_seed(seed)
    modules = c_maes.parameters.Modules()
    modules.active = True
    modules.restart_strategy = getattr(c_maes.options.RestartStrategy, restart)
    modules.bound_correction = c_maes.options.CorrectionMethod.SATURATE
    edge = np.full(dimension, 5.0)
    strategy = c_maes.ModularCMAES(
        c_maes.parameters.Settings(
            dimension, modules, budget=evaluations, sigma0=2.0, lb=-edge, ub=edge, **settings
        )
    )
    strategy.run(objective)
    return int(strategy.p.stats.evaluations)


def report(label: str, figure: str, target: str, met: bool) -> None:
    """Print a figure beside its target."""
    print(f"{label}: {figure} (target {target}: {'met' if met else 'MISSED'})", flush=True)
