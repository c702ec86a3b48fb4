"""The system calls of Linux that Python's `os` lacks."""

import ctypes
import os
import signal
from typing import Any

libc = ctypes.CDLL(None, use_errno=True)

PR_SET_PDEATHSIG = 1
PR_SET_SECCOMP = 22
PR_SET_CHILD_SUBREAPER = 36
PR_SET_NO_NEW_PRIVS = 38
CAP_DAC_OVERRIDE = 1 << 1

_CapabilityHeader = ctypes.c_uint32 * 2
_CapabilitySets = ctypes.c_uint32 * 6
_CAPABILITY_VERSION_3 = 0x20080522
_SHARE_MEMORY_AND_FILES = 0x100 | 0x400
_IDLE_STACK_BYTES = 4096
_SET_MASK = int(signal.SIG_SETMASK)
_SignalSet = ctypes.c_uint8 * 128
_ALL_SIGNALS = _SignalSet(*[0xFF] * 128)


def call(function: str, *arguments: Any) -> int:
    """Call the C library, and raise `OSError` if that fails."""
    words = [ctypes.c_long(item) if isinstance(item, int) else item for item in arguments]
    result: int = getattr(libc, function)(*words)
    if result == -1:
        number = ctypes.get_errno()
        raise OSError(number, f"{function}: {os.strerror(number)}")
    return result


def prctl(option: int, value: int, extra: object = 0) -> None:
    call("prctl", option, value, extra, 0, 0)


def drop_privileges(keep: int = 0) -> None:
    """Give up every capability but those in `keep`, for good: running a program restores none."""
    prctl(PR_SET_NO_NEW_PRIVS, 1)
    header, sets = _CapabilityHeader(_CAPABILITY_VERSION_3, 0), _CapabilitySets()
    call("capget", header, sets)
    effective, permitted = sets[0] & keep, sets[1] & keep
    call("capset", header, _CapabilitySets(effective, permitted))


class IdleProcess:
    """A child that does nothing until it is killed. Keep this object for as long as it lives.

    It shares this process's memory, so that nothing is copied or loaded to make it.
    """

    def __init__(self) -> None:
        self._stack = (ctypes.c_uint8 * _IDLE_STACK_BYTES)()
        top = ctypes.addressof(self._stack) + _IDLE_STACK_BYTES
        # It is born deaf: a signal handler would run in our memory.
        usual = _SignalSet()
        call("sigprocmask", _SET_MASK, _ALL_SIGNALS, usual)
        try:
            self.pid = call("clone", libc.pause, top, _SHARE_MEMORY_AND_FILES | signal.SIGCHLD, 0)
        finally:
            call("sigprocmask", _SET_MASK, usual, None)
