"""What each run adds to the bundle: its winner's fields, a resolution study and a channel."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evostudy.pipeline.results import FinishedRun

from .model import BASELINE, quality
from .room import HEIGHT, WIDTH, Design, Place, Room
from .simulation import LATTICE_SPEED, Simulation, flow_steps, scalar_steps, simulate, solve_flow

_IN_METRES = {"x": "x_m", "y": "y_m"}
_PLAN_VIEW = {"x_label": "x (m)", "y_label": "y (m)", "equal_scales": True}
_FIELD = {"kind": "heatmap", "table": "selected_field", **_IN_METRES}
_ARROWS = {"kind": "arrows", "table": "flow_arrows", **_IN_METRES, "u": "u", "v": "v"}
_GRIDS = {"table": "resolution_study", "x": "nx", "y": "quality", "by": "design"}

FIGURES = [
    {
        "name": "flow",
        "title": "Air flow in the selected room",
        "layers": [_FIELD | {"value": "speed_m_s", "label": "speed (m/s)"}, _ARROWS],
        **_PLAN_VIEW,
    },
    {
        "name": "pollutant",
        "title": "What is left of the release with the worst exposure",
        "layers": [_FIELD | {"value": "concentration"}],
        **_PLAN_VIEW,
    },
    {
        "name": "resolution",
        "title": "Training quality on other grids",
        "x_label": "columns of the grid",
        "y_label": "quality, with any penalty",
        "layers": [{"kind": "lines", **_GRIDS}],
    },
]


def extras(
    run: FinishedRun,
    columns: int,
    other_columns: Sequence[int],
    releases: Sequence[Place],
    weights: Sequence[float],
) -> dict[str, Any] | None:
    if run.winner is None or run.winner.x is None:
        return None
    designs = {"selected": Design(*run.winner.x), "baseline": BASELINE}
    results = {
        (name, size): simulate(Room(design, size), releases)
        for name, design in designs.items()
        for size in sorted({columns, *other_columns})
    }
    tables = {
        **_fields(results["selected", columns], releases),
        "resolution_study": [_replay(name, found, weights) for (name, _), found in results.items()],
        "channel_reference": [channel_reference()],
    }
    return {"tables": tables, "figures": FIGURES}


def channel_reference(columns: int = 48, rows: int = 20, max_steps: int = 1200) -> dict[str, float]:
    """A straight channel, halfway along. Poiseuille flow peaks at 1.5 times its mean."""
    solid = np.zeros((rows, columns), bool)
    solid[[0, -1]] = True
    flow = solve_flow(solid, 0.5, max_steps, tolerance=1e-6)
    u, v, _ = flow.fields[:, 1:-1, columns // 2]
    return {
        "nx": columns,
        "ny": rows,
        "flow_steps": max_steps,
        "iterations": flow.steps,
        "symmetry_relative_l2": np.sqrt(np.mean((u - u[::-1]) ** 2)) / u.mean(),
        "maximum_transverse_velocity": np.abs(v).max(),
        "maximum_to_mean_axial_velocity": u.max() / u.mean(),
        "mass_imbalance": flow.imbalance,
        "residual": flow.residual,
    }


def _fields(result: Simulation, releases: Sequence[Place]) -> dict[str, Any]:
    """Every cell, with empty values for solid ones; and every other cell, for the arrows."""
    room = result.room
    worst = int(np.argmax([dispersal.exposure for dispersal in result.dispersals]))
    j, i = np.indices(room.solid.shape)
    x, y = room.centres
    u, v, density = np.where(room.solid, np.nan, result.flow.fields)
    grids = {
        "i": i,
        "j": j,
        "x_m": x * WIDTH,
        "y_m": y * HEIGHT,
        "solid": room.solid,
        "u_lattice": u,
        "v_lattice": v,
        "pressure_lattice": (density - 1) / 3,
        "speed_m_s": np.hypot(u, v) / LATTICE_SPEED,
        "concentration": np.where(room.solid, np.nan, result.dispersals[worst].concentration),
        "source_x_fraction": releases[worst][0],
        "source_y_fraction": releases[worst][1],
    }
    field = {name: np.broadcast_to(grid, i.shape).ravel() for name, grid in grids.items()}
    shown = (room.interior & (i % 2 == 1) & (j % 2 == 1)).ravel()
    arrows = {"x_m": field["x_m"], "y_m": field["y_m"], "u": u.ravel(), "v": v.ravel()}
    return {"selected_field": field, "flow_arrows": {k: a[shown] for k, a in arrows.items()}}


def _replay(design: str, result: Simulation, weights: Sequence[float]) -> dict[str, Any]:
    room = result.room
    return {
        "design": design,
        "source_set": "training",
        "nx": room.columns,
        "ny": room.rows,
        "flow_steps": flow_steps(room.columns),
        "scalar_steps": scalar_steps(room.columns),
        "quality": quality(result, weights),
        **result.objectives,
        "clearance_time": result.worst("clearance_time"),
        **result.descriptors,
        "mass_imbalance": result.flow.imbalance,
        "flow_residual": result.flow.residual,
        "feasible": all(value <= 0 for value in result.constraints.values()),
    }
