"""ESA's GTOP interplanetary trajectories (Vinkó and Izzo, 2008), from `fcmaes-rust`."""

from collections.abc import Callable
from math import pi
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import msgspec

from evostudy.pipeline.problems import Problem
from evostudy.pipeline.problems.numeric._box import Box, check_box
from evostudy.pipeline.problems.numeric._problem import NumericProblem
from evostudy.pipeline.settings import describe_unknown

if TYPE_CHECKING:
    from evostudy.pipeline.problems.numeric.loaded import LoadedProblem

Planet = Annotated[int, msgspec.Meta(ge=1, le=6)]
Ranges = list[tuple[float, float]]

_GTOC1_OFFSET = 2_000_000
"""The library's function is this much above the negated score that ESA lists."""
_EARTH_VENUS_EARTH_EARTH_SATURN = (3, 2, 3, 3, 6)


class _Mission(NamedTuple):
    ranges: Ranges
    best_known: float | None = None
    free_planets: int = 0


def _with_manoeuvres(
    launch: Ranges, days: Ranges, latest_burn: float, flyby_radii: Ranges
) -> Ranges:
    """The variables of a mission with one deep-space manoeuvre on each leg."""
    direction = [(0, 1)] * 2
    burns = [(0.01, latest_burn)] * len(days)
    flyby_angles = [(-pi, pi)] * len(flyby_radii)
    return [*launch, *direction, *days, *burns, *flyby_radii, *flyby_angles]


_CASSINI1: Ranges = [(-1000, 0), (30, 400), (100, 470), (30, 400), (400, 2000), (1000, 6000)]
_CASSINI2 = _with_manoeuvres(
    [(-1000, 0), (3, 5)],
    [(100, 400), (100, 500), (30, 300), (400, 1600), (800, 2200)],
    0.9,
    [(1.05, 6), (1.05, 6), (1.15, 6.5), (1.7, 291)],
)
_GTOC1: Ranges = [(3000, 10000), *[(14, 2000)] * 4, (100, 9000), (366, 9000), (300, 9000)]
_MESSENGER = _with_manoeuvres(
    [(1000, 4000), (1, 5)], [(200, 400), *[(30, 400)] * 3], 0.99, [(1.1, 6)] * 3
)
_MESSENGER_FULL = _with_manoeuvres(
    [(1900, 2200), (3, 4.05)],
    [*[(100, 500)] * 5, (100, 550)],
    0.99,
    [*[(1.1, 6)] * 2, *[(1.05, 6)] * 3],
)
_ROSETTA = _with_manoeuvres(
    [(1460, 1825), (3, 5)],
    [(300, 500), (150, 800), (150, 800), (300, 800), (700, 1850)],
    0.9,
    [(1.05, 9)] * 4,
)
_SAGAS = _with_manoeuvres(
    [(7000, 9100), (0, 7)], [(50, 2000), (300, 2000)], 0.9, [(1.05, 7), (8, 500)]
)
_TANDEM = _with_manoeuvres([(5475, 9132), (2.5, 4.9)], [(20, 2500)] * 4, 0.99, [(1.05, 10)] * 3)
_MISSIONS = {
    "cassini1": _Mission(_CASSINI1, 4.9307),
    "cassini2": _Mission(_CASSINI2, 8.383),
    "gtoc1": _Mission(_GTOC1, -1_581_950),
    "messenger": _Mission(_MESSENGER, 8.6299),
    "messenger_full": _Mission(_MESSENGER_FULL),
    "rosetta": _Mission(_ROSETTA, 1.3433),
    "sagas": _Mission(_SAGAS, 18.188),
    "tandem": _Mission(_TANDEM, -1500.46),
    "tandem_unconstrained": _Mission(_TANDEM),
    "cassini1_minlp": _Mission(_CASSINI1, free_planets=4),
    "cassini2_minlp": _Mission(_CASSINI2, free_planets=4),
}


class Gtop(NumericProblem, frozen=True):
    """ESA's interplanetary trajectory problems."""

    kind = "gtop"

    mission: str | list[str]
    """A name such as `cassini1`, a list of them, or `all`."""
    planets: tuple[Planet, Planet, Planet, Planet, Planet] | None = None
    """TandEM's route, from 1 for Mercury to 6 for Saturn."""
    lower: list[float] | None = None
    """Narrows one mission's standard box."""
    upper: list[float] | None = None
    """Likewise."""

    def __post_init__(self) -> None:
        if not self._names:
            raise ValueError("'mission' lists no mission")
        for name in self._names:
            if name not in _MISSIONS:
                raise ValueError(describe_unknown("mission", name, [*_MISSIONS, "all"]))
            if self.planets and not name.startswith("tandem"):
                raise ValueError(f"'planets' is for the tandem missions; {name} has its own route")
        if self.lower is not None or self.upper is not None:
            if self._names != [self.mission]:
                raise ValueError("'lower' and 'upper' are for a single mission")
            widest, box = self._standard_box(), self.bounds()
            check_box(len(widest[0]), *box, None, ())
            if any(
                low < least or high > most
                for least, most, low, high in zip(*widest, *box, strict=True)
            ):
                raise ValueError(f"the bounds leave the standard box of {self.mission}")

    @property
    def _names(self) -> list[str]:
        if isinstance(self.mission, list):
            return self.mission
        return list(_MISSIONS) if self.mission == "all" else [self.mission]

    def expand(self) -> dict[str, Problem]:
        if self._names == [self.mission]:
            return {"": self}
        return {f"_{name}": Gtop(name, self.planets) for name in self._names}

    def bounds(self) -> Box:
        lower, upper = self._standard_box()
        return self.lower or lower, self.upper or upper

    def _standard_box(self) -> Box:
        mission = _MISSIONS[self._names[0]]
        ranges = mission.ranges + [(1, 6)] * mission.free_planets
        return [float(low) for low, _ in ranges], [float(high) for _, high in ranges]

    def load(self, root: Path) -> "LoadedProblem":
        import numpy as np

        from evostudy.pipeline.problems.numeric.loaded import LoadedProblem

        (name,) = self._names
        mission = _MISSIONS[name]
        lower, upper = np.array(self.bounds())
        usual_route = self.planets in (None, _EARTH_VENUS_EARTH_EARTH_SATURN)
        known = (
            mission.best_known if usual_route and self.bounds() == self._standard_box() else None
        )
        return LoadedProblem(
            lower=lower,
            upper=upper,
            evaluate=self._objective(name),
            library="fcmaes-rust",
            integers=tuple(range(len(mission.ranges), len(lower))),
            # Rounded and unproven, so it is no `optimum`.
            details={} if known is None else {"best_known": known},
        )

    def _objective(self, name: str) -> Callable[[Any], float]:
        import fcmaes_rust

        function = getattr(fcmaes_rust, "gtop_" + name.replace("_full", "full"))
        route = self.planets or _EARTH_VENUS_EARTH_EARTH_SATURN
        if name.startswith("tandem"):
            return lambda x: function(x, route)
        if name == "gtoc1":
            return lambda x: function(x) - _GTOC1_OFFSET
        return (lambda x: function(x)[0]) if name == "cassini1_minlp" else function
