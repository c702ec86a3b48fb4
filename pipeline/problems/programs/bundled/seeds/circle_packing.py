"""Packs 26 circles into the unit square."""

import math

Circle = tuple[float, float, float]


# EVOLVE-BLOCK-START
def arrange() -> list[Circle]:
    """One circle in the middle and two rings around it."""
    inner = ring(9, distance=0.17, squareness=0.2, turn=0.3, radius=0.06)
    outer = ring(16, distance=0.33, squareness=0.4, turn=0.1, radius=0.06)
    return [(0.5, 0.5, 0.08), *inner, *outer]


def ring(
    count: int, distance: float, squareness: float, turn: float, radius: float
) -> list[Circle]:
    circles = []
    for index in range(count):
        angle = turn + math.tau * index / count
        across, up = math.cos(angle), math.sin(angle)
        reach = distance / max(abs(across), abs(up)) ** squareness
        circles.append((0.5 + reach * across, 0.5 + reach * up, radius))
    return circles


# EVOLVE-BLOCK-END


def pack_circles() -> list[Circle]:
    """The arrangement, with each radius cut to what fits. A valid packing loses at most 3e-11."""
    arranged = arrange()
    centers = [(min(max(x, 0.0), 1.0), min(max(y, 0.0), 1.0)) for x, y, _ in arranged]
    radii = [
        max(0.0, min(radius, x, y, 1 - x, 1 - y))
        for (x, y), (_, _, radius) in zip(centers, arranged, strict=True)
    ]
    for one in range(len(centers)):
        for other in range(one):
            apart, needed = math.dist(centers[one], centers[other]), radii[one] + radii[other]
            if needed > apart:
                radii[one] *= apart / needed
                radii[other] *= apart / needed
    return [(x, y, max(0.0, r - 1e-12)) for (x, y), r in zip(centers, radii, strict=True)]
