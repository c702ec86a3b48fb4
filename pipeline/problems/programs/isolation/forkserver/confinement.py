"""How forks are made and ended where the system offers no more than POSIX does."""

import os
import shutil
import signal
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass

from . import linux, processes
from .protocol import Plan

IS_LINUX = sys.platform == "linux"


def remove_tree(folder: str) -> None:
    """Remove as much as can be; untrusted code may have made the tree as awkward as it liked."""
    with suppress(RecursionError):
        shutil.rmtree(folder, ignore_errors=True)


@dataclass
class Fork:
    """One untrusted process, as the server knows it."""

    pid: int
    """0 inside the fork itself."""
    scratch: str
    founders: list[int]
    """The server's children that all of the fork's processes descend from."""
    keeper: linux.IdleProcess | None = None
    """The first process of its namespace, if it has one."""
    exit_code: int | None = None


class Confinement:
    """A process group and a scratch folder for each fork. Stronger mechanisms extend this."""

    def __init__(self, plan: Plan, home: str) -> None:
        self.plan = plan
        self.home = home
        """The server's own temporary folder."""
        self.has_threads = True
        """Whether a preloaded library may have started a thread in the server."""
        self.protections = ["clean_environment", "resource_limits"]
        if IS_LINUX:
            self.protections.append("no_survivors")

    def start(self) -> None:
        """Prepare the server, while it still has one thread. Raise `OSError` if unavailable."""
        if IS_LINUX:
            # Orphans then fall to the server, even those that left their process group.
            linux.prctl(linux.PR_SET_CHILD_SUBREAPER, 1)

    def fork(self) -> Fork:
        """Return twice, as `os.fork` does."""
        scratch = os.path.realpath(tempfile.mkdtemp(prefix="", dir=self.home))
        pid = self._copy_server()
        return Fork(pid, scratch, [pid])

    def _copy_server(self) -> int:
        # Python's own fork also mends what the other threads left, and copies 100 pages to do so.
        return linux.call("fork") if IS_LINUX and not self.has_threads else os.fork()

    def confine(self, fork: Fork) -> None:
        """Runs in the fork, before any untrusted code."""
        if IS_LINUX:
            linux.prctl(linux.PR_SET_PDEATHSIG, signal.SIGKILL)

    def kill(self, fork: Fork) -> None:
        """Signal the fork's processes, without waiting for them."""
        processes.kill([-fork.pid], signal.SIGSTOP)
        processes.kill([*processes.family(fork.founders), -fork.pid])

    def kill_strays(self, founders: set[int]) -> bool:
        """Kill the orphans that fell to the server, and say whether there were any."""
        strays = [pid for pid in processes.children(os.getpid()) if pid not in founders]
        processes.kill(processes.family(strays))
        return bool(strays)

    def clean(self, fork: Fork) -> None:
        """Remove what an ended fork has left."""
        remove_tree(fork.scratch)
