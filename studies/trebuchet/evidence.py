"""What each run adds to the bundle: its representative throws, and their trajectories."""

from typing import Any

import numpy as np

from evostudy.pipeline.results import FinishedRun

from .mechanics import GRAVITY, SHORT_ARM, Floats
from .model import HORIZON, INITIAL, PIVOT_HEIGHT, evaluate, fly, swing

_FLIGHT_ROWS = 60
_MEASURES = ("target_error", "input_energy", "peak_joint_force", "shortfall")
_DESCRIPTORS = ("apex_height", "release_time")
_PATHS = {"table": "trajectory", "x": "projectile_x", "y": "projectile_y", "by": "design"}

FIGURE = {
    "name": "trajectory",
    "title": "The projectile's path, from rest to landing",
    "x_label": "distance from the pivot (m)",
    "y_label": "height (m)",
    "equal_scales": True,
    "layers": [
        {"kind": "lines", **_PATHS},
        {"kind": "points", "table": "target", "x": "x", "y": "y", "label": "target"},
    ],
}


def extras(run: FinishedRun, target: float, steps_per_second: int) -> dict[str, Any]:
    designs = {"initial": np.array(INITIAL), **_representatives(run)}
    paths = {role: trajectory(x, steps_per_second) for role, x in designs.items()}
    steps = [
        {"design": role, **dict(zip(path, row, strict=True))}
        for role, path in paths.items()
        for row in zip(*path.values(), strict=True)
    ]
    throws = [
        {
            "role": role,
            **dict(
                zip(_MEASURES + _DESCRIPTORS, evaluate(x, target, steps_per_second), strict=True)
            ),
            "landing_position": paths[role]["projectile_x"][-1],
        }
        for role, x in designs.items()
    ]
    tables = {"trajectory": steps, "representatives": throws, "target": [{"x": target, "y": 0}]}
    return {"tables": tables, "figures": [FIGURE]}


def trajectory(x: Floats, steps_per_second: int) -> dict[str, Any]:
    """Heights are above the ground. The arm is not followed beyond the release."""
    trace = np.empty((int(2 * HORIZON * steps_per_second) + 1, 4))
    state, release_time, _, _, _, steps = swing(x, steps_per_second, trace)
    flight = np.linspace(0, fly(state)[2], _FLIGHT_ROWS + 1)[1:]
    along = state[2] + state[4] * flight
    up = state[3] + state[5] * flight - GRAVITY / 2 * flight**2
    in_flight = np.column_stack([release_time + flight, np.nan * flight, along, up])
    time, angle, along, up = np.concatenate([trace[:steps], in_flight]).T
    tip_x, tip_y = x[0] * np.cos(angle), x[0] * np.sin(angle)
    return {
        "time": time,
        "arm_angle": angle,
        "counterweight_x": -SHORT_ARM * tip_x,
        "counterweight_y": PIVOT_HEIGHT - SHORT_ARM * tip_y,
        "arm_tip_x": tip_x,
        "arm_tip_y": PIVOT_HEIGHT + tip_y,
        "projectile_x": along,
        "projectile_y": PIVOT_HEIGHT + up,
        "released": np.isnan(angle),
    }


def _representatives(run: FinishedRun) -> dict[str, Floats]:
    """The winner, and the extremes of a front or of an archive."""
    if run.winner is None:
        return {}
    designs = {"selected": np.array(run.winner.x)}
    if run.formulation == "mo":
        table = run.table("pareto")
        extremes = {
            "least energy": table["objective_input_energy"].argmin(),
            "least force": table["objective_peak_joint_force"].argmin(),
        }
    elif run.formulation == "qd":
        table = run.table("qd_archive")
        extremes = {
            "highest": table["descriptor_apex_height_train"].argmax(),
            "slowest": table["descriptor_release_time_train"].argmax(),
        }
    else:
        return designs
    points = np.transpose([table[name] for name in table if name.startswith("decision_")])
    return designs | {role: points[row].astype(float) for role, row in extremes.items()}
