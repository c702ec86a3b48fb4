"""Folds a point's objectives and constraints into one *cost*, lower being better."""

import math

from evostudy.native.compiling import Floats, helper

VALID_BELOW = 1e99
"""The result schema counts only finite objective values below this as valid."""
INFEASIBLE = 1e100
"""The least cost of a point that breaks a constraint. Costs above it grow with the violation."""
VIOLATION_SCALE = 2.0**660
"""Turns a violation into a cost. A product keeps all of its digits, where a sum would not."""
INVALID = 1e300
"""The cost of a point without valid values. It is finite, since some optimizers need that."""


@helper
def _violation(values: Floats, row: int, first: int, count: int) -> float:
    """The sum of a row's constraints above zero; NaN if any is NaN."""
    excess = 0.0
    for column in range(first, first + count):
        if not values[row, column] <= 0.0:
            excess += values[row, column]
    return excess


@helper
def cost_of(values: Floats, row: int, weights: Floats, constraints: int) -> float:
    """A feasible row's weighted objectives; see `INFEASIBLE` and `INVALID` for the others."""
    objective: float = -0.0  # Adding this changes nothing, not even the sign of a zero.
    for k in range(len(weights)):
        objective += weights[k] * values[row, k] if values[row, k] < VALID_BELOW else math.nan
    excess = _violation(values, row, len(weights), constraints)
    if not -math.inf < objective < VALID_BELOW or math.isnan(excess):
        return INVALID
    if excess == 0.0:
        return objective
    return min(max(excess * VIOLATION_SCALE, INFEASIBLE), 0.1 * INVALID)


@helper
def fold(values: Floats, done: int, weights: Floats, constraints: int, costs: Floats) -> None:
    """Fill `costs` from the first `done` rows of `values`. The rest are invalid."""
    if len(weights) == 1 and constraints == 0:
        for i in range(done):  # The usual case, which compiles without inner loops.
            costs[i] = cost_of(values, i, weights, 0)
    else:
        for i in range(done):
            costs[i] = cost_of(values, i, weights, constraints)
    for i in range(done, len(costs)):
        costs[i] = INVALID
