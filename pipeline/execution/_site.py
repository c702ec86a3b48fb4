"""The machine where cells run: the launcher's own, or a worker of a cluster."""

import secrets
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from evostudy.pipeline.execution._attempt import Attempt, seal, supervise
from evostudy.pipeline.execution._copies import LocalCopies
from evostudy.pipeline.execution._layout import (
    attempt_name,
    cell_folder,
    next_attempt_number,
    skip_name,
)
from evostudy.pipeline.execution._leases import Leases
from evostudy.pipeline.execution._spending import Spending, billable_dollars, was_killed
from evostudy.pipeline.execution._survey import SETTLED, Surveyor
from evostudy.pipeline.execution._worker import Worker
from evostudy.pipeline.methods import RunRequest
from evostudy.pipeline.results import Outcome, open_run, read_folder
from evostudy.pipeline.storage import StorageError, Store
from evostudy.pipeline.study import Cell

Verdict = Literal["ran", "ran_elsewhere", "busy", "over_cap", "stopped"]

UPLOAD_THREADS = 8
_PAID_SYNC_SECONDS = 0.1
_FREE_SYNC_SECONDS = 5.0


@dataclass(frozen=True)
class Order:
    """A request to run a cell."""

    cell: Cell
    attempts: list[str]
    """The attempts that the launcher saw."""
    standing: str | None
    """The run that stood for the cell then."""
    study: str
    command: str
    max_dollars: float | None


class Site:
    """Runs orders from any number of threads, each in a worker process of its own."""

    def __init__(
        self, store: Store, root: Path, keep_index: bool = True, root_is_copy: bool = False
    ) -> None:
        self.store = store
        self.root = root
        self._root_is_copy = root_is_copy
        self.token = secrets.token_hex(5)
        self.copies = LocalCopies(store, self.token)
        self.surveyor = Surveyor(store, self.copies, root, keep_index, self.call)
        self.leases = Leases(store, self.token, on_lost=self._lose_store)
        self._uploads = ThreadPoolExecutor(UPLOAD_THREADS, "upload")
        self._spending: dict[str, Spending] = {}
        self._idle: list[Worker] = []
        self._busy: set[Worker] = set()
        self._stopped = threading.Event()
        self._lost_store = False

    def run(self, order: Order) -> "Verdict | Future[Verdict]":
        """Run a cell. A future stands for a run that has ended and is being uploaded."""
        if self._lost_store:
            raise StorageError(f"{self.store.url} was out of reach for too long to go on safely")
        if self._stopped.is_set():
            return "stopped"
        if order.cell.arm.method.resumable and not order.cell.arm.excluded:
            with self.leases.hold(order.cell.id) as ours:
                return self._run_exclusively(order) if ours else "busy"
        run = self._execute(order, next_attempt_number(order.attempts), ())
        return self._uploads.submit(self._publish, run) if self.copies.are_remote else "ran"

    def run_to_end(self, order: Order) -> Verdict:
        """Like `run`, and wait for the upload."""
        verdict = self.run(order)
        return verdict.result() if isinstance(verdict, Future) else verdict

    def call[T](self, function: Callable[..., T], *arguments: object) -> T:
        """Call `function(root, *arguments)` in a worker."""
        with self._worker() as worker:
            return worker.call(function, self.root, *arguments)

    def stop(self) -> None:
        """Kill what is running; each run still gets its manifest."""
        self._stopped.set()
        for worker in list(self._busy):
            worker.kill()

    def close(self) -> None:
        self.stop()
        while self._idle:
            self._idle.pop().close()
        self._uploads.shutdown()
        self.leases.close()
        self.copies.close()

    def _run_exclusively(self, order: Order) -> Verdict:
        cell = order.cell
        state, listed = self.surveyor.survey_one(cell)
        if state.run and state.run.status in SETTLED and state.run.path != order.standing:
            return "ran_elsewhere"
        unfinished = state.unfinished
        spending = self._spending.setdefault(order.study, Spending(self.store, order.study))
        # Attempts that continue one another share one entry, as their usage is cumulative.
        entry = f"{cell.id}-{len(state.attempts) - len(unfinished)}"
        is_paid = cell.arm.method.is_paid
        if is_paid and not spending.reserve(entry, cell.arm.budget.dollars or 0, order.max_dollars):
            return "over_cap"
        self.copies.fetch({path: listed[path] for path in unfinished})
        earlier = tuple(self.copies.folder(path) for path in unfinished)
        run = self._execute(order, next_attempt_number(state.attempts), earlier)
        self.copies.publish(run)
        if is_paid:
            killed = sum(map(was_killed, earlier))
            dollars = billable_dollars(open_run(run, read_folder(self.copies.folder(run))), killed)
            if dollars is not None:  # Otherwise the run keeps its reservation.
                spending.settle(entry, dollars)
        return "ran"

    def _execute(self, order: Order, number: int, earlier: tuple[Path, ...]) -> str:
        cell, arm = order.cell, order.cell.arm
        name = (
            skip_name(arm.excluded, self.token)
            if arm.excluded
            else attempt_name(number, self.token)
        )
        run = f"{cell_folder(cell)}/{name}"
        request = RunRequest(
            cell.problem.spec,
            cell.seed,
            cell.budget,
            self.root,
            self.copies.start(run),
            cell.id,
            earlier,
        )
        runner = {
            "profile": "evostudy.runner/1",
            "spec_digest": cell.id,
            "attempt_id": name,
            "problem_digest": cell.problem.digest,
            "problem": cell.problem.recorded,
            "optimizer": arm.recorded,
        }
        sources = arm.sources | cell.problem.sources
        attempt = Attempt(
            arm.method,
            request,
            order.study,
            order.command,
            runner,
            sources,
            root_is_copy=self._root_is_copy,
        )
        if arm.excluded:
            details = {"reason": arm.excluded}
            seal(
                attempt,
                Outcome(status="skipped", termination_reason="excluded", details=details),
                None,
            )
        else:
            with self._worker() as worker:
                interval = _PAID_SYNC_SECONDS if arm.method.is_paid else _FREE_SYNC_SECONDS
                supervise(attempt, worker, self._stopped.is_set, self._journal_sync(run, interval))
        return run

    def _journal_sync(self, run: str, interval: float) -> Callable[[], None]:
        due = time.monotonic() + interval

        def sync() -> None:
            nonlocal due
            if (started := time.monotonic()) >= due:
                with suppress(StorageError):  # The run goes on, and the next sync makes up for it.
                    self.copies.sync_journals(run)
                # A long journal is sent less often, so that syncing takes little of the time.
                due = time.monotonic() + max(interval, 10 * (time.monotonic() - started))

        return sync

    def _publish(self, run: str) -> Verdict:
        self.copies.publish(run)
        return "ran"

    @contextmanager
    def _worker(self) -> Iterator[Worker]:
        worker = self._take_worker()
        self._busy.add(worker)
        if self._stopped.is_set():
            worker.kill()
        try:
            yield worker
        except BaseException:
            worker.kill()
            raise
        finally:
            self._busy.remove(worker)
            self._idle.append(worker)

    def _take_worker(self) -> Worker:
        while True:
            try:
                worker = self._idle.pop()
            except IndexError:
                return Worker()
            if worker.is_alive:
                return worker
            worker.close()

    def _lose_store(self) -> None:
        self._lost_store = True
        self.stop()
