"""What each run adds to the bundle: the published measures, and a picture of its best route."""

from typing import Any

import numpy as np

from evostudy.pipeline.results import FinishedRun

from . import grammar
from .ephemeris import Floats, state_table, states_along
from .flight import Flight
from .impulsive import ImpulsiveTour
from .mission import AU, NAMES

_TOP = 20


def extras(run: FinishedRun) -> dict[str, Any] | None:
    archive = run.table("archive_csv")
    scores = archive["estimated_score_l0"]
    if not np.isfinite(scores).any():
        return None
    best = np.nanargmax(scores)
    route = grammar.parse(archive["variant_key"][best])
    timing = np.array(archive["decision_l0"][best].strip("[]").split(";"), dtype=float)
    standing = {
        "routes": len(scores),
        "top_20_sum_l0": np.sort(scores[np.isfinite(scores)])[-_TOP:].sum(),
        "best_l0": scores[best],
        "best_route_l0": str(route),
        "l1_promotions": archive["l1_promoted"].sum(),
        "l1_threshold_passed": archive["l1_threshold_passed"].sum(),
        "best_l1": -run.winner.validation if run.winner and run.winner.validation else None,
    }
    figure = {
        "name": "route",
        "title": f"{route.bodies}, the best route at L0",
        "x_label": "x (AU)",
        "y_label": "y (AU)",
        "equal_scales": True,
        "layers": [
            {"kind": "lines", "table": "arcs", "x": "x", "y": "y", "by": "direction"},
            {"kind": "points", "table": "encounters", "x": "x", "y": "y", "by": "body"},
        ],
    }
    return {"tables": {"standing": [standing], **_geometry(route, timing)}, "figures": [figure]}


def _geometry(route: grammar.Route, timing: Floats) -> dict[str, list[dict[str, Any]]]:
    dates = timing.cumsum()
    velocities = ImpulsiveTour(route, state_table()).relative_velocities(timing)
    coasting = Flight(route.bodies, dates, velocities, np.zeros((len(velocities), 1, 3)))
    arcs = [
        {"leg": leg, "direction": "retrograde" if digit == "1" else "prograde", "x": x, "y": y}
        for leg, (digit, path) in enumerate(zip(route.directions, coasting.paths(), strict=True))
        for x, y in [*path[:, 0, :2] / AU, (np.nan, np.nan)]  # The empty row ends the line.
    ]
    places = states_along(route.bodies, dates)[:, 0, :2] / AU
    encounters = [
        {"body": NAMES[body], "mjd2000": date, "x": x, "y": y}
        for body, date, (x, y) in zip(route.bodies, dates, places, strict=True)
    ]
    return {"arcs": arcs, "encounters": encounters}
