"""Classic test functions, as models: each writes its value at `x` to `values[0]`."""

import math

from evostudy.native.compiling import Floats, kernel
from evostudy.native.lanes import WIDTH, load, spread, total


@kernel
def sphere(x: Floats, data: Floats, values: Floats) -> None:
    """Zero at the origin."""
    value = 0.0
    for i in range(len(x)):
        value += x[i] * x[i]
    values[0] = value


@kernel
def rosenbrock(x: Floats, data: Floats, values: Floats) -> None:
    """Zero at (1, ..., 1), at the end of a curved valley."""
    in_lanes = (len(x) - 1) // WIDTH * WIDTH
    sums = spread(0.0)
    for i in range(0, in_lanes, WIDTH):
        here = load(x, i)
        across, along = load(x, i + 1) - here * here, 1.0 - here
        sums += 100.0 * across * across + along * along
    value = total(sums)
    for i in range(in_lanes, len(x) - 1):
        value += 100.0 * (x[i + 1] - x[i] * x[i]) ** 2 + (1.0 - x[i]) ** 2
    values[0] = value


@kernel
def rastrigin(x: Floats, data: Floats, values: Floats) -> None:
    """Zero at the origin, with a local minimum near every point of the integer grid."""
    value = 0.0
    for i in range(len(x)):
        value += x[i] * x[i] + 10.0 * (1.0 - math.cos(2.0 * math.pi * x[i]))
    values[0] = value
