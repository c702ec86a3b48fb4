"""Indicators of Pareto fronts, of shape (points, objectives), against a declared reference.

moocore takes points that are NaN or beyond the reference without complaint, so each function
drops them first. Objectives keep their own units: nothing is scaled.
"""

import math

import numpy as np
from numpy.typing import NDArray

from evostudy.pipeline.evidence.statistics._arrays import Floats, portable


def inside_reference(points: Floats, reference: Floats) -> NDArray[np.bool_]:
    """Which points add to the hypervolume: those that are finite and better in every objective."""
    return np.asarray((np.isfinite(points) & (points < reference)).all(axis=1))


def hypervolume(points: Floats, reference: Floats) -> float:
    """The volume that a front dominates, up to the reference point; zero for an empty front."""
    import moocore

    inside = points[inside_reference(points, reference)]
    return portable(moocore.hypervolume(inside, ref=reference)) if len(inside) else 0.0


def igd_plus(points: Floats, reference_front: Floats) -> float:
    """The mean distance by which a front falls short of the reference; `inf` for an empty one."""
    import moocore

    finite = _finite(points)
    return portable(moocore.igd_plus(finite, ref=reference_front)) if len(finite) else math.inf


def attainment_surface(fronts: list[Floats], runs: int) -> Floats:
    """The corners of the region that at least `runs` of these two-objective fronts dominate."""
    import moocore

    filled = [points for points in map(_finite, fronts) if len(points)]
    if len(filled) < runs:
        return np.empty((0, 2))
    labels = np.repeat(np.arange(1, len(filled) + 1), [len(points) for points in filled])
    # moocore rounds a percentile up to a number of runs; half a run less is safe from rounding.
    percentile = 100 * (runs - 0.5) / len(filled)
    return np.asarray(moocore.eaf(np.concatenate(filled), labels, percentiles=[percentile])[:, :2])


def _finite(points: Floats) -> Floats:
    finite: Floats = points[np.isfinite(points).all(axis=1)]
    return finite
