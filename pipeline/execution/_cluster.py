"""The same cells on a Dask cluster.

Each Dask worker becomes a `Site` that talks to the store itself. A cell still runs in a process of
its own there, so a deadline can kill it. When Dask repeats a task, the cell's lease and journal
make that a resume.
"""

import logging
import secrets
import tempfile
import threading
import time
import warnings
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evostudy.pipeline.execution._pools import QUEUED_PER_WORKER
from evostudy.pipeline.execution._site import Order, Site
from evostudy.pipeline.execution._worker import WorkerDied
from evostudy.pipeline.settings import Refusal, require_package
from evostudy.pipeline.storage import STORE_MARKER, LocalStore, StorageError, open_store
from evostudy.pipeline.study import Study
from evostudy.pipeline.user_code import MAX_PARENT_STEPS

MAX_SHIPPED_BYTES = 256 << 20
_CONNECT_SECONDS = 20
_IDLE_SECONDS = 120
_RECOUNT_SECONDS = 2
_LEAST_THREADS = 16
"""Assumed of a smaller cluster, since an adaptive one grows only for the tasks that it sees."""


@dataclass(frozen=True)
class _Launcher:
    """What a Dask worker needs in order to act for a launcher."""

    token: str
    storage_url: str
    storage_options: dict[str, Any] = field(repr=False)


class DaskPool:
    def __init__(self, study: Study, address: str) -> None:
        require_package("distributed", "dask")
        from distributed import Client

        try:
            self._client: Any = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise Refusal(
                f"execution.address: cannot reach a Dask scheduler: {error}. "
                "Check that it runs, and that the address is the one that it prints."
            ) from None
        self._study = study
        self._launcher = _Launcher(
            secrets.token_hex(8), study.storage_url, study.settings.storage.options
        )
        self._files: dict[tuple[str, ...], Any] = {}
        self._in_flight: set[Any] = set()
        self._count_threads()
        if not self._threads:
            logging.getLogger(__name__).warning("Waiting for the Dask cluster's first worker.")

    @property
    def capacity(self) -> int:
        # Dask starts all that it is given, so a limit on workers leaves no room for a queue.
        if workers := self._study.settings.execution.workers:
            return workers
        if time.monotonic() > self._counted_at + _RECOUNT_SECONDS:
            with suppress(OSError):  # The tasks will report it.
                self._count_threads()
        return QUEUED_PER_WORKER * max(self._threads, _LEAST_THREADS)

    def run(self, order: Order) -> "Future[Any]":
        sources = order.cell.arm.sources | order.cell.problem.sources
        return self._submit(sources, Site.run_to_end, order)

    def call[T](
        self, sources: dict[str, str], function: Callable[..., T], *arguments: object
    ) -> "Future[T]":
        return self._submit(sources, Site.call, function, *arguments)

    def close(self) -> None:
        with suppress(OSError, TimeoutError):  # The cluster may be gone already.
            self._client.cancel(list(self._in_flight))
            self._client.run(_dismiss, self._launcher.token, on_error="ignore")
        self._client.close()

    def _count_threads(self) -> None:
        self._counted_at = time.monotonic()
        self._threads: int = sum(self._client.nthreads().values())

    def _submit(self, sources: dict[str, str], *call: object) -> "Future[Any]":
        relay: Future[Any] = Future()
        relay.set_running_or_notify_cancel()  # Only the cluster knows whether it has begun.

        def finish(task: Any) -> None:
            self._in_flight.discard(task)
            try:
                relay.set_result(task.result())
            except (Refusal, StorageError, WorkerDied) as error:
                relay.set_exception(error)
            except BaseException as error:
                cause = f"{type(error).__name__}: {error}".rstrip(".")
                relay.set_exception(
                    Refusal(f"the cluster failed: {cause}. What finished is kept; run it again.")
                )

        # In a closure, so that Dask neither looks inside the arguments nor logs them.
        launcher = self._launcher
        task = self._client.submit(
            lambda files: _on_site(launcher, files, *call),  # type: ignore[arg-type]
            self._shipment(sources),
            key=f"evostudy-{secrets.token_hex(8)}",
        )
        self._in_flight.add(task)
        task.add_done_callback(finish)
        return relay

    def _shipment(self, sources: dict[str, str]) -> Any:
        """The files as the result of a task, which Dask moves to each worker once."""
        paths = tuple(sources)
        if paths not in self._files:
            root = self._study.root
            if sum((root / path).stat().st_size for path in paths) > MAX_SHIPPED_BYTES:
                limit = f"{MAX_SHIPPED_BYTES >> 20} MiB"
                raise Refusal(
                    f"a cell's files exceed the {limit} that can be sent to a cluster; leave large "
                    "ones out of `data`, and open them by an absolute path that all machines share"
                )
            files = {path: (root / path).read_bytes() for path in paths}
            # Dask advises `scatter` for large data, but that is lost with the worker that has it.
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                self._files[paths] = self._client.submit(lambda: files, pure=False)
        return self._files[paths]


class _ClusterSite:
    def __init__(self, launcher: _Launcher) -> None:
        store = open_store(launcher.storage_url, launcher.storage_options)
        if not store.exists(STORE_MARKER):
            raise Refusal(f"a Dask worker cannot see the store {store.url}; use one that all share")
        self.folder = tempfile.TemporaryDirectory(prefix="evostudy-")
        # Deep enough for sources that are above the study's folder.
        root = Path(self.folder.name, *["study"] * MAX_PARENT_STEPS)
        root.mkdir(parents=True)
        self.site = Site(store, root, root_is_copy=True)
        self.site.copies.publish_leftovers()
        self.running = 0
        self.idle_timer: threading.Timer | None = None

    def receive(self, files: dict[str, bytes]) -> None:
        for path, content in files.items():
            if Path(path).is_absolute():
                raise Refusal(
                    f"{path} is too far from the study file for a cluster; move it nearer"
                )
            if not (self.site.root / path).exists():
                LocalStore(self.site.root).write(path, content)

    def close(self) -> None:
        self.site.close()
        self.folder.cleanup()


_sites: dict[str, _ClusterSite] = {}
_dismissed: set[str] = set()
"""Launchers that have closed. Dask may still start a task that one of them cancelled."""
_sites_changed = threading.Condition()


def _on_site[T](
    launcher: _Launcher, files: dict[str, bytes], action: Callable[..., T], *arguments: object
) -> T:
    with _sites_changed:
        if launcher.token in _dismissed:
            raise Refusal("the launcher has stopped")
        here = _sites.get(launcher.token) or _sites.setdefault(
            launcher.token, _ClusterSite(launcher)
        )
        here.receive(files)
        here.running += 1
        if here.idle_timer:
            here.idle_timer.cancel()
    try:
        return action(here.site, *arguments)
    finally:
        with _sites_changed:
            here.running -= 1
            _sites_changed.notify_all()
            if not here.running:
                # A launcher that was killed cannot ask for its workers to be closed.
                here.idle_timer = threading.Timer(_IDLE_SECONDS, _close_if_idle, [launcher.token])
                here.idle_timer.daemon = True
                here.idle_timer.start()


def _close_if_idle(token: str) -> None:
    with _sites_changed:
        if token in _sites and not _sites[token].running:
            _sites.pop(token).close()


def _dismiss(token: str) -> None:
    with _sites_changed:
        _dismissed.add(token)
        if (here := _sites.pop(token, None)) is None:
            return
        here.site.stop()
        _sites_changed.wait_for(lambda: not here.running, timeout=10)
    here.close()
