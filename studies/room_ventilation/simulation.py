"""One steady flow through a room, and what it does to each release of a pollutant."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evostudy.native.simulators.lattice_boltzmann import carry_scalar, settle_flow

from .room import HEIGHT, Floats, Mask, Place, Room

LATTICE_SPEED = 0.05
"""Cells a step, for each m/s."""
MAX_RESIDUAL = 5e-4
MAX_IMBALANCE = 0.05
LEAST_FLOW_RATE = 0.18


class Flow(NamedTuple):
    fields: Floats
    """(3, rows, columns): u, v and density, in lattice units."""
    steps: int
    residual: float
    """NaN if the flow blew up."""
    imbalance: float
    """Between the fluxes just inside the two vents, as a share of the inlet's."""


class Dispersal(NamedTuple):
    """Each number is relative to the moment of release, and lower is better."""

    exposure: float
    maximum_receptor: float
    final_mass_fraction: float
    clearance_time: float
    """The share of the horizon until a tenth is left; 1 if that never happens."""
    concentration: Floats


class Simulation(NamedTuple):
    room: Room
    flow: Flow
    dispersals: list[Dispersal]

    @property
    def flow_rate(self) -> float:
        """In m²/s."""
        return HEIGHT * self.room.design.inlet_width * self.room.design.inlet_speed

    @property
    def objectives(self) -> dict[str, float]:
        """Each at its worst over the releases."""
        return {
            "exposure": self.worst("exposure"),
            "maximum_receptor": self.worst("maximum_receptor"),
            "fan_power": self.flow_rate * self.room.design.inlet_speed**2 / 4.6,
            "final_mass_fraction": self.worst("final_mass_fraction"),
        }

    @property
    def constraints(self) -> dict[str, float]:
        return {
            "fresh_air": LEAST_FLOW_RATE - self.flow_rate,
            "baffle": self.room.baffle_overhang,
            "mass_balance": self.flow.imbalance - MAX_IMBALANCE,
            "convergence": self.flow.residual - MAX_RESIDUAL,
        }

    @property
    def descriptors(self) -> dict[str, float]:
        speeds = np.hypot(*self.flow.fields[:2, self.room.occupied]) / LATTICE_SPEED
        return {"flow_rate": self.flow_rate, "low_velocity_fraction": float(np.mean(speeds < 0.1))}

    def worst(self, measure: str) -> float:
        return float(max(getattr(dispersal, measure) for dispersal in self.dispersals))


def simulate(room: Room, releases: Sequence[Place]) -> Simulation:
    flow = solve_flow(room.solid, room.design.inlet_speed, flow_steps(room.columns))
    return Simulation(room, flow, [disperse(room, flow, release) for release in releases])


def flow_steps(columns: int) -> int:
    """Momentum diffuses, so the limit grows with the square of the resolution: 800 at 40."""
    return columns**2 // 2


def scalar_steps(columns: int) -> int:
    return 15 * columns


def solve_flow(solid: Mask, speed: float, max_steps: int, tolerance: float = MAX_RESIDUAL) -> Flow:
    fields, steps, residual = settle_flow(solid, LATTICE_SPEED * speed, max_steps, tolerance)
    inflow, outflow = (
        float(fields[0, ~solid[:, wall], inside].clip(min=0).sum())
        for wall, inside in ((0, 1), (-1, -2))
    )
    return Flow(fields, steps, residual, abs(inflow - outflow) / max(inflow, 1e-12))


def disperse(room: Room, flow: Flow, release: Place) -> Dispersal:
    puff, steps = room.puff(release), scalar_steps(room.columns)
    initial, zone = puff * room.interior, room.occupied.astype(float)
    last, history = carry_scalar(room.solid, flow.fields, initial, zone, room.probes, steps)
    mass, in_zone, at_probes = history.T
    # A covered receptor also counts what the release would have put there, so covering is no gain.
    hidden = puff[room.receptors & ~room.interior].max(initial=0)
    cleared = np.flatnonzero(mass <= 0.1 * initial.sum())
    return Dispersal(
        exposure=in_zone.mean() / initial[room.occupied].sum(),
        maximum_receptor=max(at_probes.max(), hidden) / initial.max(),
        final_mass_fraction=mass[-1] / initial.sum(),
        clearance_time=(cleared[0] + 1) / steps if len(cleared) else 1.0,
        concentration=last,
    )
