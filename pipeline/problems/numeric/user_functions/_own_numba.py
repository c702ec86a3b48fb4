# mypy: allow-untyped-calls
"""Makes the user's own `@njit` functions safe to build evidence on.

Left alone, they skip bounds checks, draw from a generator that nobody seeded, and with
`cache=True` keep old machine code after a global or a function in another file has changed.
"""

import importlib
from collections import OrderedDict
from collections.abc import Hashable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numba.core.caching import Cache, NullCache
from numba.core.dispatcher import Dispatcher

from evostudy.pipeline.problems.numeric.user_functions._checked_compiler import CheckedCompiler
from evostudy.pipeline.problems.numeric.user_functions._freezing import (
    NotCompilable,
    freeze,
    is_users,
)
from evostudy.pipeline.user_code import load_reference

_helperlib: Any = importlib.import_module("numba._helperlib")

_REMEMBERED = 256
_compiled: OrderedDict[Hashable, Any] = OrderedDict()


def load_function(root: Path, reference: str) -> Any:
    """The function that `file.py:name` names."""
    _supervise_numba()
    known = _Supervised.count
    function = load_reference(root, reference)
    if not callable(function):
        raise TypeError(f"{reference} should be a function of x, but is {function!r:.100}")
    if _Supervised.count > known:
        _seed_numba()
    return function


class _Supervised(NullCache):
    """Keeps machine code from run to run, keyed by all the code and values that went into it."""

    count = 0

    def __init__(self, dispatcher: Any) -> None:
        _Supervised.count += 1
        self._dispatcher = dispatcher

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        return _compiled.get(self._key(sig))

    def save_overload(self, sig: Any, cres: Any) -> None:
        if (key := self._key(sig)) is not None:
            _compiled[key] = cres._replace(metadata=None)  # Its timers are for one use.
        if len(_compiled) > _REMEMBERED:
            _compiled.popitem(last=False)

    def _key(self, signature: Any) -> Hashable:
        try:
            return freeze(self._dispatcher, "", random_allowed=True), signature
        except NotCompilable:
            return None


@cache
def _supervise_numba() -> None:
    """Numba has no hook for a new dispatcher or a cache look-up, so two methods are wrapped."""
    initialize, load = Dispatcher.__init__, Cache.load_overload

    def initialize_supervised(dispatcher: Any, *arguments: Any, **options: Any) -> None:
        initialize(dispatcher, *arguments, **options)
        if is_users(dispatcher.py_func) and options.get("pipeline_class") is not CheckedCompiler:
            dispatcher.targetoptions["boundscheck"] = True
            dispatcher._cache = _Supervised(dispatcher)
            dispatcher.enable_caching = lambda: None
            # Its finalizer would unregister what is in the first mapping, which others now share.
            dispatcher.overloads = OrderedDict()

    def load_unless_users(stored: Any, *arguments: Any) -> Any:
        return None if is_users(stored._py_func) else load(stored, *arguments)

    Dispatcher.__init__ = initialize_supervised  # type: ignore[method-assign, assignment]
    Cache.load_overload = load_unless_users  # type: ignore[method-assign]


def _seed_numba() -> None:
    """Derive Numba's two generators from NumPy's, which the run has seeded, without drawing."""
    state: Any = np.random.get_state()
    seeds = np.random.SeedSequence(state[1][:4].tolist()).generate_state(2).tolist()
    for generator, seed in zip(_generators(), seeds, strict=True):
        _helperlib.rnd_seed(generator, seed)


def numba_random_state() -> list[Any]:
    """The state of the generators that compiled code draws from."""
    return [_helperlib.rnd_get_state(generator) for generator in _generators()]


def _generators() -> tuple[int, int]:
    return _helperlib.rnd_get_np_state_ptr(), _helperlib.rnd_get_py_state_ptr()
