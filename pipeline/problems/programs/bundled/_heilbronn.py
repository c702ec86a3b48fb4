"""Heilbronn's problem: points in the unit square whose smallest triangle is largest."""

from itertools import combinations
from typing import ClassVar

from evostudy.pipeline.problems.programs._evaluation import Evaluation, scored
from evostudy.pipeline.problems.programs._task import Split
from evostudy.pipeline.problems.programs.bundled._bundled import (
    BundledProblem,
    Candidate,
    require,
    require_finite,
)

POINTS = 11

Point = tuple[float, float]


class Heilbronn(BundledProblem, frozen=True):
    """Evolve a program that places 11 points so that their smallest triangle is largest."""

    kind: ClassVar[str] = "heilbronn"
    statement: ClassVar[str] = f"""\
Place {POINTS} points in the unit square, sides included, so that the smallest triangle formed by
any three of them is as large as possible. `place_points()` returns one (x, y) for each point.
The score is the area of that smallest triangle."""

    def score(self, candidate: Candidate, split: Split) -> Evaluation:
        (points,) = candidate.ask("place_points", [()], list[Point])
        require(len(points) == POINTS, f"Expected {POINTS} points, not {len(points)}.")
        require_finite(number for point in points for number in point)
        for index, (x, y) in enumerate(points):
            require(0 <= x <= 1 and 0 <= y <= 1, f"Point {index}, {x, y}, is outside the square.")
        area, corners = min(
            (_area(points[a], points[b], points[c]), (a, b, c))
            for a, b, c in combinations(range(POINTS), 3)
        )
        return scored(area, feedback=f"The smallest triangle has the corners {corners}.")


def _area(a: Point, b: Point, c: Point) -> float:
    return abs((b[0] - a[0]) * (c[1] - a[1]) - (c[0] - a[0]) * (b[1] - a[1])) / 2
