"""Compiles the user's functions into one model, and checks it against them."""

import ctypes
import platform
import warnings
from collections.abc import Callable, Sequence
from functools import lru_cache
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import overload

from evostudy.native.calls import MODEL_ARGUMENTS
from evostudy.native.compiling import Floats, routine
from evostudy.pipeline.problems.numeric.loaded import CompiledModel, LoadedProblem
from evostudy.pipeline.problems.numeric.user_functions._checked_compiler import compile_checked
from evostudy.pipeline.problems.numeric.user_functions._freezing import (
    FrozenFunction,
    NotCompilable,
    freeze,
    is_array_work,
    thaw,
)
from evostudy.pipeline.problems.numeric.user_functions._parts import Part, join_parts, pool

_PROBES = 6
_RELATIVE_ERROR = 1e-9
_CANCELLATION_ERROR = 1e-13
"""A share of the values at the probes: what is left of them when terms cancel near an optimum."""

# The processor's flags for an invalid operation, a division by zero and an overflow. Python raises
# at many of these, as in math.sqrt(-1), where machine code goes on with NaN and may hide it.
_FAULTS = 0b1101 if platform.machine().lower() in ("x86_64", "amd64") else 0b111
_FLAG_FUNCTION = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int)
_test_flags = _FLAG_FUNCTION(("fetestexcept", ctypes.CDLL(None)))
_clear_flags = _FLAG_FUNCTION(("feclearexcept", ctypes.CDLL(None)))


def compile_parts(parts: Sequence[Part], width: int) -> CompiledModel | str:
    """The model of these functions, or why they have to run as Python. Calls none of them."""
    try:
        frozen = tuple(part._replace(function=freeze(part.function, part.name)) for part in parts)
    except NotCompilable as reason:
        return str(reason)
    if is_array_work(tuple(part.function for part in frozen)):
        return "it works on large arrays without a loop, which NumPy does faster than Numba"
    return _compile_frozen(frozen, width)


@lru_cache(maxsize=32)
def _compile_frozen(parts: tuple[Part, ...], width: int) -> CompiledModel | str:
    try:
        with warnings.catch_warnings(action="ignore"):
            return _UserModel(parts, width)
    except NotCompilable as reason:
        return str(reason)
    except Exception as error:  # Numba raises many kinds, and Python can run the function anyway.
        lines = (line.strip() for line in str(error).splitlines())
        cause = next((line for line in lines if line and not line.startswith("Failed in")), "")
        return f"Numba cannot compile it: {type(error).__name__}: {cause:.200}"


class _UserModel(CompiledModel):
    def __init__(self, parts: tuple[Part, ...], width: int) -> None:
        fill = _begin
        for part in parts:
            function = thaw(part.function, lambda function, _: compile_checked(function))
            function.get_call_template(MODEL_ARGUMENTS[:1], {})  # Alone, its errors are plainer.
            fill = _then(fill, function, np.array(part.columns), part.pooled)
        super().__init__(_watch_flags(fill), width)
        # The copy's arrays are read-only, so a write to one shows before machine code tries it.
        copies = [part._replace(function=thaw(part.function, _as_written)) for part in parts]
        self._copy = join_parts(copies, width)
        self._probed: dict[bytes, Floats | str] = {}

    def probe(self, problem: LoadedProblem, before_each: Callable[[], None]) -> str | None:
        verdict = self._probe(problem, before_each)
        return verdict if isinstance(verdict, str) else None

    def audit(self, problem: LoadedProblem, points: Floats) -> str | None:
        scale = self._probe(problem, lambda: None)
        if isinstance(scale, str):
            return scale
        try:
            expected = problem.interpret(points)
        except Exception as error:
            return f"as Python it raises {type(error).__name__} at a point that the search found"
        return self._difference(problem, points, expected, scale)

    def _probe(self, problem: LoadedProblem, before_each: Callable[[], None]) -> Floats | str:
        """The usual size of each value, or why the probes failed."""
        box = np.concatenate([problem.lower, problem.upper, problem.integers]).tobytes()
        if box not in self._probed:
            self._probed[box] = self._run_probes(problem, before_each)
        return self._probed[box]

    def _run_probes(self, problem: LoadedProblem, before_each: Callable[[], None]) -> Floats | str:
        shape = _PROBES, len(problem.lower)
        points = problem.rounded(
            np.random.default_rng(0).uniform(problem.lower, problem.upper, shape)
        )
        expected = np.empty((_PROBES, self.width))
        try:
            with warnings.catch_warnings(action="ignore"):
                for i, x in enumerate(points):
                    before_each()
                    expected[i] = self._copy(x.copy())
        except Exception as error:
            if "read-only" in str(error):
                return "it writes to a global array"
            return f"it raises {type(error).__name__} at a probe point"
        sizes = np.where(np.isfinite(expected), np.abs(expected), np.inf).min(axis=0)
        scale = np.where(np.isfinite(sizes), sizes, 0.0)
        return self._difference(problem, points, expected, scale) or scale

    def _difference(
        self, problem: LoadedProblem, points: Floats, expected: Floats, scale: Floats
    ) -> str | None:
        limits = slice(problem.objectives, problem.objectives + problem.constraints)
        for x, row in zip(points, expected, strict=True):
            try:
                found = self(x)
            except Exception:
                continue  # A search hands such a point to Python.
            if (found == row).all():
                continue
            close = np.isclose(found, row, _RELATIVE_ERROR, _CANCELLATION_ERROR * scale, True)
            if not close.all() or ((found[limits] <= 0) != (row[limits] <= 0)).any():
                return f"compiled it gives {found.tolist()} where Python gives {row.tolist()}"
        return None


def _as_written(function: FunctionType, frozen: FrozenFunction) -> Any:
    return function if frozen.options is None else numba.njit(function)


@routine
def _begin(x: Floats, values: Floats) -> None:
    if _test_flags(_FAULTS):
        _clear_flags(_FAULTS)


def _then(earlier: Any, function: Any, columns: Any, pooled: bool) -> Any:
    def fill(x: Floats, values: Floats) -> None:
        earlier(x, values)
        numbers = _as_sequence(function(x.copy()))
        if pooled:
            values[columns[0]] = pool(numbers)
        elif len(numbers) == len(columns):
            for i in range(len(columns)):
                values[columns[i]] = numbers[i]
        else:
            raise TypeError

    return routine(fill)


def _watch_flags(fill: Any) -> Any:
    def model(x: Floats, data: Floats, values: Floats) -> None:
        fill(x, values)
        if _test_flags(_FAULTS):
            raise FloatingPointError

    return numba.njit(model, nogil=True)


def _as_sequence(result: Any) -> Any:
    """A function's result as a flat sequence of numbers. Only compiled code calls this."""
    raise NotImplementedError


@overload(_as_sequence, strict=False)
def _choose_conversion(result: Any) -> Callable[[Any], Any]:
    if isinstance(result, types.Number | types.Boolean):
        return lambda result: (float(result),)
    if isinstance(result, types.Array):
        return lambda result: result.ravel()
    if isinstance(result, types.UniTuple | types.List):
        return lambda result: result
    return lambda result: np.array(result)
