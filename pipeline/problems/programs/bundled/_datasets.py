"""The data of the bundled tasks. A split is generated when it is first asked for.

Only `Random.random` is drawn from, because Python keeps its sequence the same in every version.
"""

import math
from functools import cache
from random import Random
from statistics import NormalDist

from evostudy.pipeline.problems.programs._task import Split

_MEASUREMENTS = {"train": 200, "validation": 200, "final": 2000}
_NOISE = NormalDist(0, 0.05)
_STREAMS = {"train": 8, "validation": 16, "final": 100}
_ITEMS_IN_A_STREAM = 120


@cache
def oscillator_measurements(split: Split) -> tuple[list[tuple[float, ...]], list[float]]:
    """Points of (position, velocity, time), and the acceleration measured at each."""
    draw = Random(f"oscillator {split}").random
    points = [
        tuple(round(value, 3) for value in (4 * draw() - 2, 4 * draw() - 2, 10 * draw()))
        for _ in range(_MEASUREMENTS[split])
    ]
    # Rounding removes the last bits, in which mathematical libraries differ.
    return points, [round(_acceleration(*point) + _NOISE.inv_cdf(draw()), 6) for point in points]


@cache
def item_streams(split: Split, smallest: int, largest: int) -> list[list[int]]:
    """Equally long sequences of sizes, uniform between the bounds, both included."""
    draw = Random(f"items {split}").random
    return [
        [smallest + int(draw() * (largest - smallest + 1)) for _ in range(_ITEMS_IN_A_STREAM)]
        for _ in range(_STREAMS[split])
    ]


def _acceleration(position: float, velocity: float, time: float) -> float:
    spring = 0.6 * position + 0.35 * position**3
    damping = 0.45 * (position**2 - 1) * velocity
    return 0.8 * math.cos(1.2 * time) - spring - damping
