"""Confinement without namespaces, as in most containers: Landlock, and seccomp for sockets.

The constants are those of `linux/landlock.h`, `linux/seccomp.h` and `linux/filter.h`.
"""

import ctypes
import errno
import os
import platform
import socket
import struct
from collections.abc import Iterator
from pathlib import Path

from . import linux
from .confinement import Confinement, Fork
from .protocol import Plan
from .visible import DEVICES, readable_paths, with_targets

_SYS_CREATE_RULESET, _SYS_ADD_RULE, _SYS_RESTRICT_SELF = 444, 445, 446
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_FOLDER, _TRUNCATE = 1, 2, 4, 8, 1 << 14
_FILE_RIGHTS = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE
_READ = _EXECUTE | _READ_FILE | _READ_FOLDER
_RIGHT_COUNT_SINCE_VERSION = {1: 13, 2: 14, 3: 15, 5: 16, 9: 17}
_SCOPES_SINCE_VERSION, _SCOPE_SOCKETS_AND_SIGNALS = 6, 3

# The architecture's audit number, and its number for `socket`.
_SECCOMP_MACHINES = {"x86_64": (0xC000003E, 41), "aarch64": (0xC00000B7, 198)}
_SYS_IO_URING_SETUP, _X32_CALLS = 425, 0x40000000


class Landlock(Confinement):
    def start(self) -> None:
        super().start()
        version = linux.call("syscall", _SYS_CREATE_RULESET, None, 0, 1)
        count = max(n for since, n in _RIGHT_COUNT_SINCE_VERSION.items() if since <= version)
        self._all_rights = (1 << count) - 1
        self._scopes = _SCOPE_SOCKETS_AND_SIGNALS if version >= _SCOPES_SINCE_VERSION else 0
        self._rules = list(_rules(self.plan, self._all_rights))
        self.protections += ["landlock", "private_files", "no_outside_writes"]
        self.protections += ["no_signals"] if self._scopes else []
        # A container's root often owns none of the files that it works on.
        linux.drop_privileges(keep=linux.CAP_DAC_OVERRIDE)
        if not self.plan.network and platform.machine() in _SECCOMP_MACHINES:
            _forbid_network(*_SECCOMP_MACHINES[platform.machine()])
            self.protections.append("no_network")

    def confine(self, fork: Fork) -> None:
        super().confine(fork)
        handled = struct.pack("3Q", self._all_rights, 0, self._scopes)
        ruleset = linux.call("syscall", _SYS_CREATE_RULESET, handled, len(handled), 0)
        for path, rights in [*self._rules, (fork.scratch, self._all_rights)]:
            try:
                place = os.open(path, os.O_PATH)
            except FileNotFoundError:
                continue  # Deleted since the server started.
            rule = struct.pack("=Qi", rights & self._all_rights, place)
            linux.call("syscall", _SYS_ADD_RULE, ruleset, 1, rule, 0)
            os.close(place)
        linux.call("syscall", _SYS_RESTRICT_SELF, ruleset, 0)
        os.close(ruleset)


def _rules(plan: Plan, all_rights: int) -> Iterator[tuple[str, int]]:
    hidden = with_targets(map(Path, plan.hidden))
    for path in [*readable_paths(plan), Path("/proc")]:
        yield from _read_around(path, hidden)
    # An import lists the folder that holds the module.
    for folder in {Path(path).parent for path in plan.readable}:
        yield str(folder), _READ_FOLDER
    for device in DEVICES:
        yield device, _FILE_RIGHTS
    if Path("/dev/shm").is_dir():
        yield "/dev/shm", all_rights  # The locks of `multiprocessing` are files here.


def _read_around(path: Path, hidden: set[Path]) -> Iterator[tuple[str, int]]:
    """Landlock can only allow, so a folder with something hidden is allowed entry by entry."""
    target = path.resolve()
    if target in hidden or not target.exists():
        return
    if any(secret.is_relative_to(target) for secret in hidden):
        yield str(path), _READ_FOLDER
        for entry in path.iterdir():
            if not entry.is_symlink():
                yield from _read_around(entry, hidden)
    else:
        yield str(path), _READ if path.is_dir() else _READ & _FILE_RIGHTS


def _forbid_network(architecture: int, socket_call: int) -> None:
    """Refuse all sockets but local ones, and io_uring, which could open them unseen."""
    load, if_equal, if_at_least, answer = 0x20, 0x15, 0x35, 0x06
    allow, refuse = 0x7FFF0000, 0x00050000 | errno.EACCES
    # Each step: operation, steps to skip if true, steps to skip if false, operand.
    steps = [
        (load, 0, 0, 4),  # the architecture
        (if_equal, 0, 7, architecture),
        (load, 0, 0, 0),  # the call's number
        (if_at_least, 5, 0, _X32_CALLS),
        (if_equal, 4, 0, _SYS_IO_URING_SETUP),
        (if_equal, 0, 2, socket_call),
        (load, 0, 0, 16),  # its first argument
        (if_equal, 0, 1, socket.AF_UNIX),
        (answer, 0, 0, allow),
        (answer, 0, 0, refuse),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    linux.prctl(linux.PR_SET_SECCOMP, 2, struct.pack("HP", len(steps), ctypes.addressof(code)))
