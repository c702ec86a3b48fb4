"""Routes as text: the bodies in order, then a digit for each leg, 1 if it runs clockwise."""

import re
from itertools import pairwise
from random import Random
from typing import NamedTuple

from .mission import GIANTS

MOST_ENCOUNTERS = 14
MOST_REPEATS = 4
MOST_GIANTS = 4

_INNER = "VE"


class Route(NamedTuple):
    bodies: str
    directions: str

    def __str__(self) -> str:
        return f"{self.bodies}|{self.directions}"

    @property
    def giants(self) -> str:
        return "".join(body for body in self.bodies if body in GIANTS)

    @property
    def reversals(self) -> int:
        return sum(before != after for before, after in pairwise(self.directions))

    def fault(self) -> str | None:
        """The rule that it breaks, if any."""
        if not re.fullmatch("E[VEJS]*A", self.bodies):
            return "a route starts at E, passes only V, E, J and S, and ends at A"
        if not 3 <= len(self.bodies) <= MOST_ENCOUNTERS:
            return f"a route has 3 to {MOST_ENCOUNTERS} bodies"
        if re.search(rf"(.)\1{{{MOST_REPEATS}}}", self.bodies):
            return f"a body comes at most {MOST_REPEATS} times in a row"
        if len(self.giants) > MOST_GIANTS:
            return f"J and S come at most {MOST_GIANTS} times together"
        if not re.fullmatch(f"[01]{{{len(self.bodies) - 1}}}", self.directions):
            return f"its {len(self.bodies) - 1} legs need a 0 or a 1 each, after a |"
        return None


def parse(text: str) -> Route:
    """Raises `ValueError` with the rule that the text breaks."""
    bodies, _, directions = "".join(text.upper().split()).partition("|")
    route = Route(bodies, directions)
    if fault := route.fault():
        raise ValueError(fault)
    return route


def sample(rng: Random) -> Route:
    """Inner planets, then giants. Only a giant can turn the orbit round, and only one does."""
    while True:
        inner = rng.choices(_INNER, k=rng.randint(0, MOST_ENCOUNTERS - 2))
        giants = rng.choices(GIANTS, k=rng.randint(0, MOST_GIANTS))
        clockwise = rng.randint(0, len(giants))
        directions = "0" * (1 + len(inner) + len(giants) - clockwise) + "1" * clockwise
        route = Route("".join(["E", *inner, *giants, "A"]), directions)
        if route.fault() is None:
            return route


def mutate(route: Route, rng: Random) -> Route:
    """Insert, drop, replace or swap a flyby, or reverse all legs after one."""
    bodies, directions = route
    while True:
        at, planet = rng.randrange(1, len(bodies)), rng.choice(_INNER + GIANTS)
        before, after = bodies[:at], bodies[at:]
        reversed_tail = directions[at:].translate(str.maketrans("01", "10"))
        child = rng.choice(
            [
                Route(before + planet + after, directions[:at] + directions[at - 1 :]),
                Route(before + after[1:], directions[:at] + directions[at + 1 :]),
                Route(before + planet + after[1:], directions),
                Route(before + after[1::-1] + after[2:], directions),
                Route(bodies, directions[:at] + reversed_tail),
            ]
        )
        if child != route and child.fault() is None:
            return child
