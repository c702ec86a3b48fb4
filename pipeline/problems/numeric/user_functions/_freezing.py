"""A snapshot of a function and of all that it reads, taken without calling it.

Equal snapshots compute the same, so they serve as keys for compiled code. What cannot be frozen
is state, and a function with state runs as Python.
"""

import builtins
import cmath
import dis
import math
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.dispatcher import Dispatcher

from evostudy.pipeline.user_code import is_library

_PURE_MODULES = (math, cmath, np, np.linalg, numba)
_PURE_BUILTINS = (
    *(abs, all, any, bool, complex, divmod, enumerate, float, int, len, list, map, max, min),
    *(pow, range, reversed, round, sorted, sum, tuple, zip),
)
_SIDE_EFFECTS = {
    "STORE_GLOBAL": "assigns the global",
    "DELETE_GLOBAL": "deletes the global",
    "STORE_ATTR": "sets the attribute",
    "IMPORT_NAME": "imports",
}
_LARGE_ARRAY = 5000
_SCALARS = (bool, int, float, complex, str, type(None))

Members = tuple[tuple[str, Hashable], ...]


class NotCompilable(Exception):
    """Says why a function has to run as Python."""


@dataclass(frozen=True)
class FrozenFunction:
    code: CodeType
    names: Members
    defaults: tuple[Hashable, ...]
    cells: tuple[Hashable, ...]
    options: str | None
    """The options of the user's own `@njit`, if it has one."""


@dataclass(frozen=True)
class _Module:
    name: str
    members: Members


@dataclass(frozen=True)
class _Array:
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    content: bytes


@dataclass(frozen=True)
class _Constant:
    value: Any
    text: str
    """Tells apart values that compare equal, such as 1 and 1.0, or 0.0 and -0.0."""


def freeze(value: Any, name: str, random_allowed: bool = False) -> Hashable:
    """The snapshot of a function. Raises `NotCompilable`."""
    return _Freezer(random_allowed).freeze(value, name, frozenset())


def thaw(frozen: Any, finish: Callable[[FunctionType, FrozenFunction], Any]) -> Any:
    """A copy that shares no state with the original. `finish` decorates each function in it."""
    match frozen:
        case FrozenFunction(code, names, defaults, cells):
            namespace = {name: thaw(value, finish) for name, value in names}
            namespace.update(__name__=__name__, __builtins__=builtins)
            closure = tuple(map(CellType, thaw(cells, finish)))
            function = FunctionType(code, namespace, None, thaw(defaults, finish) or None, closure)
            return finish(function, frozen)
        case _Module(name, members):
            module = ModuleType(name)
            vars(module).update((name, thaw(value, finish)) for name, value in members)
            return module
        case _Array(dtype, shape, content):
            return np.frombuffer(content, dtype).reshape(shape)
        case _Constant(value):
            return value
    return tuple(thaw(item, finish) for item in frozen)


def is_array_work(frozen: Hashable) -> bool:
    """Whether a snapshot holds a large array, and neither a loop nor the user's own `@njit`."""
    nodes = list(_walk(frozen))
    functions = [node for node in nodes if isinstance(node, FrozenFunction)]
    sizes = [math.prod(node.shape) for node in nodes if isinstance(node, _Array)]
    return max(sizes, default=0) >= _LARGE_ARRAY and not any(
        function.options or _has_loop(function.code) for function in functions
    )


def _walk(frozen: Any) -> Iterator[Any]:
    yield frozen
    match frozen:
        case FrozenFunction(_, names, defaults, cells):
            yield from _walk((names, defaults, cells))
        case _Module(_, members):
            yield from _walk(members)
        case tuple():
            for item in frozen:
                yield from _walk(item)


def _has_loop(code: CodeType) -> bool:
    return any(
        "BACKWARD" in step.opname or (isinstance(step.argval, CodeType) and _has_loop(step.argval))
        for step in dis.get_instructions(code)
    )


class _Freezer:
    def __init__(self, random_allowed: bool) -> None:
        self._random_allowed = random_allowed
        self._open: list[object] = []

    def freeze(self, value: Any, name: str, attributes: frozenset[str]) -> Hashable:
        """`attributes` are all that the code at hand might look up on a module."""
        if type(value) in _SCALARS or isinstance(value, np.number | np.bool_):
            return _Constant(value if value == value else math.nan, repr(value))
        if type(value) is tuple:
            return tuple(self.freeze(item, name, attributes) for item in value)
        if type(value) is np.ndarray and value.dtype.kind in "biufc":
            return _Array(value.dtype, value.shape, value.tobytes())
        if _is_random(value) or (value is np and "random" in attributes):
            if not self._random_allowed:
                raise NotCompilable(f"it draws random numbers through '{name}'")
            return _Constant(value, name)
        if value is numba and "objmode" in attributes:
            raise NotCompilable("it calls Python through 'objmode'")
        if _is_pure(value):
            return _Constant(value, name)
        if isinstance(value, ModuleType) and is_users(value):
            return self._module(value, attributes)
        if is_users(value.py_func if isinstance(value, Dispatcher) else value):
            return self._function(value)
        if isinstance(value, ModuleType):
            raise NotCompilable(f"it uses the module '{value.__name__}'")
        kind = "a mutable " if isinstance(value, list | dict | set) else "of type "
        raise NotCompilable(f"it uses '{name}', which is {kind}{type(value).__name__}")

    def _module(self, module: ModuleType, attributes: frozenset[str]) -> _Module:
        members = tuple(
            (name, self.freeze(vars(module)[name], name, attributes - {name}))
            for name in sorted(attributes & vars(module).keys())
        )
        return _Module(module.__name__, members)

    def _function(self, value: Any) -> FrozenFunction:
        jitted = isinstance(value, Dispatcher)
        function = value.py_func if jitted else value
        if function in self._open:
            raise NotCompilable(f"'{function.__name__}' is recursive")
        if function.__kwdefaults__:
            raise NotCompilable(f"'{function.__name__}' has keyword-only arguments")
        self._open.append(function)
        code = function.__code__
        global_names, attributes = _names_read(code, frozenset(code.co_freevars))
        names = tuple(
            (name, self.freeze(_look_up(function, name), name, attributes))
            for name in sorted(global_names)
        )
        cells = tuple(
            self.freeze(cell.cell_contents, name, attributes)
            for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True)
        )
        defaults = tuple(
            self.freeze(item, "a default argument", attributes)
            for item in function.__defaults__ or ()
        )
        self._open.pop()
        options = repr((value.targetoptions, value.locals)) if jitted else None
        return FrozenFunction(code, names, defaults, cells, options)


def is_users(value: object) -> bool:
    """Whether this is a function or a module from the user's own files."""
    if isinstance(value, FunctionType):
        file = value.__code__.co_filename
    elif isinstance(value, ModuleType):
        file = getattr(value, "__file__", None) or next(iter(getattr(value, "__path__", ())), "<")
    else:
        return False
    return not file.startswith("<") and not is_library(file)


def _look_up(function: FunctionType, name: str) -> Any:
    for namespace in (function.__globals__, vars(builtins)):
        if name in namespace:
            return namespace[name]
    raise NotCompilable(f"it uses '{name}', which is not defined")


def _is_random(value: object) -> bool:
    owner = getattr(value, "__self__", value)
    module = owner.__name__ if isinstance(owner, ModuleType) else type(owner).__module__
    return module == "random" or module.startswith("numpy.random")


def _is_pure(value: object) -> bool:
    if any(value is known for known in (*_PURE_MODULES, *_PURE_BUILTINS)):
        return True
    if isinstance(value, type) and issubclass(value, Exception):
        return value.__module__ == "builtins"
    name = getattr(value, "__name__", "")
    return callable(value) and any(vars(module).get(name) is value for module in _PURE_MODULES)


@lru_cache(maxsize=1024)
def _names_read(code: CodeType, outer: frozenset[str]) -> tuple[frozenset[str], frozenset[str]]:
    """The globals and the attributes in some code. `outer` are variables that outlive a call."""
    global_names: set[str] = set()
    attributes: set[str] = set()
    for instruction in dis.get_instructions(code):
        operation, name = instruction.opname, instruction.argval
        if operation in _SIDE_EFFECTS:
            raise NotCompilable(f"'{code.co_name}' {_SIDE_EFFECTS[operation]} '{name}'")
        if operation == "STORE_DEREF" and name in outer:
            raise NotCompilable(f"'{code.co_name}' assigns the enclosing variable '{name}'")
        if operation == "LOAD_GLOBAL":
            global_names.add(name)
        elif operation in ("LOAD_ATTR", "LOAD_METHOD"):
            attributes.add(name)
        elif isinstance(name, CodeType):
            inner_globals, inner_attributes = _names_read(name, outer)
            global_names |= inner_globals
            attributes |= inner_attributes
    return frozenset(global_names), frozenset(attributes)
