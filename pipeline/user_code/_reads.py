"""Notes the files that the user's code reads without declaring them.

A stored run counts as fresh only while these files are unchanged.
"""

import json
import os
import site
import sys
import sysconfig
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from evostudy.pipeline.user_code._references import changed_files, hash_files

# File times come from a coarser clock than `time.time_ns`.
_CLOCK_SLACK_NS = 20_000_000
_CLOCK_SKEW_NS = 60 * 10**9
_PACKAGE = Path(__file__).parents[2]
_OWN_CODE = tuple(f"{_PACKAGE / part}{os.sep}" for part in ("native", "pipeline"))
_REFERENCE_STUDIES = f"{_PACKAGE / 'studies'}{os.sep}"  # They load exactly as a user's study does.
_SYSTEM_FOLDERS = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/share/", "/usr/lib/", "/run/")


@dataclass
class _Recording:
    root: Path
    started_ns: int
    notes: Path | None
    watching: bool = False
    seen: set[str] = field(default_factory=set)
    written: set[str] = field(default_factory=set)
    updated: set[str] = field(default_factory=set)
    hashes: dict[str, dict[str, str]] = field(default_factory=dict)


_current: _Recording | None = None


@contextmanager
def recording(root: Path, notes: Path | None) -> Iterator[dict[str, str]]:
    """Yield a mapping that is filled at the end with hashes by path relative to `root`."""
    global _current
    record = _current = _Recording(root, time.time_ns() - _CLOCK_SLACK_NS, notes)
    inputs: dict[str, str] = {}
    try:
        yield inputs
    finally:
        _current = None
        for path, hashes in sorted(record.hashes.items()):
            # One that was opened for update, as `np.memmap` does, counts unless it was changed.
            is_output = path in record.updated and changed_files(root, hashes)
            if path not in record.written and not is_output:
                inputs.update(hashes)
        if notes:
            notes.unlink(missing_ok=True)


def noted_inputs(root: Path, notes: Path) -> dict[str, str]:
    """What a scope that never ended had read and left unchanged. Removes the `notes`."""
    lines = notes.read_bytes().split(b"\n")[:-1] if notes.exists() else []
    notes.unlink(missing_ok=True)
    hashes = {path: digest for line in lines for path, digest in json.loads(line).items()}
    changed = changed_files(root, hashes)
    return {path: digest for path, digest in hashes.items() if path not in changed}


def watch() -> None:
    """Start to note opened files. Runs without any of the user's code never pay for this."""
    if _current is not None:
        _current.watching = True
        _install_hook()


def note_module(path: Path) -> None:
    """Note a module, wherever it lives and however new it is."""
    if _current is not None:
        _current.seen.add(str(path))
        _note(str(path), _current)


def is_library(path: str) -> bool:
    """Whether a file belongs to Python, an installed package or evostudy."""
    return path.startswith(_library_folders()) and not path.startswith(_REFERENCE_STUDIES)


@cache
def _library_folders() -> tuple[str, ...]:
    folders = [
        *(sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")),
        *site.getsitepackages(),
        site.getusersitepackages(),
        *(folder.rstrip(os.sep) for folder in _OWN_CODE),
    ]
    return tuple(
        f"{form}{os.sep}" for folder in folders for form in {folder, Path(folder).resolve()}
    )


@cache
def _install_hook() -> None:
    sys.addaudithook(_on_audit_event)


def _on_audit_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event != "open" or _current is None or not _current.watching:
        return
    name, _, flags = arguments
    if isinstance(name, int):
        return
    path = os.path.abspath(os.fsdecode(name))  # noqa: PTH100 - also folds `..`
    if flags & (os.O_WRONLY | os.O_CREAT):
        _current.written.add(path)
    elif path not in _current.seen and not is_library(path) and _is_opened_by_user():
        _current.seen.add(path)
        if _is_input(path, _current):
            _note(path, _current)
    if flags & os.O_RDWR:
        _current.updated.add(path)


def _note(path: str, record: _Recording) -> None:
    record.hashes[path] = hash_files(record.root, [Path(path)])
    if record.notes:
        with record.notes.open("a") as notes:
            print(json.dumps(record.hashes[path]), file=notes)


def _is_opened_by_user() -> bool:
    """False if our own code opens a file, such as an earlier attempt's journal or a cache."""
    for frame, _ in traceback.walk_stack(sys._getframe(2)):
        file = frame.f_code.co_filename
        if file.startswith(_OWN_CODE):
            return False
        if not file.startswith("<") and not is_library(file):
            break
    return True


def _is_input(path: str, record: _Recording) -> bool:
    if path.startswith(_SYSTEM_FOLDERS):
        return False
    parts = Path(os.path.relpath(path, record.root)).parts
    # Hidden files hold caches and credentials, not data.
    if any(part.startswith((".", "__pycache__")) and part != ".." for part in parts):
        return False
    file = Path(path)
    # A file written since the run began is its own scratch output, such as a simulator's reply.
    now = time.time_ns() + _CLOCK_SKEW_NS
    return file.is_file() and not record.started_ns <= file.stat().st_mtime_ns <= now
