"""What the study optimizes, and its final test."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from .room import Design, Floats, Place, Room
from .simulation import Simulation, simulate

BASELINE = Design(0.72, 0.24, 0.30, 0.28, 0.75, 0.52, 0.52, 0.35, 0.15)
PENALTY = 100.0


def evaluate(x: Floats, columns: int, releases: Sequence[Place]) -> list[float]:
    """Objectives, constraints and descriptors, then the steps of flow that they took."""
    result = simulate(Room(Design(*x), columns), releases)
    named = result.objectives | result.constraints | result.descriptors
    return [*named.values(), result.flow.steps]


def held_out(
    x: Floats, columns: int, other_columns: Sequence[int], weights: Sequence[float]
) -> dict[str, float]:
    """The winner on releases that no search has seen; also the baseline, and on other grids."""
    file = Path(__file__).with_name("held_out_releases.csv")
    releases = np.loadtxt(file, delimiter=",", skiprows=1, ndmin=2, encoding="utf-8-sig").tolist()
    result = simulate(Room(Design(*x), columns), releases)
    scores = {
        "value": quality(result, weights),
        **result.objectives,
        "clearance_time": result.worst("clearance_time"),
        "baseline_quality": quality(simulate(Room(BASELINE, columns), releases), weights),
    }
    for number, dispersal in enumerate(result.dispersals, 1):
        scores[f"exposure_release_{number}"] = dispersal.exposure
    for other in other_columns:
        replay = simulate(Room(Design(*x), other), releases)
        scores[f"quality_on_{other}_columns"] = quality(replay, weights)
    return scores


def quality(result: Simulation, weights: Sequence[float]) -> float:
    """The weighted objectives, with a penalty for a design that is infeasible on this grid."""
    violation = np.maximum(list(result.constraints.values()), 0).sum()
    return float(np.dot(weights, list(result.objectives.values())) + PENALTY * violation)
