"""A whole flight: where each leg starts, and the impulses along it."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pykep

from .ephemeris import Floats, states_along
from .mission import DAY, EXHAUST_SPEED, LAUNCH_MASS, SUN

Coast = Callable[[Floats, float], Floats]
"""From a state (2, 3) and some seconds to (count, 2, 3) states on the way, the last at the end."""

_SAMPLES_PER_COAST = 128


def kepler_coast(start: Floats, seconds: float) -> Floats:
    times = np.linspace(0, seconds, _SAMPLES_PER_COAST)
    return np.array(pykep.propagate_lagrangian_grid(start, times, SUN))


class Flight(NamedTuple):
    bodies: str
    dates: Floats
    velocities: Floats
    """(legs, 2, 3): at both ends of each leg, as seen from the body there."""
    impulses: Floats
    """(legs, segments, 3): the change of velocity in the middle of each segment."""

    @classmethod
    def from_numbers(cls, bodies: str, numbers: Floats) -> "Flight":
        legs = len(bodies) - 1
        dates, velocities, impulses = np.split(numbers, [legs + 1, 7 * legs + 1])
        return cls(bodies, dates, velocities.reshape(legs, 2, 3), impulses.reshape(legs, -1, 3))

    def numbers(self) -> list[float]:
        return [float(number) for part in self[1:] for number in np.ravel(part)]

    def masses(self) -> Floats:
        """At launch, and after each impulse."""
        gained: Floats = np.append(0, np.linalg.norm(self.impulses, axis=2).cumsum())
        return LAUNCH_MASS * np.exp(-gained / EXHAUST_SPEED)

    def score(self, arrival: Floats) -> float:
        """For an impact with this velocity, as seen from the asteroid."""
        asteroid = states_along("A", self.dates[-1:])[0, 1]
        return float(self.masses()[-1] * abs(arrival @ asteroid))

    def paths(self, coast: Coast = kepler_coast) -> Iterator[Floats]:
        """For each leg, (count, 2, 3) states from its start to wherever it really ends."""
        for leg, start in enumerate(states_along(self.bodies, self.dates)[:-1]):
            start[1] += self.velocities[leg, 0]
            half = (self.dates[leg + 1] - self.dates[leg]) * DAY / self.impulses.shape[1] / 2
            pieces = [start[np.newaxis]]
            for impulse in self.impulses[leg]:
                pieces.append(coast(pieces[-1][-1], half))
                pieces[-1][-1, 1] += impulse
                pieces.append(coast(pieces[-1][-1], half))
            yield np.concatenate(pieces)
