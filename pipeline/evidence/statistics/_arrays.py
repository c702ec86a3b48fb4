"""The array conventions that all statistics share."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]


def scored_mean(values: Floats, axis: int) -> Floats:
    """The mean of the entries that are not NaN; NaN, without a warning, where there are none."""
    with np.errstate(invalid="ignore"):
        means: Floats = np.nansum(values, axis) / (~np.isnan(values)).sum(axis)
    return means


def portable(approximation: float) -> float:
    """Ten significant digits of a distribution's tail, whose last bits differ between machines."""
    return float(f"{approximation:.10g}")
