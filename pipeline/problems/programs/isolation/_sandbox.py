"""The caller's handle on isolation."""

import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any, Self

from evostudy.pipeline.cores import usable_cores
from evostudy.pipeline.problems.programs.isolation._execution import Access, Execution, Limits
from evostudy.pipeline.problems.programs.isolation._server import ForkEnds, Server
from evostudy.pipeline.problems.programs.isolation._session import Session
from evostudy.pipeline.problems.programs.isolation.forkserver.protocol import Plan

# Forks wait ready, so that a call pays neither for forking nor for the prelude.
_SPARE_FORKS = 2
# The server is not confined as a fork is, so untrusted code may make it import only these.
_SCIPY_PARTS = "integrate|interpolate|linalg|optimize|signal|sparse|spatial|special|stats"
_COMMON_LIBRARY = re.compile(
    rf"^[ \t]*(?:import|from) (numpy|scipy)(?:(?:\.| import )({_SCIPY_PARTS}))?\b", re.MULTILINE
)


class Sandbox:
    """Runs untrusted code inside a `with` block. Any number of threads may share one.

    Every call gets a fresh process, so no state passes from one to the next. `random` and NumPy's
    generators start from the same seed each time. Nothing that the code does raises here.
    """

    protections: tuple[str, ...]
    """Which protections this machine allows, such as `no_network`. Known once entered."""

    def __init__(
        self,
        limits: Limits = Limits(),  # noqa: B008 - frozen
        access: Access = Access(),  # noqa: B008 - frozen
        *,
        preload: tuple[str, ...] = (),
        groundwork: str = "",
        prelude: str = "",
        parallel: int | None = None,
    ) -> None:
        """Describe the sandbox; entering it starts its server.

        `preload` names libraries to import once, ahead of all forks, and `groundwork` is trusted
        source to run after them. Each fork goes on with the trusted `prelude` while it waits for
        its request. At most `parallel` forks work at once, by default one for each core.
        """
        self._limits, self._access = limits, access
        self._plan = Plan(
            mechanisms=list(access.mechanisms),
            readable=[str(path) for path in access.readable],
            hidden=[str(path) for path in access.hidden],
            workdir=str(access.workdir) if access.workdir else None,
            network=access.network,
            memory_bytes=limits.memory_mb << 20,
            file_bytes=limits.file_mb << 20,
            processes=limits.processes,
            preload=list(preload),
            groundwork=groundwork,
            prelude=prelude,
        )
        self._turns = threading.Semaphore(parallel or usable_cores())
        self._lock = threading.Lock()
        self._server: Server | None = None
        self._spares: list[ForkEnds] = []

    def __enter__(self) -> Self:
        self._start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._stop()

    def call(self, source: str, function: str, *arguments: Any) -> Execution:
        """Run `source` as a module, then call one of its functions with JSON data."""
        with self.session(source) as session:
            return session.call(function, *arguments, source=source)

    def run(self, source: str) -> Execution:
        """Run `source` as a script, for its `output`."""
        with self.session(source) as session:
            return session.load(source, as_script=True)

    @contextmanager
    def session(self, upcoming_source: str = "") -> Iterator[Session]:
        """A fresh process for several requests. It waits for its turn before its clock starts.

        The parts of NumPy and SciPy that `upcoming_source` imports are preloaded from now on.
        """
        self.preload(sorted(_common_libraries(upcoming_source)))
        with self._turns, closing(self._take_fork()) as ends:
            yield Session(ends, self._limits, self._access.workdir)
        # Now rather than before, so that forking runs beside the caller's work and not the code's.
        with self._lock, suppress(OSError):  # The next session replaces a dead server.
            if self._server is not None:
                self._stock(self._server, _SPARE_FORKS)

    def preload(self, modules: Iterable[str]) -> None:
        """Import further trusted modules once, ahead of all later forks."""
        with self._lock:
            if missing := [name for name in modules if name not in self._plan.preload]:
                # An import must not cost the first program time or memory that later ones save.
                self._plan.preload.extend(missing)
                self._discard_spares()

    def _take_fork(self) -> ForkEnds:
        with self._lock:
            if self._server is None:
                raise RuntimeError("the sandbox is closed; use it inside its `with` block")
            try:
                self._stock(self._server, 1)
            except OSError:
                self._stop()
                self._stock(self._start(), 1)
            return self._spares.pop(0)

    def _stock(self, server: Server, count: int) -> None:
        server.require_alive()
        while len(self._spares) < count:
            self._spares.append(server.fork(self._plan.preload))

    def _start(self) -> Server:
        self._server = Server(self._plan, self._access.environment)
        self.protections = self._server.protections
        return self._server

    def _stop(self) -> None:
        self._discard_spares()
        if self._server is not None:
            self._server.stop()
            self._server = None

    def _discard_spares(self) -> None:
        while self._spares:
            self._spares.pop().close()


def _common_libraries(source: str) -> set[str]:
    return {
        f"scipy.{part}" if package == "scipy" and part else "numpy.random"
        for package, part in _COMMON_LIBRARY.findall(source)
    }
