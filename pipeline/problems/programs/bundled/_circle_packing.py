"""Circles in the unit square, with the largest sum of radii."""

import math
from fractions import Fraction
from itertools import combinations
from typing import ClassVar

from evostudy.pipeline.problems.programs._evaluation import Evaluation, invalid, scored
from evostudy.pipeline.problems.programs._task import Split
from evostudy.pipeline.problems.programs.bundled._bundled import (
    BundledProblem,
    Candidate,
    require,
    require_finite,
)

CIRCLES = 26
# Far above rounding error. Anything tighter is decided in exact arithmetic.
_CLEAR_GAP = 1e-14

Circle = tuple[float, float, float]


class CirclePacking(BundledProblem, frozen=True):
    """Evolve a program that packs 26 circles into the unit square, for the largest sum of radii."""

    kind: ClassVar[str] = "circle_packing"
    statement: ClassVar[str] = f"""\
Pack {CIRCLES} circles into the unit square so that the sum of their radii is as large as possible.
`pack_circles()` returns one (x, y, radius) for each circle. Circles may touch each other and the
sides, but the check is exact, with no tolerance for overlap. The score is the sum of the radii.
The best known is about 2.635983."""

    def score(self, candidate: Candidate, split: Split) -> Evaluation:
        (circles,) = candidate.ask("pack_circles", [()], list[Circle])
        require(len(circles) == CIRCLES, f"Expected {CIRCLES} circles, not {len(circles)}.")
        require_finite(number for circle in circles for number in circle)
        for index, circle in enumerate(circles):
            if not _is_inside(circle):
                return invalid("rejected", f"Circle {index}, {circle}, is not inside the square.")
        for (first, one), (second, other) in combinations(enumerate(circles), 2):
            gap = math.hypot(one[0] - other[0], one[1] - other[1]) - one[2] - other[2]
            if gap < _CLEAR_GAP and _overlap_exactly(one, other):
                return invalid("rejected", f"Circles {first} and {second} overlap by {-gap:.3g}.")
        radii = [radius for _, _, radius in circles]
        metrics = {"smallest_radius": min(radii), "largest_radius": max(radii)}
        return scored(math.fsum(radii), metrics)


def _is_inside(circle: Circle) -> bool:
    x, y, radius = circle
    # `1 - x` is exact from 0.5 up, and below that the other side is nearer.
    return 0 <= radius <= min(x, y, 1 - x, 1 - y)


def _overlap_exactly(one: Circle, other: Circle) -> bool:
    x, y, radius, other_x, other_y, other_radius = map(Fraction, (*one, *other))
    return (x - other_x) ** 2 + (y - other_y) ** 2 < (radius + other_radius) ** 2
