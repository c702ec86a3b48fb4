"""The strongest confinement: each fork has its own processes, file tree and no network.

Its tree is a size-limited tmpfs with the readable paths bound into it, so it may write anywhere
else, even beside the task's files, and all that vanishes with it. Needs Linux 5.12 and the right
to create a user namespace.
"""

import os
import shutil
import struct
from contextlib import suppress
from pathlib import Path

from . import linux, processes
from .confinement import Confinement, Fork
from .protocol import SCRATCH, Plan
from .visible import DEVICES, readable_paths, with_targets

_NEW_MOUNTS, _NEW_IPC, _NEW_USER = 0x00020000, 0x08000000, 0x10000000
_NEW_PIDS, _NEW_NETWORK = 0x20000000, 0x40000000
_READ_ONLY, _NO_SUID, _NO_DEVICES, _NO_EXEC = 1, 2, 4, 8
_BIND_TREE, _PRIVATE_TREE = 0x5000, 0x44000
_SYS_MOUNT_SETATTR, _AT_CWD, _AT_RECURSIVE = 442, -100, 0x8000

# A fork builds its tree over this folder, which always exists and is never bound into the tree.
_STAGE = "/proc"
_LINKS = {
    "/dev/fd": "/proc/self/fd",
    "/dev/stdin": "/proc/self/fd/0",
    "/dev/stdout": "/proc/self/fd/1",
    "/dev/stderr": "/proc/self/fd/2",
}


class Namespaces(Confinement):
    def __init__(self, plan: Plan, home: str) -> None:
        super().__init__(plan, home)
        self.protections += ["namespaces", "private_files", "no_outside_writes", "no_signals"]
        self.protections += [] if plan.network else ["no_network"]
        self._sleep = shutil.which("sleep") or "/bin/sleep"
        shown = [*readable_paths(plan), *map(Path, DEVICES)]
        hidden = [
            path
            for path in sorted(with_targets(map(Path, plan.hidden)), reverse=True)
            if any(map(path.is_relative_to, shown))
        ]
        empty = map(Path, [SCRATCH, "/tmp", "/dev/shm", "/proc", home, plan.workdir or SCRATCH])
        folders = {*empty, *(path for path in shown if path.is_dir())}
        folders |= {parent for path in (*folders, *shown) for parent in path.parents[:-1]}
        self._folders = [_staged(path) for path in sorted(folders)]
        self._files = [_staged(path) for path in shown if not path.is_dir()]
        self._mounts: list[tuple[bytes, bytes, bytes | None, int]] = [
            *((bytes(path), _staged(path), None, _BIND_TREE) for path in shown),
            *((b"/dev/null", _staged(path), None, _BIND_TREE) for path in hidden if path.is_file()),
            *((b"tmpfs", _staged(path), b"tmpfs", _READ_ONLY) for path in hidden if path.is_dir()),
        ]

    def start(self) -> None:
        """Continue as the first process of a namespace, whose death ends all the others."""
        user, group = os.geteuid(), os.getegid()
        linux.call("unshare", _NEW_USER | _NEW_PIDS | (0 if self.plan.network else _NEW_NETWORK))
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"0 {user} 1")
        Path("/proc/self/gid_map").write_text(f"0 {group} 1")
        if server := os.fork():
            raise SystemExit(os.waitpid(server, 0)[1] != 0)
        linux.call("unshare", _NEW_MOUNTS)
        _mount(None, b"/", None, _PRIVATE_TREE)
        _mount_proc(b"/proc", None)
        attributes = struct.pack("4Q", _READ_ONLY | _NO_SUID, 0, 0, 0)
        linux.call(
            "syscall", _SYS_MOUNT_SETATTR, _AT_CWD, b"/", _AT_RECURSIVE, attributes, len(attributes)
        )
        _mount(b"tmpfs", os.fsencode(self.home), b"tmpfs", _NO_SUID | _NO_DEVICES)
        self._own_pids = os.open("/proc/self/ns/pid", os.O_RDONLY)
        if not all(os.access(path, os.R_OK) for path in self.plan.readable):
            raise PermissionError("root cannot read other users' files from a user namespace")

    def fork(self) -> Fork:
        linux.call("unshare", _NEW_PIDS)
        # A namespace's first process ignores fatal signals, so the fork must not be that one.
        first = os.posix_spawn(self._sleep, ["sleep", "2000000000"], {})
        pid = os.fork()
        if pid:
            linux.call("setns", self._own_pids, _NEW_PIDS)
        return Fork(pid, SCRATCH, [first, pid])

    def confine(self, fork: Fork) -> None:
        os.close(self._own_pids)
        linux.call("unshare", _NEW_MOUNTS | _NEW_IPC)
        size = f"size={self.plan.file_bytes},nr_inodes=100000".encode()
        _mount(b"tmpfs", _STAGE.encode(), b"tmpfs", _NO_SUID | _NO_DEVICES, size)
        for folder in self._folders:
            os.mkdir(folder)  # noqa: PTH102 - every fork pays for this, and a Path costs more
        for file in self._files:
            os.mknod(file)
        for link, target in _LINKS.items():
            os.symlink(target, _STAGE + link)  # noqa: PTH211
        for mount in self._mounts:
            with suppress(FileNotFoundError):  # Deleted since, or behind a link that is not shown.
                _mount(*mount)
        _mount_proc(_STAGE.encode() + b"/proc", b"hidepid=ptraceable")
        os.chroot(_STAGE)
        os.chdir("/")
        linux.drop_privileges()

    def kill(self, fork: Fork) -> None:
        processes.kill(fork.founders)

    def kill_strays(self, founders: set[int]) -> bool:
        return False

    def clean(self, fork: Fork) -> None:
        """The kernel frees the tree with its last process."""


def _staged(path: Path) -> bytes:
    return _STAGE.encode() + bytes(path)


def _mount_proc(place: bytes, options: bytes | None) -> None:
    _mount(b"proc", place, b"proc", _READ_ONLY | _NO_SUID | _NO_DEVICES | _NO_EXEC, options)


def _mount(
    source: bytes | None, place: bytes, kind: bytes | None, flags: int, options: bytes | None = None
) -> None:
    linux.call("mount", source, place, kind, flags, options)
