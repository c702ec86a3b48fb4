"""The strongest confinement: each fork has its own processes, file tree and no network.

Needs Linux 5.12 and the right to create a user namespace.
"""

import os
from pathlib import Path

from . import linux, mounts, processes
from .confinement import Confinement, Fork
from .protocol import SCRATCH, Plan
from .tree import Tree


class Namespaces(Confinement):
    def __init__(self, plan: Plan, home: str) -> None:
        super().__init__(plan, home)
        self.protections += ["namespaces", "private_files", "no_outside_writes", "no_signals"]
        self.protections += [] if plan.network else ["no_network"]
        self._tree = Tree(plan, home)

    def start(self) -> None:
        """Continue as the first process of a namespace, whose death ends all the others."""
        user, group = os.geteuid(), os.getegid()
        os.unshare(
            os.CLONE_NEWUSER | os.CLONE_NEWPID | (0 if self.plan.network else os.CLONE_NEWNET)
        )
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"0 {user} 1")
        Path("/proc/self/gid_map").write_text(f"0 {group} 1")
        if server := os.fork():
            raise SystemExit(os.waitpid(server, 0)[1] != 0)
        os.unshare(os.CLONE_NEWNS)
        mounts.Mount(None, b"/", flags=mounts.PRIVATE_TREE).make()
        mounts.procfs(b"/proc").make()
        mounts.make_read_only(b"/")
        self._tree.build_shared_folders()
        mounts.tmpfs(os.fsencode(self.home)).make()
        self._own_pids = os.open("/proc/self/ns/pid", os.O_RDONLY)
        if not all(os.access(path, os.R_OK) for path in self.plan.readable):
            raise PermissionError("root cannot read other users' files from a user namespace")

    def fork(self) -> Fork:
        os.unshare(os.CLONE_NEWPID)
        # A namespace's first process ignores fatal signals, so the fork must not be that one.
        first = linux.IdleProcess()
        pid = self._copy_server()
        if pid:
            os.setns(self._own_pids, os.CLONE_NEWPID)
        return Fork(pid, SCRATCH, [first.pid, pid], first)

    def confine(self, fork: Fork) -> None:
        os.close(self._own_pids)
        os.unshare(os.CLONE_NEWNS | os.CLONE_NEWIPC)
        self._tree.enter()
        linux.drop_privileges()

    def kill(self, fork: Fork) -> None:
        processes.kill(fork.founders)

    def kill_strays(self, founders: set[int]) -> bool:
        return False

    def clean(self, fork: Fork) -> None:
        """The kernel frees the tree with its last process."""
