"""Test functions with several objectives, as models. `data[0]` is the number in the family.

ZDT is from Zitzler, Deb and Thiele (2000), and DTLZ from Deb, Thiele, Laumanns and Zitzler (2005).
"""

import math

from evostudy.native.compiling import Floats, helper, kernel


@kernel
def zdt(x: Floats, data: Floats, values: Floats) -> None:
    """ZDT 1, 2, 3, 4 or 6. The front is where all coordinates but the first are zero."""
    function, rest = data[0], len(x) - 1
    first, total = x[0], 0.0
    if function == 4:
        for i in range(1, len(x)):
            total += x[i] * x[i] + 10.0 * (1.0 - math.cos(4.0 * math.pi * x[i]))
    else:
        for i in range(1, len(x)):
            total += x[i]
        total = 9.0 * ((total / rest) ** 0.25 if function == 6 else total / rest)
    if function == 6:
        first = 1.0 - math.exp(-4.0 * first) * math.sin(6.0 * math.pi * first) ** 6
    distance = 1.0 + total
    ratio = first / distance
    shape = 1.0 - (ratio * ratio if function == 2 or function == 6 else math.sqrt(ratio))
    if function == 3:
        shape -= ratio * math.sin(10.0 * math.pi * first)
    values[0], values[1] = first, distance * shape


@kernel
def dtlz(x: Floats, data: Floats, values: Floats) -> None:
    """DTLZ 1 to 7, with as many objectives as `values` is long."""
    function, last = data[0], len(values) - 1
    distance = _dtlz_distance(function, x, last)
    if function == 7:
        shape = last + 1.0
        for i in range(last):
            values[i] = x[i]
            shape -= x[i] / (1.0 + distance) * (1.0 + math.sin(3.0 * math.pi * x[i]))
        values[last] = (1.0 + distance) * shape
        return
    left = (0.5 if function == 1 else 1.0) * (1.0 + distance)
    for i in range(last):
        position = x[i] ** 100 if function == 4 else x[i]
        if function >= 5 and i > 0:
            position = (1.0 + 2.0 * distance * position) / (2.0 * (1.0 + distance))
        angle = 0.5 * math.pi * position
        values[last - i] = left * (1.0 - position if function == 1 else math.sin(angle))
        left *= position if function == 1 else math.cos(angle)
    values[0] = left


@helper
def _dtlz_distance(function: float, x: Floats, first: int) -> float:
    """The paper's g, of the coordinates from `first` on."""
    total = 0.0
    for i in range(first, len(x)):
        offset = x[i] - 0.5
        if function == 1 or function == 3:
            total += 100.0 * (1.0 + offset * offset - math.cos(20.0 * math.pi * offset))
        elif function == 6:
            total += x[i] ** 0.1
        else:
            total += x[i] if function == 7 else offset * offset
    return 1.0 + 9.0 * total / (len(x) - first) if function == 7 else total
