"""Notes the files that the user's code reads without declaring them.

A stored run counts as fresh only while these files are unchanged. A file that appears
during a run may be a cache, which later runs will read as they find it, or scratch, which they
will write again. It counts as a cache unless the run itself treated it as scratch, or it may be
the output of a program that was started too few times to tell.
"""

import json
import os
import site
import sys
import sysconfig
import time
import traceback
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from stat import S_ISREG
from typing import Any

from evostudy.pipeline.user_code._references import (
    as_made,
    changed_files,
    hash_files,
    import_closure,
)

# File times come from a coarser clock than `time.time_ns`.
_CLOCK_SLACK_NS = 20_000_000
_CLOCK_SKEW_NS = 60 * 10**9
_MOST_MADE_OF_A_KIND = 8
"""More new files with one suffix are the outputs of single evaluations."""
_PACKAGE = Path(__file__).parents[2]
_OWN_CODE = tuple(f"{_PACKAGE / part}{os.sep}" for part in ("native", "pipeline"))
_REFERENCE_STUDIES = f"{_PACKAGE / 'studies'}{os.sep}"  # They load exactly as a user's study does.
_SYSTEM_FOLDERS = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/share/", "/usr/lib/", "/run/")
_PROGRAM_FOLDERS = ("/bin/", "/usr/bin/", f"{Path(sys.executable).parent}{os.sep}")
_STARTS = frozenset({"subprocess.Popen", "os.system", "ctypes.dlopen"})

_Version = tuple[int, int, int]


@dataclass
class _Recording:
    root: Path
    started_ns: int
    notes: Path | None
    watching: bool = False
    starts_programs: bool = False
    seen: set[str] = field(default_factory=set)
    updated: set[str] = field(default_factory=set)
    """Opened for appending, or for writing when they already existed."""
    replaced: set[str] = field(default_factory=set)
    """Emptied, or renamed over, when they already existed."""
    hashes: dict[str, dict[str, str]] = field(default_factory=dict)
    """Of the files that are older than the run."""
    new: dict[str, _Version] = field(default_factory=dict)
    """The others, as they were when first read."""
    proven: set[str] = field(default_factory=set)
    """Those new files that an import or a long search read, and so no single evaluation."""
    on_command_lines: dict[str, _Version] = field(default_factory=dict)
    """As they were when first named. One that the program then writes was no input."""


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
        for path, version in record.on_command_lines.items():
            if _version(path) != version:
                record.hashes.pop(path, None)
        for path, hashes in sorted(record.hashes.items()):
            # One that was opened for update, as `np.memmap` does, counts unless it was changed.
            is_output = path in record.updated and changed_files(root, hashes)
            if path not in record.replaced and not is_output:
                inputs.update(hashes)
        inputs.update(as_made(hash_files(root, _caches(record))))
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


def note_inputs(inputs: Mapping[str, str]) -> None:
    """Take over what a scope in another process has read."""
    if _current is not None:
        for name, digest in inputs.items():
            path = os.path.normpath(_current.root.absolute() / name)
            _current.hashes.setdefault(path, {name: digest})


def note_search(evaluations: int) -> None:
    """Say that a search has ended. After a long one, its scratch files have shown themselves."""
    if _current is not None and evaluations > _MOST_MADE_OF_A_KIND:
        _current.proven.update(_current.new)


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
    if _current is None or not _current.watching:
        return
    if event in _STARTS and _is_opened_by_user():
        words, folder = arguments[1:3] if event == "subprocess.Popen" else (arguments[:1], None)
        _note_command([os.fsdecode(word) for word in words if word], folder, _current)
        _current.starts_programs |= event != "ctypes.dlopen"
    if event == "os.rename" and _version(target := _absolute(arguments[1])):
        _current.replaced.add(target)
    if event != "open":
        return
    name, _, flags = arguments
    if isinstance(name, int):
        return
    path = _absolute(name)
    is_write = flags & (os.O_WRONLY | os.O_RDWR)
    if is_write and (flags & os.O_APPEND or path in _current.seen or _version(path)):
        (_current.replaced if flags & os.O_TRUNC else _current.updated).add(path)
    is_read = not flags & (os.O_WRONLY | os.O_TRUNC)
    if is_read and path not in _current.seen and not is_library(path) and _is_opened_by_user():
        _note_read(path, _current)


def _absolute(name: Any) -> str:
    return os.path.abspath(os.fsdecode(name))  # noqa: PTH100 - also folds `..`


def _note_read(path: str, record: _Recording) -> None:
    if not _is_data(path, record.root):
        record.seen.add(path)
    elif version := _version(path):
        record.seen.add(path)
        if _is_new(version, record):
            record.new[path] = version
            if _is_importing():
                record.proven.add(path)
        else:
            _note(path, record)


def _note_command(command: list[str], folder: Any, record: _Recording) -> None:
    """Note a program or library that is started by its path, and the files that it is given."""
    parts = [word.strip("'\"").rpartition("=")[2] for text in command for word in text.split()]
    programs = {*command[:1], *parts[:1]}
    for word in {*command, *parts}:
        path = _absolute(Path(os.fsdecode(folder or "."), word))
        if path in record.seen or is_library(path) or path.startswith(_PROGRAM_FOLDERS):
            continue
        if (version := _version(path)) and not _is_new(version, record):
            if word not in programs:
                record.on_command_lines[path] = version
            _note_read(path, record)
            for module in import_closure(record.root, Path(path)) if path.endswith(".py") else ():
                if str(module) not in record.seen:
                    _note_read(str(module), record)


def _is_new(version: _Version, record: _Recording) -> bool:
    return record.started_ns <= version[0] <= time.time_ns() + _CLOCK_SKEW_NS


def _version(path: str) -> _Version | None:
    """Starts with the time of the last write. None unless `path` is a plain file."""
    try:
        status = os.stat(path)  # noqa: PTH116 - this runs for every file that is opened
    except (OSError, ValueError):
        return None
    return (status.st_mtime_ns, status.st_size, status.st_ino) if S_ISREG(status.st_mode) else None


def _caches(record: _Recording) -> list[Path]:
    """The new files that were written once and then only read."""
    candidates = record.proven if record.starts_programs else record.new.keys()
    kept = [
        Path(path)
        for path in candidates - record.updated - record.replaced
        if _version(path) == record.new[path]
    ]
    counts = Counter(file.suffix for file in kept)
    return [file for file in kept if counts[file.suffix] <= _MOST_MADE_OF_A_KIND]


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


def _is_importing() -> bool:
    frames = traceback.walk_stack(sys._getframe(1))
    return any(frame.f_code.co_filename.startswith("<frozen importlib") for frame, _ in frames)


def _is_data(path: str, root: Path) -> bool:
    if path.startswith(_SYSTEM_FOLDERS):
        return False
    parts = Path(os.path.relpath(path, root)).parts
    # Hidden files hold tools' caches and credentials.
    return not any(part.startswith((".", "__pycache__")) and part != ".." for part in parts)
