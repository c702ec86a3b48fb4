"""The server: it imports libraries once, forks on request, and outlives every fork."""

import gc
import importlib
import os
import selectors
import socket
import tempfile
import time
from contextlib import closing, suppress

import psutil

from . import processes, untrusted
from .confinement import IS_LINUX, Confinement, Fork, remove_tree
from .landlock import Landlock
from .namespaces import Namespaces
from .protocol import Plan, encode, receive

_MECHANISMS: dict[str, type[Confinement]] = {"namespaces": Namespaces, "landlock": Landlock}
_REAP_SECONDS = 0.02


def main(control_descriptor: int, home: str) -> None:
    """Serve the caller at the other end of a socket, until it closes that or dies.

    `home` is an empty temporary folder, which is removed at the end.
    """
    os.set_inheritable(control_descriptor, False)
    control = socket.socket(fileno=control_descriptor)
    plan = Plan(**receive(control))
    # Some libraries write to their user's folder as they are imported.
    os.environ["HOME"] = tempfile.tempdir = home
    try:
        kinds = [_MECHANISMS[name] for name in plan.mechanisms if IS_LINUX]
        kind = next((kind for kind in kinds if _works(kind, plan, home)), Confinement)
        confinement = kind(plan, home)
        confinement.start()
        with closing(Server(control, confinement)) as server, suppress(ConnectionError):
            server.serve()
    finally:
        remove_tree(home)
    os._exit(0)


def _works(kind: type[Confinement], plan: Plan, home: str) -> bool:
    """Try a mechanism in a throwaway process, since a failure halfway cannot be undone."""
    if trial := os.fork():
        return os.waitpid(trial, 0)[1] == 0
    failed = True
    try:
        confinement = kind(plan, home)
        confinement.start()
        fork = confinement.fork()
        if fork.pid == 0:
            confinement.confine(fork)
        failed = fork.pid != 0 and os.waitpid(fork.pid, 0)[1] != 0
    except SystemExit as ending:
        failed = bool(ending.code)
    finally:
        os._exit(failed)


class Server:
    def __init__(self, control: socket.socket, confinement: Confinement) -> None:
        self._control = control
        self._confinement = confinement
        self._plan = confinement.plan
        self._prelude = compile(self._plan.prelude, untrusted.PRELUDE_FILE, "exec")
        self._leashed: dict[socket.socket, Fork] = {}
        self._dying: list[Fork] = []
        self._selector = selectors.PollSelector()
        self._selector.register(control, selectors.EVENT_READ)
        self._preload(self._plan.preload, self._plan.groundwork)

    def serve(self) -> None:
        self._control.sendall(encode(self._confinement.protections))
        while True:
            timeout = _REAP_SECONDS if self._dying else None
            ready = {key.fileobj for key, _ in self._selector.select(timeout)}
            self._reap()
            for leash in [leash for leash in self._leashed if leash in ready]:
                self._answer(leash)
            if self._control in ready:
                descriptors: list[int] = []
                libraries = receive(self._control, descriptors)
                if libraries is None:
                    return
                if libraries:
                    self._preload(libraries)
                self._control.sendall(b"\n")
                self._fork(*descriptors)

    def close(self) -> None:
        """Return when every fork has ended."""
        for leash in list(self._leashed):
            self._end(leash)
        while self._dying:
            time.sleep(0.001)
            self._reap()

    def _preload(self, libraries: list[str], groundwork: str = "") -> None:
        for name in libraries:
            with suppress(Exception):  # The code that needs it will meet the error itself.
                importlib.import_module(name)
        untrusted.lay_groundwork(groundwork)
        self._confinement.has_threads = psutil.Process().num_threads() > 1
        # A fork's collector would otherwise touch, and so copy, every inherited page.
        gc.freeze()
        self._ceiling = untrusted.memory_ceiling(self._plan.memory_bytes)
        self._memory_limit = processes.resident_bytes(os.getpid()) + self._plan.memory_bytes

    def _fork(self, leash_descriptor: int, channel: int, output: int) -> None:
        for descriptor in (leash_descriptor, channel, output):
            os.set_inheritable(descriptor, False)
        leash = socket.socket(fileno=leash_descriptor)
        fork = self._confinement.fork()
        if fork.pid == 0:
            for connection in (self._control, leash, *self._leashed):
                connection.close()
            untrusted.live(self._confinement, fork, self._prelude, self._ceiling, channel, output)
        os.close(channel)
        os.close(output)
        self._leashed[leash] = fork
        self._selector.register(leash, selectors.EVENT_READ)

    def _answer(self, leash: socket.socket) -> None:
        with suppress(ConnectionError):
            if leash.recv(1):
                leash.sendall(encode(self._condition(self._leashed[leash])))
                return
        self._end(leash)

    def _condition(self, fork: Fork) -> dict[str, object]:
        if fork.exit_code is not None:
            return {"exit_code": fork.exit_code}
        family = processes.family([fork.pid], self._plan.processes)
        if len(family) > self._plan.processes:
            return {"failure": "processes"}
        if processes.exceeds_memory(family, self._memory_limit):
            return {"failure": "memory"}
        return {}

    def _end(self, leash: socket.socket) -> None:
        fork = self._leashed.pop(leash)
        self._confinement.kill(fork)
        self._dying.append(fork)
        self._selector.unregister(leash)
        leash.close()

    def _reap(self) -> None:
        forks = [*self._leashed.values(), *self._dying]
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                pid, status = ended
                for fork in forks:
                    if pid in fork.founders:
                        fork.founders.remove(pid)
                    if pid == fork.pid:
                        fork.exit_code = os.waitstatus_to_exitcode(status)
        finished = [fork for fork in self._dying if not fork.founders]
        founders = {pid for fork in forks for pid in fork.founders}
        if finished and not self._confinement.kill_strays(founders):
            for fork in finished:
                self._confinement.clean(fork)
                self._dying.remove(fork)
