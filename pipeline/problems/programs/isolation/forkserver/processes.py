"""Finds, measures and kills a process's descendants."""

import os
import signal
from contextlib import suppress
from pathlib import Path

import psutil

# psutil reads the entry of every process on the machine to find the children of one.
_KERNEL_LISTS_CHILDREN = Path("/proc/thread-self/children").exists()
_MOST_WORTH_LISTING = 1000


def children(pid: int) -> list[int]:
    """The direct children, whichever thread started them."""
    try:
        if _KERNEL_LISTS_CHILDREN:
            threads = Path(f"/proc/{pid}/task").iterdir()
            lists = [(thread / "children").read_bytes() for thread in threads]
            return [int(child) for listed in lists for child in listed.split()]
        return [child.pid for child in psutil.Process(pid).children()]
    except (OSError, psutil.Error):
        return []


def family(founders: list[int], enough: int = _MOST_WORTH_LISTING) -> list[int]:
    """The given processes and their descendants, or at least more than `enough` of them."""
    members = list(founders)
    for pid in members:
        if len(members) > enough:
            break  # A fork bomb grows faster than it can be listed.
        members += children(pid)
    return members


def exceeds_memory(pids: list[int], limit: int) -> bool:
    """Whether the processes together hold more than `limit` bytes."""
    # The resident size is quick to read, but counts a shared page once for every process.
    return sum(map(resident_bytes, pids)) > limit and sum(map(_own_bytes, pids)) > limit


def resident_bytes(pid: int) -> int:
    try:
        return psutil.Process(pid).memory_info().rss
    except psutil.Error:
        return 0


def kill(pids: list[int], number: signal.Signals = signal.SIGKILL) -> None:
    """Signal processes; a negative number stands for a process group."""
    for pid in pids:
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)


def _own_bytes(pid: int) -> int:
    try:
        memory = psutil.Process(pid).memory_full_info()
    except psutil.Error:
        return resident_bytes(pid)
    return getattr(memory, "pss", memory.uss)
