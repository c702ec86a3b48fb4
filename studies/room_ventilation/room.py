"""A design as cells: its walls, vents and baffle, and where the pollutant is measured."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Place = Sequence[float]
"""Fractions of the room's width and height."""

WIDTH, HEIGHT = 5.0, 3.0
RECEPTORS = [(x, y) for y in (0.2, 0.5) for x in (0.25, 0.5, 0.75)]


class Design(NamedTuple):
    """Places and lengths are fractions of the room's height; `baffle_x` is one of its width."""

    inlet_y: float
    inlet_width: float
    outlet_y: float
    outlet_width: float
    inlet_speed: float
    """In m/s."""
    baffle_x: float
    baffle_y: float
    baffle_length: float
    baffle_angle: float
    """In radians from the horizontal."""


@dataclass(frozen=True)
class Room:
    """Its arrays have the shape (rows, columns), with the floor in the first row."""

    design: Design
    columns: int

    def __post_init__(self) -> None:
        if self.columns < 15 or self.columns % 5:
            raise ValueError(f"'columns' must be a multiple of 5 from 15 up, not {self.columns}")

    @property
    def rows(self) -> int:
        return round(self.columns * HEIGHT / WIDTH)

    @property
    def cell_size(self) -> float:
        return WIDTH / self.columns

    @cached_property
    def centres(self) -> tuple[Floats, Floats]:
        """Of the cells, as fractions: x of shape (1, columns) and y of shape (rows, 1)."""
        x, y = ((np.arange(count) + 0.5) / count for count in (self.columns, self.rows))
        return x[np.newaxis], y[:, np.newaxis]

    @cached_property
    def interior(self) -> Mask:
        """The air inside the walls."""
        along, across = self._from_baffle
        beyond_ends = np.maximum(np.abs(along) - self.design.baffle_length * HEIGHT / 2, 0)
        is_air: Mask = np.hypot(beyond_ends, across) > 0.6 * math.sqrt(2) * self.cell_size
        is_air[[0, -1]] = is_air[:, [0, -1]] = False
        return is_air

    @cached_property
    def solid(self) -> Mask:
        design, solid = self.design, ~self.interior
        heights = self.centres[1][1:-1, 0]
        vents = (0, design.inlet_y, design.inlet_width), (-1, design.outlet_y, design.outlet_width)
        for column, middle, width in vents:
            is_open = (middle - width / 2 <= heights) & (heights <= middle + width / 2)
            is_open[np.abs(heights - middle).argmin()] = True
            solid[1:-1, column] = ~is_open
        return solid

    @cached_property
    def occupied(self) -> Mask:
        x, y = self.centres
        return self.interior & (x >= 0.1) & (x <= 0.9) & (y >= 0.08) & (y <= 0.65)

    @cached_property
    def receptors(self) -> Mask:
        marked = np.zeros_like(self.interior)
        for x, y in RECEPTORS:
            marked[int(y * self.rows), int(x * self.columns)] = True
        return marked

    @cached_property
    def probes(self) -> Mask:
        """The open receptors and, for a covered one, the nearest air on each side of the baffle."""
        probes, is_above = self.receptors & self.interior, self._from_baffle[1] > 0
        rows, columns = np.ogrid[: self.rows, : self.columns]
        for row, column in np.argwhere(self.receptors & ~self.interior):
            distances = np.hypot(rows - row, columns - column)
            for side in (self.interior & is_above, self.interior & ~is_above):
                probes |= side & (distances == distances[side].min(initial=np.inf))
        return probes

    @property
    def baffle_overhang(self) -> float:
        """How far, in metres, an end of the baffle is beyond a margin of one cell."""
        design, half = self.design, self.design.baffle_length * HEIGHT / 2
        sideways = abs(design.baffle_x - 0.5) * WIDTH + half * abs(math.cos(design.baffle_angle))
        upwards = abs(design.baffle_y - 0.5) * HEIGHT + half * abs(math.sin(design.baffle_angle))
        return max(sideways - WIDTH / 2, upwards - HEIGHT / 2) + self.cell_size

    def puff(self, release: Place) -> Floats:
        """A Gaussian around a release, as if nothing stood in the room."""
        x, y = self.centres
        squares = ((x - release[0]) * WIDTH) ** 2 + ((y - release[1]) * HEIGHT) ** 2
        return np.exp(squares / (-2 * (0.075 * HEIGHT) ** 2))

    @cached_property
    def _from_baffle(self) -> tuple[Floats, Floats]:
        """Each cell's place along and across the baffle, in metres from its middle."""
        design, (x, y) = self.design, self.centres
        x, y = (x - design.baffle_x) * WIDTH, (y - design.baffle_y) * HEIGHT
        cosine, sine = math.cos(design.baffle_angle), math.sin(design.baffle_angle)
        return x * cosine + y * sine, y * cosine - x * sine
