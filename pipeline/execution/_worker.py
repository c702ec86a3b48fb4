"""A long-lived worker process that can be killed at any moment, with all that it started.

Process pools from libraries do not fit: they import the caller's `__main__` again, miss a worker
that exits with status 0, and leave an objective's child processes running.
"""

import faulthandler
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any

_POLL_SECONDS = 0.2
_DEFAULT_ENVIRONMENT = {
    # Cells run side by side, and a thread count can change a sum's last digits.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
}
# It decides the order of sets, and Dask gives its workers a seed of its own.
_FIXED_ENVIRONMENT = {"PYTHONHASHSEED": "0"}
_last_words_fd: int | None = None


class WorkerDied(Exception):
    """The worker ended in the middle of a call."""

    def __init__(self, exit_code: int, last_words: str) -> None:
        super().__init__(exit_code, last_words)  # All of them, so that it can be pickled.
        self.exit_code = exit_code
        self.last_words = last_words
        """Where the worker was when it crashed or ran out of time."""

    def __str__(self) -> str:
        code = self.exit_code
        name = signal.strsignal(-code) if code < 0 else f"exit status {code}"
        return f"the worker process ended ({name})"

    @property
    def missed_deadline(self) -> bool:
        return self.last_words.startswith("Timeout (")


class Worker:
    """Runs one call at a time. Unless it `outlives_launcher`, it dies when this process does."""

    def __init__(self, outlives_launcher: bool = False) -> None:
        self._connection, theirs = Pipe()
        self._last_words = tempfile.TemporaryFile()  # noqa: SIM115 - closed by `close`
        descriptors = [theirs.fileno(), self._last_words.fileno()]
        self._process = subprocess.Popen(
            [
                *(sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"),
                *map(str, [*descriptors, int(outlives_launcher)]),
            ],
            env=_DEFAULT_ENVIRONMENT | dict(os.environ) | _FIXED_ENVIRONMENT,
            stdin=subprocess.PIPE,
            stdout=2,  # Standard output is for `--json`.
            pass_fds=descriptors,
            start_new_session=True,
        )
        theirs.close()

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def call[T](
        self, function: Callable[..., T], *arguments: object, tick: Callable[[], None] | None = None
    ) -> T:
        """What `function` returns or raises in the worker. `tick` is called while waiting."""
        with suppress(EOFError, ConnectionError):
            self._connection.send((function, arguments))
            while self.is_alive and not self._connection.poll(_POLL_SECONDS):
                if tick:
                    tick()
            if self._connection.poll():
                succeeded, value = self._connection.recv()
                if succeeded:
                    result: T = value
                    return result
                raise value
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(1)  # For its own exit status, rather than that of our kill.
        self.kill()
        self._last_words.seek(0)
        raise WorkerDied(self._process.wait(), self._last_words.read().decode(errors="replace"))

    def kill(self) -> None:
        """Safe from any thread."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)

    def close(self) -> None:
        if self._connection.closed:
            return
        self.kill()
        self._process.communicate()
        self._connection.close()
        self._last_words.close()


def set_deadline(seconds: float | None) -> None:
    """In a worker: die after `seconds`, even inside compiled code. None lifts the deadline."""
    if seconds is None or _last_words_fd is None:
        faulthandler.cancel_dump_traceback_later()
    else:
        year = 365 * 86_400
        faulthandler.dump_traceback_later(min(seconds, year), file=_last_words_fd, exit=True)


def serve() -> None:
    """The worker's main loop."""
    global _last_words_fd
    connection_fd, _last_words_fd, outlives_launcher = map(int, sys.argv[1:])
    del sys.argv[1:]
    for descriptor in (connection_fd, _last_words_fd):
        os.set_inheritable(descriptor, False)
    faulthandler.enable(_last_words_fd)
    if not outlives_launcher:
        # Standard input closes when the launcher dies. A thread could not act on that while a
        # kernel holds the interpreter lock.
        subprocess.Popen(["/bin/sh", "-c", "read _; kill -9 0"], stdout=subprocess.DEVNULL)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    connection = Connection(connection_fd)
    with suppress(EOFError, ConnectionError):
        while True:
            function, arguments = connection.recv()
            reply: tuple[bool, Any]
            try:
                reply = True, function(*arguments)
            except Exception as error:
                reply = False, error
            sys.stdout.flush()
            connection.send(reply)
