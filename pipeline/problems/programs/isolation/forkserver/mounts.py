"""Linux's mounts, with the constants of `linux/mount.h`."""

import struct
from typing import NamedTuple

from . import linux

READ_ONLY, _NO_SUID, _NO_DEVICES, _NO_EXEC = 1, 2, 4, 8
MOVE, BIND_TREE, PRIVATE_TREE = 0x2000, 0x5000, 0x44000
_SYS_MOUNT_SETATTR, _AT_CWD, _AT_RECURSIVE = 442, -100, 0x8000


class Mount(NamedTuple):
    """The arguments of mount(2)."""

    source: bytes | None
    place: bytes
    kind: bytes | None = None
    flags: int = 0
    options: bytes | None = None

    def make(self) -> None:
        linux.call("mount", *self)


def tmpfs(place: bytes, options: bytes | None = None) -> Mount:
    return Mount(b"tmpfs", place, b"tmpfs", _NO_SUID | _NO_DEVICES, options)


def procfs(place: bytes, options: bytes | None = None) -> Mount:
    return Mount(b"proc", place, b"proc", READ_ONLY | _NO_SUID | _NO_DEVICES | _NO_EXEC, options)


def make_read_only(place: bytes) -> None:
    """The mount at `place`, and all below it."""
    attributes = struct.pack("4Q", READ_ONLY | _NO_SUID, 0, 0, 0)
    linux.call(
        "syscall", _SYS_MOUNT_SETATTR, _AT_CWD, place, _AT_RECURSIVE, attributes, len(attributes)
    )
