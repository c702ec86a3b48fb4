"""A problem that is ready to evaluate. Import this inside `load`, since it brings in Numba."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from evostudy.native.calls import model_address, now
from evostudy.native.compiling import Floats
from evostudy.native.costs import INFEASIBLE, cost_of
from evostudy.native.meter import round_integers
from evostudy.pipeline.problems.numeric._outputs import Outputs


class CompiledModel:
    """A Numba function `model(x, data, values)` that fills a row of `width` values."""

    def __init__(self, model: Any, width: int = 1, data: Floats | None = None) -> None:
        self.model = model
        self.width = width
        self.data = np.empty(0) if data is None else data
        self.address = model_address(model)

    def __call__(self, x: Floats) -> Floats:
        values = np.empty(self.width)
        self.model(x, self.data, values)
        return values

    def probe(self, problem: "LoadedProblem", before_each: Callable[[], None]) -> str | None:
        """Before a search: why this cannot stand in for `problem.evaluate`, if it cannot."""
        return None

    def audit(self, problem: "LoadedProblem", points: Floats) -> str | None:
        """After a search: the same, judged at the points that the run would report."""
        return None


@dataclass(frozen=True, kw_only=True)
class LoadedProblem:
    """A box and a function from a point to its row of values.

    The row holds the objectives (minimized), the constraints (feasible at or below zero), the
    behaviour descriptors and the counts of physical work, in that order.
    """

    lower: Floats
    upper: Floats
    evaluate: Callable[[Floats], Any]
    """A point's row, or a plain number if the row has one value. It may overwrite the point."""
    vectorized: bool = False
    """Whether `evaluate` takes (count, dimension) points at once instead."""
    compiled: CompiledModel | None = None
    """The same function for kernels to call. Where it raises, `evaluate` decides."""
    library: str | None = None
    """The package whose machine code `evaluate` is, if any."""
    why_interpreted: str = "the problem has no compiled model"

    outputs: Outputs = field(default_factory=Outputs)
    work: tuple[str, ...] = ()
    """What each call counts beside itself, such as `simulations`."""

    integers: tuple[int, ...] = ()
    start: Floats | None = None
    further_starts: Floats | None = None
    """(count, dimension) points that follow `start` into the first population."""
    start_spread: float | None = None
    """If set, every search begins within this share of the box's width around `start`."""
    redraw_every: int | None = None
    """The evaluations that share a draw of the data. `evaluate` finds its number after a point."""
    checkpoint_every: int | None = None
    """The evaluations between looks at the best point so far, for `checkpoints.csv`."""
    keep_candidates: bool = False
    """Whether to write every evaluation to `candidates.csv`. Only Python's calls are seen."""
    validate: Callable[[Floats], Any] | None = None
    """A point's row on the validation data."""
    shortlist: int = 8
    """How many of a run's best points are validated."""
    optimum: float | None = None
    decisions: tuple[str, ...] = ()
    """A name for each coordinate, for the tables of fronts and archives."""
    decode: Callable[[Floats], dict[str, Any]] | None = None
    """Further cells for a point's row in those tables, such as its integer controls."""
    details: dict[str, Any] = field(default_factory=dict)
    """Facts for the manifest, such as the seeds of the data."""

    @property
    def objectives(self) -> int:
        return len(self.outputs.objectives)

    @property
    def constraints(self) -> int:
        return len(self.outputs.constraints)

    @property
    def descriptors(self) -> int:
        return len(self.outputs.descriptors)

    @property
    def starts(self) -> Floats:
        """(count, dimension): `start` and those that follow it."""
        given = [] if self.start is None else [self.start, self.further_starts]
        return np.vstack([np.empty((0, len(self.lower))), *(x for x in given if x is not None)])

    @cached_property
    def width(self) -> int:
        """The length of a row."""
        return self.objectives + self.constraints + self.descriptors + len(self.work)

    def rounded(self, points: Floats) -> Floats:
        """A copy of points (count, dimension), as the meter evaluates them."""
        points = points.copy()
        round_integers(np.array(self.integers, dtype=np.int64), self.lower, self.upper, points)
        return points

    def values(self, points: Floats) -> Floats:
        """The rows (count, width) that a search would see, outside any budget."""
        if self.compiled is None:
            return self.interpret(points)
        rows = np.empty((len(points), self.width))
        for i, x in enumerate(points):
            try:
                rows[i] = self.compiled(x)
            except Exception:
                rows[i] = self.interpret(points[i : i + 1])
        return rows

    def interpret(self, points: Floats, deadline: float = math.inf) -> Floats:
        """Rows from `evaluate`, for as many of the points as begin before the deadline."""
        evaluate, points = self.evaluate, points.copy()
        if self.vectorized:
            results = evaluate(points)
        elif deadline == math.inf:
            results = list(map(evaluate, points))
        else:
            results = [evaluate(x) for x in points if now() < deadline]
        return as_rows(results, self.width, "the objective")

    def feasible_objective(self, row: Floats) -> float | None:
        """A row's weighted objectives; None if they are invalid or a constraint is broken."""
        return quality_of(self.outputs, row)

    def probed(self, before_each: Callable[[], None] = lambda: None) -> "LoadedProblem":
        """This problem, without its compiled model if that fails its probes."""
        doubt = self.compiled.probe(self, before_each) if self.compiled else None
        return self.interpreted(doubt) if doubt else self

    def interpreted(self, why: str) -> "LoadedProblem":
        """This problem without its compiled model."""
        return replace(self, compiled=None, why_interpreted=why)

    def describe(self) -> dict[str, Any]:
        """The manifest's account of the box and of how the objective ran."""
        if self.compiled is not None:
            mode, reason = "compiled", "Numba compiled it, and kernels call it directly"
        elif self.library is not None:
            mode, reason = "compiled", f"it is machine code from {self.library}"
        else:
            mode, reason = "interpreted", self.why_interpreted
        return {
            "objective_execution": {"mode": mode, "reason": reason},
            "bounds": {"lower": self.lower.tolist(), "upper": self.upper.tolist()},
            **({"integers": list(self.integers)} if self.integers else {}),
            **({"weights": list(self.outputs.weights)} if self.outputs.weights else {}),
            **self.details,
        }


def quality_of(outputs: Outputs, row: Floats) -> float | None:
    """What the meter would make of a row, if it is valid and feasible."""
    weights = np.array(outputs.effective_weights, dtype=float)
    with np.errstate(all="ignore"):
        cost = float(cost_of(row[np.newaxis], 0, weights, len(outputs.constraints)))
    return cost if cost < INFEASIBLE else None


def as_rows(results: Any, width: int, source: str) -> Floats:
    """A (count, width) matrix of what `source` returned for each of `count` points."""
    try:
        rows = np.asarray(results)
    except ValueError:
        rows = np.empty(0, dtype=object)  # Their shapes differ.
    if rows.dtype.kind not in "fiub" or rows.size != len(results) * width:
        rows = np.array([as_numbers(result, width, source) for result in results])
    return rows.astype(float, copy=False).reshape(len(results), width)


def as_numbers(result: Any, count: int | None, source: str) -> list[float]:
    """The real numbers in one result. NumPy alone would read None as NaN and parse text."""
    if isinstance(result, float):
        items = [result]
    elif isinstance(result, list | tuple) and all(isinstance(item, float) for item in result):
        items = list(result)
    else:
        items = np.asarray(result, dtype=object).ravel().tolist()
    real = all(isinstance(item, float) or _is_real(item) for item in items)
    if not real or count not in (None, len(items)):
        wanted = {None: "real numbers", 1: "one real number"}.get(count, f"{count} real numbers")
        advice = "; return NaN for a point that has no value" if result is None else ""
        raise TypeError(f"{source} should return {wanted}, but returned {result!r:.200}{advice}")
    return [float(item) for item in items]


def _is_real(item: Any) -> bool:
    return hasattr(item, "__float__") and not np.iscomplexobj(item)
