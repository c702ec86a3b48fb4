"""The final test: the winner as a workshop would build it, each time slightly off its drawing."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from .mechanics import Floats
from .model import evaluate


def as_built(
    x: Floats, target: float, steps_per_second: int, weights: Sequence[float]
) -> dict[str, float]:
    """Means over the builds, at half the time step. A failed throw misses by the whole distance."""
    file = Path(__file__).with_name("tolerances.csv")
    errors = np.loadtxt(file, delimiter=",", skiprows=1, ndmin=2, encoding="utf-8-sig")
    builds = np.tile(x, (len(errors), 1))
    builds[:, :4] *= 1 + errors[:, :4]
    builds[:, 4:6] += errors[:, 4:]
    rows = np.array([evaluate(build, target, 2 * steps_per_second) for build in builds])
    failed = rows[:, 3] > 0
    rows[failed, 0] = target
    error, energy, force = means = rows[:, :3].mean(axis=0)
    return {
        "value": np.dot(weights, means),
        "target_error": error,
        "worst_target_error": rows[:, 0].max(),
        "input_energy": energy,
        "peak_joint_force": force,
        "failed_share": failed.mean(),
    }
