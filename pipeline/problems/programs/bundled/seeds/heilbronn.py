"""Places 11 points in the unit square."""

import math

Point = tuple[float, float]


# EVOLVE-BLOCK-START
def arrange() -> list[Point]:
    """Eight points on an outer ring and three on an inner one."""
    return ring(8, radius=0.42, turn=0.2) + ring(3, radius=0.16, turn=0.5)


def ring(count: int, radius: float, turn: float) -> list[Point]:
    angles = [turn + math.tau * index / count for index in range(count)]
    return [(0.5 + radius * math.cos(angle), 0.5 + radius * math.sin(angle)) for angle in angles]


# EVOLVE-BLOCK-END


def place_points() -> list[Point]:
    """The arrangement, with any point outside the square moved onto its side."""
    return [(min(max(x, 0.0), 1.0), min(max(y, 0.0), 1.0)) for x, y in arrange()]
