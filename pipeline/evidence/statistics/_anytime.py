"""Progress over work spent: values at a budget, and runtimes to fixed targets."""

import numpy as np
from numpy.typing import ArrayLike

from evostudy.pipeline.evidence.statistics._arrays import Floats


def value_at(spent: Floats, values: Floats, budgets: ArrayLike, before: float = np.inf) -> Floats:
    """A log read as a step function: its last value within each budget, or else `before`."""
    rows = np.searchsorted(spent, np.asarray(budgets, dtype=float), side="right")
    return np.asarray(np.concatenate(([before], values))[rows])


def first_hits(spent: Floats, best: Floats, targets: Floats) -> Floats:
    """The work after which a falling `best` first reaches each target; `inf` if it never does."""
    return np.concatenate((spent, [np.inf]))[np.searchsorted(-best, -targets, side="left")]


def runtime_ecdf(hits: Floats, budgets: Floats) -> Floats:
    """The share of all `hits` that lie within each budget; those that never came count too."""
    return np.searchsorted(np.sort(hits, axis=None), budgets, side="right") / hits.size


def expected_running_time(hits: Floats, spent: Floats) -> Floats:
    """All work until success or stopping, per success, for each target of (runs, targets).

    `spent` is each run's whole work. The result is infinite without a success, and NaN if the work
    of a run that missed the target is unknown.
    """
    reached = np.isfinite(hits)
    work = np.where(reached, hits, spent[:, None]).sum(axis=0)
    successes = reached.sum(axis=0)
    return np.where(successes > 0, work / np.maximum(successes, 1), np.inf)
