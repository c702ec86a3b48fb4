"""Imports the user's modules afresh for every run, so that no run sees another's state."""

import importlib
import importlib.util
import random
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from evostudy.pipeline.user_code import _reads
from evostudy.pipeline.user_code._references import import_folders, split_reference


class _SourceOnlyLoader(SourceFileLoader):
    """Skips `__pycache__`, which misses an edit of the same size within the same second."""

    def get_code(self, fullname: str) -> CodeType:
        _FINDER.loaded.add(fullname)
        _reads.note_module(Path(self.path))
        return _compile(self.get_data(self.path), self.path)


class _UserModuleFinder(MetaPathFinder):
    def __init__(self) -> None:
        self.loaded: set[str] = set()

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if fullname.partition(".")[0] == "evostudy":
            return None
        spec = PathFinder.find_spec(fullname, path, target)
        if spec is None:
            return None
        if spec.origin is None:
            # A folder without `__init__.py`; it keeps its submodules as attributes.
            if not any(map(_reads.is_library, spec.submodule_search_locations or [])):
                self.loaded.add(fullname)
        elif isinstance(spec.loader, SourceFileLoader) and not _reads.is_library(spec.origin):
            spec.loader = _SourceOnlyLoader(fullname, spec.origin)
        return spec


_FINDER = _UserModuleFinder()


@contextmanager
def fresh_user_code(
    root: Path, seed: int = 0, notes: Path | None = None
) -> Iterator[dict[str, str]]:
    """A scope for `load_reference`: its modules are forgotten at the end.

    The global generators of `random` and NumPy start from `seed` when code is first loaded.
    Yields a mapping that, after the scope, holds the hash of each file that the code read.
    In case the process is killed, they are also appended to `notes`, for `noted_inputs`.
    """
    global _pending_seed
    search_path = list(sys.path)
    _pending_seed = seed
    try:
        with _reads.recording(root, notes) as inputs:
            yield inputs
    finally:
        _pending_seed = None
        sys.path[:] = search_path
        if _FINDER in sys.meta_path:
            sys.meta_path.remove(_FINDER)
        while _FINDER.loaded:
            sys.modules.pop(_FINDER.loaded.pop(), None)


_pending_seed: int | None = None


def load_reference(root: Path, reference: str) -> Any:
    """The object that `file.py:name` names. Call it inside `fresh_user_code`."""
    path, name = split_reference(root, reference)
    if _FINDER not in sys.meta_path:
        _start_loading()
    folders = import_folders(root, path)
    sys.path[:0] = [str(folder) for folder in folders if str(folder) not in sys.path]
    return getattr(_import_file(path, folders), name)


def _start_loading() -> None:
    import numpy as np

    if _pending_seed is not None:
        # A stream of its own, so that an objective's noise is unrelated to the optimizer's draws.
        state = np.random.SeedSequence(_pending_seed, spawn_key=(0x05E7,)).generate_state(2)
        np.random.seed(state[0])
        random.seed(int(state[1]))
    importlib.invalidate_caches()
    sys.meta_path.insert(sys.meta_path.index(PathFinder), _FINDER)
    _reads.watch()


def _import_file(path: Path, folders: list[Path]) -> ModuleType:
    if (path.parent / "__init__.py").is_file():
        top = next(folder for folder in folders if not (folder / "__init__.py").is_file())
        return importlib.import_module(".".join(path.relative_to(top).with_suffix("").parts))
    # The file keeps its own name where it can, so that its neighbours import this same module.
    name = path.stem
    while name in sys.stdlib_module_names or name in sys.modules:
        if getattr(sys.modules.get(name), "__file__", None) == str(path) and name in _FINDER.loaded:
            return sys.modules[name]
        name += "_"
    loader = _SourceOnlyLoader(name, str(path))
    spec = ModuleSpec(name, loader, origin=str(path))
    spec.has_location = True
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module


@lru_cache(maxsize=1024)
def _compile(source: bytes, filename: str) -> CodeType:
    return compile(source, filename, "exec", dont_inherit=True)
