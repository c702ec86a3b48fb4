# mypy: allow-untyped-calls
"""Decorators that compile kernels once for each machine.

Nothing here uses fast-math, so results do not depend on how wide a processor's vectors are.
"""

import fcntl
import hashlib
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, cast

import numpy as np
from numba.core.caching import FunctionCache
from numba.core.registry import CPUDispatcher
from numba.extending import intrinsic, register_jitable
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

_PACKAGE = Path(__file__).parent
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
_NATIVE_IMPORT = re.compile(rb"^from evostudy\.native\.([\w.]+) import", re.MULTILINE)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use and keep on disk. Callable from Python, and releases the GIL."""
    return cast(Function, _Kernel(function))


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile into the kernels that call it. It cannot allocate, and so counts no references."""
    return register_jitable(forceinline=True, _nrt=False, **_OPTIONS)(function)


def routine[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `helper`, for a part that allocates or that reads the fields of a `Meter`."""
    return register_jitable(forceinline=True, **_OPTIONS)(function)


def instruction(definition: Callable[..., Any]) -> Callable[..., Any]:
    """A Numba intrinsic. Kernels call it without the definition's first parameter."""
    return intrinsic(definition)


class _Kernel(CPUDispatcher):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function, targetoptions={"nopython": True, "nogil": True, **_OPTIONS})
        self._cache: Any = FunctionCache(function)
        # Numba watches only the kernel's own file, though it inlines code from others.
        self._cache._cache_file._source_stamp = _digest(Path(function.__code__.co_filename))

    def compile(self, sig: Any) -> Any:
        """Let one process compile while the others wait and then load its work."""
        name = f"{self.py_func.__module__}.{self.py_func.__name__}.lock"
        with Path(self._cache.cache_path, name).open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            return super().compile(sig)


@cache
def _digest(file: Path) -> bytes:
    """A hash of a file and of the native modules that it imports, however indirectly."""
    source = file.read_bytes()
    modules = [
        _PACKAGE / name.decode().replace(".", "/") for name in _NATIVE_IMPORT.findall(source)
    ]
    files = [path / "__init__.py" if path.is_dir() else path.with_suffix(".py") for path in modules]
    return hashlib.sha256(source + b"".join(map(_digest, files))).digest()
