"""What an optimizer is given: a box, random numbers and a metered problem.

Import this inside `run` or `search`, since it brings in Numba.
"""

import ctypes
import math
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from evostudy.native.calls import now
from evostudy.native.compiling import Floats
from evostudy.native.costs import INFEASIBLE, INVALID
from evostudy.native.draws import new_stream, split_mix
from evostudy.native.meter import TALLY, Stop, evaluate_foreign, evaluate_point, measure, new_meter
from evostudy.native.optimizers.sampling import uniform_points
from evostudy.pipeline.optimizers._draws import Draws
from evostudy.pipeline.problems.numeric.loaded import LoadedProblem

_CALLBACK = ctypes.CFUNCTYPE(None)
_LOG_ROWS = 2048
_STAGED_NUMBERS = 1 << 16


class SearchOver(BaseException):
    """Ends an optimizer that asks for more. An `except Exception` in it cannot swallow this."""


class Search:
    """One search of one problem, under a cap, a target and a deadline.

    Kernels take `meter` and `stream`. Python optimizers call `costs` or `cost`. A lower cost is
    better: a feasible point's is its objective, and all others' are 1e100 or more.
    """

    def __init__(
        self,
        problem: LoadedProblem,
        seed: int,
        evaluations: int,
        *,
        root: Path = Path(),
        overshoot: int = 0,
        target: float | None = None,
        deadline: float = math.inf,
        delegate: Callable[[Floats, float], Floats] | None = None,
    ) -> None:
        """`delegate(points, deadline)` evaluates in place of the problem, such as on workers."""
        self.problem, self.root = problem, root
        self.dimension = size = len(problem.lower)
        self.stream = new_stream(seed)
        self.lower, self.upper = _search_box(problem)
        self.best_point = np.zeros(size)
        self.work = np.zeros(len(problem.work))
        self.shortlist = np.full((problem.shortlist if problem.validate else 0, size + 1), np.nan)
        self.shortlist[:, 0] = INFEASIBLE

        self._seed, self._deadline = seed, deadline
        self._unused_starts = problem.starts
        self._interpret = delegate or problem.interpret
        self._error: BaseException | None = None
        self._one_caller = threading.Lock()  # A Python optimizer may evaluate from threads.
        # A log of one row is flushed at each improvement, while `best_point` still belongs to it.
        self._log = np.empty((1 if problem.checkpoint_every else _LOG_ROWS, 3))
        self._flushed: list[Floats] = []
        self.candidates: list[Floats] = []
        self._checkpoints: dict[int, Floats] = {}
        self.draws = Draws(seed, problem.redraw_every, self._kept) if problem.redraw_every else None
        rows = max(16, min(1024, _STAGED_NUMBERS // size))
        self._points, self._values = np.empty((rows, size)), np.empty((rows, problem.width))
        self._callbacks = _CALLBACK(self._answer), _CALLBACK(self._flush)

        compiled = None if delegate else problem.compiled
        tally = np.zeros(1, TALLY)
        self.tally: Any = tally[0]
        for field, value in {
            "model": compiled.address if compiled else 0,
            "interpret": ctypes.cast(self._callbacks[0], ctypes.c_void_p).value,
            "flush": ctypes.cast(self._callbacks[1], ctypes.c_void_p).value,
            "constraints": problem.constraints,
            "cap": evaluations,
            "overshoot": overshoot,
            "target": -math.inf if target is None else min(target, 0.1 * INFEASIBLE),
            "deadline": deadline,
            "best": INVALID,
            "shortlist_worst": INFEASIBLE if problem.validate else -math.inf,
            "time": now(),
            "stride": 1,
        }.items():
            self.tally[field] = value
        self._exchange = tally.view(np.int64).data
        self.meter = new_meter(
            tally,
            compiled.data if compiled else np.empty(0),
            self.lower,
            self.upper,
            np.array(problem.integers, dtype=np.int64),
            np.array(problem.outputs.effective_weights, dtype=float),
            self._points,
            self._values,
            np.empty((1, problem.width)),
            self.work,
            self._log,
            self.best_point,
            self.shortlist,
        )

    @property
    def evaluations(self) -> int:
        """How many have been made."""
        return int(self.tally["evaluations"])

    @property
    def stop(self) -> Stop:
        """Why the search is over, or `RUNNING`."""
        return Stop(self.tally["stop"])

    @property
    def remaining(self) -> int:
        """How many evaluations are left; 0 once the search is over, for whatever reason."""
        return 0 if self.tally["stop"] else int(self.tally["cap"]) - self.evaluations

    def costs(self, points: Any) -> Floats:
        """(count,) costs of (count, dimension) points. Raises `SearchOver` past the end."""
        points = np.array(points, dtype=float, order="C")
        if points.ndim != 2 or points.shape[1] != self.dimension or not len(points):
            raise ValueError(f"expected points of shape (n, {self.dimension}), got {points.shape}")
        costs = np.empty(len(points))
        with self._one_caller:
            if not evaluate_foreign(self.meter, points, costs):
                raise SearchOver
        return costs

    def cost(self, x: Any) -> float:
        """The cost of one point. Raises `SearchOver` past the end of the search."""
        x = np.array(x, dtype=float)
        if x.shape != (self.dimension,):
            raise ValueError(f"expected a point of {self.dimension} numbers, got shape {x.shape}")
        with self._one_caller:
            cost, reached = evaluate_point(self.meter, x)
        if not reached:
            raise SearchOver
        return cost

    def values(self, points: Floats) -> Floats:
        """Whole rows, counted but not logged, for as many of the points as the limits allow."""
        values = np.empty((len(points), self.problem.width))
        done = measure(self.meter, points, values)
        self.raise_any_error()
        return values[:done]

    def starting_box(self) -> tuple[Floats, Floats]:
        """Where a search or a restart begins: the whole box, unless the problem narrows it."""
        start, spread = self.problem.start, self.problem.start_spread
        if start is None or spread is None:
            return self.lower, self.upper
        reach = spread * (self.upper - self.lower)
        return np.maximum(start - reach, self.lower), np.minimum(start + reach, self.upper)

    def starting_points(self, count: int) -> Floats:
        """Random points of the starting box. The very first are the problem's starts, if any."""
        points = uniform_points(self.stream, *self.starting_box(), count)
        given, self._unused_starts = self._unused_starts[:count], self._unused_starts[count:]
        points[: len(given)] = given
        return points

    def next_seed(self) -> int:
        """A fresh seed that any library accepts: from 1 to 2**31 - 1."""
        self._seed = split_mix(self._seed)
        return self._seed % (2**31 - 1) + 1

    def improvements(self) -> Floats:
        """(evaluations, clock time, objective) at each new best feasible point."""
        return np.concatenate([*self._flushed, self._log[: self.tally["logged"]]])

    def checkpoints(self) -> Floats:
        """(evaluations, objective, *point) at the end of each interval that improved the best."""
        rows = [[min(end, self.evaluations), *best] for end, best in self._checkpoints.items()]
        return np.array(rows).reshape(-1, 2 + self.dimension)

    def raise_any_error(self) -> None:
        """Raise what the problem raised. It could not pass through the optimizer's machine code."""
        if self._error is not None:
            raise self._error

    def _answer(self) -> None:
        try:
            points = self._points[: self._exchange[_STAGED]]
            if self.draws:
                points = self.draws.attach(points, self.evaluations)
            rows = self._interpret(points, self._deadline)
            self._values[: len(rows)] = rows
            if self.problem.keep_candidates:
                self.candidates.append(np.hstack([self._points[: len(rows)], rows]))
            self._exchange[_ANSWERED] = len(rows)
        except BaseException as error:
            self._error, self.tally["stop"] = error, Stop.ERROR

    def _flush(self) -> None:
        self._flushed.append(self._log.copy())
        if every := self.problem.checkpoint_every:
            self._checkpoints[math.ceil(self._log[0, 0] / every) * every] = self._kept()[0]

    def _kept(self) -> Floats:
        """Rows of cost and point: the best, then the shortlist."""
        return np.vstack([np.append(self.tally["best"], self.best_point), self.shortlist])


# Every field of the tally is one word, and a memoryview reaches a word faster than NumPy does.
_STAGED, _ANSWERED = (list(TALLY.names or ()).index(name) for name in ("staged", "answered"))


def _search_box(problem: LoadedProblem) -> tuple[Floats, Floats]:
    """The box, widened so that rounding gives every allowed integer the same share of it."""
    lower, upper, integers = problem.lower.copy(), problem.upper.copy(), list(problem.integers)
    if integers:
        lower[integers] = np.ceil(lower[integers]) - 0.5
        upper[integers] = np.floor(upper[integers]) + 0.5
    return lower, upper
