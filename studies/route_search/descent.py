"""Levenberg-Marquardt steps on a cost plus a penalty on squared faults.

A tour has hundreds of unknowns and under a hundred faults, so each step is solved for the faults'
multipliers, where SciPy's solvers would factor the large side.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .ephemeris import Floats

_MOST_DAMPING = 1e9
_CLOSED = 1e-11
_MOST_PASSES = 5
_MOST_DETOURS = 2


class Linearized(NamedTuple):
    cost: float
    gradient: Floats
    curvature: Floats
    """The diagonal of the cost's second derivative."""
    faults: Floats
    """Each should be zero, except that the first `limits` may also be negative."""
    limits: int
    slopes: Floats
    """(faults, unknowns)"""

    @property
    def violation(self) -> float:
        return float(np.linalg.norm(self.faults[self.counting(self.faults)]))

    def counting(self, faults: Floats) -> NDArray[np.bool_]:
        """Which faults are penalized, if they have these values."""
        return (faults > 0) | (np.arange(len(faults)) >= self.limits)


def descend(
    linearize: Callable[[Floats], Linearized | None],
    vector: Floats,
    penalty: float | None,
    evaluations: int,
) -> tuple[Floats, float]:
    """The point reached, and its violation. Without a penalty, only the faults count."""
    cost_weight = 0.0 if penalty is None else 1 / penalty

    def merit(point: Linearized) -> float:
        return cost_weight * point.cost + point.violation**2 / 2

    if (best := linearize(vector)) is None:
        return vector, np.inf
    damping, detours, trial, here = 1e-4, 0, vector, best
    for _ in range(evaluations - 1):
        if damping > _MOST_DAMPING or (penalty is None and best.violation < _CLOSED):
            break
        trial = trial + _step(here, cost_weight, damping)
        there = linearize(trial)
        if there is not None and merit(there) < merit(best):
            vector, best, here = trial, there, there
            damping, detours = max(damping / 3, 1e-12), 0
        elif there is not None and detours < _MOST_DETOURS:
            # A long step leaves a curved valley, and the next one often returns further down.
            here, detours = there, detours + 1
        else:
            damping, detours, trial, here = damping * 4, 0, vector, best
    return vector, best.violation


def _step(here: Linearized, cost_weight: float, damping: float) -> Floats:
    # A control is weak: it moves the faults as much as a far smaller change elsewhere does.
    stiffness = np.where(here.curvature > 0, here.curvature / 10, 1.0)
    give = 1 / (cost_weight * here.curvature + damping * stiffness)
    downhill = -give * cost_weight * here.gradient
    counting = here.counting(here.faults)
    # The limits that count are those exceeded after the step, or the descent would zigzag on them.
    for _ in range(_MOST_PASSES):
        faults, slopes = here.faults[counting], here.slopes[counting]
        system = (slopes * give) @ slopes.T + np.eye(len(faults))
        step: Floats = downhill - give * (
            np.linalg.solve(system, faults + slopes @ downhill) @ slopes
        )
        assumed, counting = counting, here.counting(here.faults + here.slopes @ step)
        if (assumed == counting).all():
            break
    return step
