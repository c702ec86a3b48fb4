"""The files that a fork sees in its own mount namespace.

Its root is a size-limited tmpfs with the readable paths bound into it, so it may write beside the
task's files, and all that vanishes with it. Folders that lead only to software are the same for
every fork, so the server builds those once.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from .mounts import BIND_TREE, MOVE, READ_ONLY, Mount, make_read_only, procfs, tmpfs
from .protocol import SCRATCH, Plan
from .visible import DEVICES, readable_paths, with_targets

# Trees are built over these folders, which always exist and are never bound into one.
_STAGE, _STOCKROOM = b"/proc", b"/dev/pts"
_LINKS = {
    b"/dev/fd": b"/proc/self/fd",
    b"/dev/stdin": b"/proc/self/fd/0",
    b"/dev/stdout": b"/proc/self/fd/1",
    b"/dev/stderr": b"/proc/self/fd/2",
}


class Tree:
    def __init__(self, plan: Plan, home: str) -> None:
        shown = [*readable_paths(plan), *map(Path, DEVICES)]
        empty = [*map(Path, [SCRATCH, "/tmp", "/dev/shm", "/proc", home, plan.workdir or SCRATCH])]
        task_paths = with_targets(map(Path, plan.readable)).intersection(shown)
        writable = _with_parents([*empty, *task_paths])
        # For each path, the outermost folder above it that no fork needs to write to.
        shared = {
            path: above[-1]
            for path in shown
            if (above := [folder for folder in path.parents if folder not in writable])
        }
        self._shared = sorted(set(shared.values()))
        self._stock = _Parts(_STOCKROOM, list(shared), [])
        self._own = _Parts(_STAGE, [p for p in shown if p not in shared], [*empty, *self._shared])
        self._own.mounts += [
            Mount(_STOCKROOM + bytes(folder), _STAGE + bytes(folder), flags=MOVE)
            for folder in self._shared
        ]
        self._own.mounts += [
            _cover(path)
            for path in sorted(with_targets(map(Path, plan.hidden)), reverse=True)
            if any(map(path.is_relative_to, shown))
        ]
        self._root = tmpfs(_STAGE, f"size={plan.file_bytes},nr_inodes=100000".encode())

    def build_shared_folders(self) -> None:
        """Runs in the server, once its own view of all files is read-only."""
        tmpfs(_STOCKROOM).make()
        for folder in self._shared:
            place = _STOCKROOM + bytes(folder)
            Path(os.fsdecode(place)).mkdir(parents=True)
            tmpfs(place).make()  # Only a mount can be moved.
        self._stock.assemble()
        make_read_only(_STOCKROOM)

    def enter(self) -> None:
        """Runs in a fork, in its own copy of the server's mounts."""
        self._root.make()
        self._own.assemble()
        for link, target in _LINKS.items():
            os.symlink(target, _STAGE + link)  # noqa: PTH211
        procfs(_STAGE + b"/proc", b"hidepid=ptraceable").make()
        os.chroot(_STAGE)
        os.chdir("/")


class _Parts:
    """What to make below `place`, worked out ahead: every fork pays for `assemble`."""

    def __init__(self, place: bytes, shown: list[Path], empty: list[Path]) -> None:
        files = [path for path in shown if not path.is_dir()]
        folders = _with_parents([*shown, *empty]).difference(files, [Path("/")])
        self._folders = [place + bytes(folder) for folder in sorted(folders)]
        self._files = [place + bytes(file) for file in files]
        self.mounts = [Mount(bytes(p), place + bytes(p), flags=BIND_TREE) for p in shown]

    def assemble(self) -> None:
        for folder in self._folders:
            with suppress(FileExistsError):
                os.mkdir(folder)  # noqa: PTH102
        for file in self._files:
            os.mknod(file)
        for mount in self.mounts:
            with suppress(FileNotFoundError):  # Deleted since, or behind a link that is not shown.
                mount.make()


def _with_parents(paths: Iterable[Path]) -> set[Path]:
    return {each for path in paths for each in (path, *path.parents)}


def _cover(hidden: Path) -> Mount:
    place = _STAGE + bytes(hidden)
    if hidden.is_dir():
        return Mount(b"tmpfs", place, b"tmpfs", READ_ONLY)
    return Mount(b"/dev/null", place, flags=BIND_TREE)
