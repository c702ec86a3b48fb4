"""Packs 26 circles into the unit square."""

import math

Circle = tuple[float, float, float]


# EVOLVE-BLOCK-START
def arrange() -> list[Circle]:
    """One circle in the middle and two rings around it."""
    inner = ring(9, distance=0.2, squareness=0.5, turn=0.3, radius=0.1)
    outer = ring(16, distance=0.3, squareness=0.5, turn=0.1, radius=0.1)
    return [*ring(1), *inner, *outer]


# EVOLVE-BLOCK-END


def ring(
    count: int, distance: float = 0, squareness: float = 0, turn: float = 0, radius: float = 0.1
) -> list[Circle]:
    """Circles around the middle: on a circle at squareness 0, on a square at squareness 1."""
    circles = []
    for index in range(count):
        angle = turn + math.tau * index / count
        across, up = math.cos(angle), math.sin(angle)
        reach = distance / max(abs(across), abs(up)) ** squareness
        circles.append((0.5 + reach * across, 0.5 + reach * up, radius))
    return circles


def pack_circles() -> list[Circle]:
    """The arrangement made valid: radii are cut where they overlap, then grown into free room."""
    arranged = arrange()
    centers = [(min(max(x, 0.0), 1.0), min(max(y, 0.0), 1.0)) for x, y, _ in arranged]
    to_side = [min(x, y, 1 - x, 1 - y) for x, y in centers]
    radii = [max(0.0, min(circle[2], room)) for circle, room in zip(arranged, to_side, strict=True)]
    indices = range(len(centers))
    for one in indices:
        for other in range(one):
            apart, needed = math.dist(centers[one], centers[other]), radii[one] + radii[other]
            if needed > apart:
                radii[one] *= apart / needed
                radii[other] *= apart / needed
    for one in indices:
        gaps = [math.dist(centers[one], centers[i]) - radii[i] for i in indices if i != one]
        radii[one] = min(to_side[one], *gaps)
    # The margin keeps rounding from becoming an overlap.
    return [(x, y, max(0.0, r - 1e-12)) for (x, y), r in zip(centers, radii, strict=True)]
