"""Starts a fork server, and asks it for forks."""

import dataclasses
import os
import site
import socket
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from evostudy.pipeline.problems.programs.isolation.forkserver.confinement import remove_tree
from evostudy.pipeline.problems.programs.isolation.forkserver.protocol import Plan, encode, receive

_HERE = Path(__file__).resolve().parent
_BOOT = (
    "import sys; sys.path.insert(0, sys.argv.pop()); from forkserver.server import main; "
    "del sys.path[0]; main(int(sys.argv.pop()), sys.argv.pop())"
)
_INHERITED = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "PYTHONHOME")
_ONE_THREAD = ("OMP", "OPENBLAS", "MKL", "NUMEXPR", "NUMBA")
# Importing a large library from a network drive takes minutes.
_ANSWER_SECONDS = 600
_EXIT_SECONDS = 10


@dataclasses.dataclass(frozen=True)
class ForkEnds:
    """The caller's ends of one fork's connections, as the `forkserver` package draws them."""

    leash: socket.socket
    channel: socket.socket
    output: int

    def close(self) -> None:
        """The server then kills the fork and its descendants."""
        self.leash.close()
        self.channel.close()
        os.close(self.output)


class Server:
    """One running fork server. One thread at a time may use it."""

    def __init__(self, plan: Plan, environment: Mapping[str, str]) -> None:
        self._home = tempfile.mkdtemp(prefix="evostudy-sandbox-")
        self._control, theirs = socket.socketpair()
        self._control.settimeout(_ANSWER_SECONDS)
        with theirs, tempfile.TemporaryFile() as errors:
            # Not `multiprocessing`: a daemonic worker may not use it, and it would copy secrets.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _BOOT, self._home, str(theirs.fileno()), _HERE],
                env=_clean_environment(environment),
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=errors,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
            theirs.close()
            self._control.sendall(encode(dataclasses.asdict(plan)))
            protections = receive(self._control)
            if protections is None:
                self.stop()
                errors.seek(0)
                cause = errors.read().decode(errors="replace")
                raise ChildProcessError(f"the sandbox's server did not start:\n{cause}")
        self.protections: tuple[str, ...] = tuple(protections)
        self._awaits_receipt, self._preloaded = False, len(plan.preload)

    def fork(self, libraries: list[str]) -> ForkEnds:
        """Ask for a fork with `libraries` preloaded, without waiting for it.

        That list may only grow. Raises `OSError` if the server has died or hangs.
        """
        # With one request under way at most, the server never reads two as one.
        if self._awaits_receipt and not self._control.recv(1):
            raise ConnectionResetError("the sandbox's server has ended")
        leash, their_leash = socket.socketpair()
        channel, their_channel = socket.socketpair()
        output, their_output = os.pipe()
        ends = ForkEnds(leash, channel, output)
        theirs = [their_leash.detach(), their_channel.detach(), their_output]
        try:
            socket.send_fds(self._control, [encode(libraries[self._preloaded :])], theirs)
        except OSError:
            ends.close()
            raise
        finally:
            for descriptor in theirs:
                os.close(descriptor)
        self._awaits_receipt, self._preloaded = True, len(libraries)
        return ends

    def require_alive(self) -> None:
        if self._process.poll() is not None:
            raise ConnectionResetError("the sandbox's server has ended")

    def stop(self) -> None:
        """Return when the server and all its forks have ended."""
        self._control.close()
        try:
            self._process.wait(_EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        remove_tree(self._home)  # A server that was killed could not.


def _clean_environment(given: Mapping[str, str]) -> dict[str, str]:
    search_path = [_HERE / "forkserver" / "startup"]
    search_path += map(Path, filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep)))
    return {
        **{name: os.environ[name] for name in _INHERITED if name in os.environ},
        # Sums then do not depend on the number of cores, and the server has no threads to lose.
        **{f"{library}_NUM_THREADS": "1" for library in _ONE_THREAD},
        # A heap in huge pages is quicker to fork.
        "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
        "LANG": "C.UTF-8",
        "MPLBACKEND": "agg",
        "OBJC_DISABLE_INITIALIZE_FORK_SAFETY": "YES",
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]),
        **given,
        "PYTHONHASHSEED": "0",
        "PYTHONPATH": os.pathsep.join(str(folder.absolute()) for folder in search_path),
        "PYTHONUSERBASE": site.getuserbase(),
        "PYTHONUTF8": "1",
    }
