"""Each run's further tables and figures. They cost neither budget nor search time."""

from typing import Any

import numpy as np

from evostudy.native.compiling import Floats
from evostudy.native.simulators.cartpole import STEPS, TIME_STEP, draw_scenarios
from evostudy.pipeline.results import FinishedRun

from . import plant
from .model import WEIGHTS, assess, initial_network, summarize


def _curves(table: str, x: str, **labels: str) -> list[dict[str, str]]:
    """A layer for each column that is given a label."""
    return [{"kind": "lines", "table": table, "x": x, "y": y, "label": labels[y]} for y in labels]


_SWING_UP = {
    "name": "swing_up",
    "title": "The selected policy in the first validation scenario",
    "x_label": "Time (s)",
    "y_label": "Radians or metres",
    "layers": _curves(
        "best_trajectory", "time", tilt="Tilt from upright (rad)", position="Cart (m)"
    ),
}
_MONITOR = {
    "name": "monitor",
    "title": "The best policy so far, on its training scenarios and on unseen ones",
    "x_label": "Evaluations",
    "y_label": "Score",
    "layers": _curves("monitor", "evaluations", train_best="Training", monitor_score="Monitor"),
}


def extras(
    run: FinishedRun,
    validation_seed: int,
    validation_scenarios: int,
    monitor_seed: int,
    monitor_scenarios: int,
) -> dict[str, Any] | None:
    if run.winner is None:
        return None
    weights = np.array(run.winner.x)
    scenarios = draw_scenarios(validation_seed, validation_scenarios)
    if run.method == "fixed":
        return {"tables": {"baselines": _baselines(scenarios)}}
    controller = plant.network(weights)
    finer = plant.episodes(plant.drive(controller, scenarios, plant.runge_kutta), scenarios)
    tables = {
        "validation": [
            {"integrator": "euler", **assess(weights, validation_seed, validation_scenarios)},
            {"integrator": "runge_kutta", **summarize(finer)},
        ],
        "monitor": _monitor(run, monitor_seed, monitor_scenarios),
        "best_policy": {"index": np.arange(WEIGHTS), "weight": weights},
        "best_trajectory": _trajectory(controller, scenarios[:1]),
    }
    return {"tables": tables, "figures": [_SWING_UP, _MONITOR]}


def _baselines(scenarios: Floats) -> list[dict[str, Any]]:
    """The heuristic is no network and so cannot be an arm; here it stands beside the other two."""
    controllers = {
        "no_action": plant.network(np.zeros(WEIGHTS)),
        "initial_network": plant.network(initial_network()),
        "energy_heuristic": plant.energy_heuristic,
    }
    return [
        {"baseline": name, **summarize(plant.episodes(plant.drive(act, scenarios), scenarios))}
        for name, act in controllers.items()
    ]


def _monitor(run: FinishedRun, seed: int, count: int) -> dict[str, Any]:
    checkpoints = run.table("checkpoints")
    policies = np.column_stack([checkpoints[f"decision_{i}"] for i in range(WEIGHTS)])
    return {
        "evaluations": checkpoints["evaluations"],
        "train_best": checkpoints["best_quality"],
        "monitor_score": [assess(x, seed, count)["score"] for x in policies.astype(float)],
    }


def _trajectory(controller: plant.Controller, scenario: Floats) -> dict[str, Any]:
    steps = np.arange(1, STEPS + 1)
    trace = dict(zip(plant.TRACE, plant.drive(controller, scenario)[:, :, 0].T.copy(), strict=True))
    return {"step": steps, "time": TIME_STEP * steps, **trace, "tilt": np.abs(trace["angle"])}
