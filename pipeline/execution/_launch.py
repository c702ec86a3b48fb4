"""One launch of a study: what is stored, and running what is not."""

from collections.abc import Container, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Self

import msgspec

from evostudy.pipeline.execution._dispatch import dispatch
from evostudy.pipeline.execution._pools import LocalPool, Pool
from evostudy.pipeline.execution._site import UPLOAD_THREADS, Order, Site, Verdict
from evostudy.pipeline.execution._spending import Spending
from evostudy.pipeline.execution._survey import CellState, StoredRun
from evostudy.pipeline.results import Run, open_run, read_folder
from evostudy.pipeline.storage import StorageError, open_store
from evostudy.pipeline.study import Cell, Study, located


class Launch:
    """A study with its store and, once there is work, its pool. Use it as a context manager."""

    def __init__(self, study: Study, read_only: bool = False) -> None:
        self.store = open_store(study.storage_url, study.settings.storage.options)
        if read_only:
            self.store.check_format()
        else:
            self.store.prepare_to_write()
        self._seeds_folder = f"studies/{study.name}/added-seeds"
        self.study = study.with_seeds(self._added_seeds())
        self._site = Site(self.store, study.root, keep_index=not read_only)
        self.leases = self._site.leases
        self._states: dict[str, dict[str, list[CellState]]] = {}
        self._ran: set[tuple[str, str | None]] = set()
        if not read_only:
            self._site.copies.publish_leftovers()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if "pool" in vars(self):
            self.pool.close()
        self._site.close()

    @cached_property
    def pool(self) -> Pool:
        execution = self.study.settings.execution
        if execution.address is None:
            return LocalPool(self._site, execution.workers)
        from evostudy.pipeline.execution._cluster import DaskPool

        return DaskPool(self.study, execution.address)

    def states(self, entries: Container[str] | None = None) -> list[CellState]:
        """Each cell's state, in the study's order, for these keys of `arms` or for all."""
        arms = [arm for arm in self.study.arms.values() if entries is None or arm.entry in entries]
        included = {arm.digest for arm in self.study.arms.values() if not arm.excluded}
        for arm in arms:
            known = self._states.setdefault(arm.digest, {})
            if arm.name not in known:
                # Runs that an excluded arm shares with an included twin were made for the twin.
                never_ran = arm.excluded is not None and arm.digest in included
                known[arm.name] = self._site.surveyor.survey(self.study.cells_of(arm), never_ran)
        return [state for arm in arms for state in self._states[arm.digest][arm.name]]

    def spent_dollars(self) -> float:
        return Spending(self.store, self.study.name).total()

    def extend(self, record: bool = True) -> None:
        """Add fresh seeds, unless the last ones are unfinished. They then belong to the study."""
        given = set(self.study.settings.seed_list)
        if any(not s.has_result and s.cell.seed not in given for s in self.states()):
            return
        first = max(self.study.seeds) + 1
        seeds = list(range(first, first + (self.study.settings.extend_by or len(given))))
        self.study = self.study.with_seeds(seeds)
        self._states.clear()
        if record:
            self.store.write(f"{self._seeds_folder}/{first}.json", msgspec.json.encode(seeds))

    def due(self, entries: Container[str] | None, replicate: bool = False) -> list[CellState]:
        """The cells that need a run; of cells that are alike, only the first."""
        due: dict[tuple[str, str | None], CellState] = {}
        for state in self.states(entries):
            excluded = state.cell.arm.excluded
            if state.needs_run or (replicate and not excluded):
                due.setdefault((state.cell.id, excluded), state)
        return list(due.values())

    def warm_up(self, due: list[CellState]) -> None:
        """Have local workers get ready for these cells, while the caller does something else."""
        if self.study.settings.execution.address is None and isinstance(self.pool, LocalPool):
            arms = (state.cell.arm for state in due)
            self.pool.warm_up(arm.method for arm in arms if not arm.excluded)

    def check_ready(self, due: list[CellState]) -> None:
        """Refuse before any work if some of it cannot be done."""
        cells = [state.cell for state in due if not state.cell.arm.excluded]
        for arm in {cell.arm.name: cell.arm for cell in cells}.values():
            with located(f"arms.{arm.entry}"):
                arm.method.check_ready(self.study.root)
        for problem in {cell.problem.name: cell.problem for cell in cells}.values():
            with located(f"problems.{problem.entry}"):
                problem.spec.check_ready(self.study.root)

    def run(self, due: list[CellState]) -> Iterator[tuple[Cell, Verdict]]:
        """Run cells, yielding each as it ends. One that another launcher is on is waited for."""
        orders = self._orders(due)
        try:
            for order, verdict in dispatch(self.pool, orders) if orders else ():
                self._states.pop(order.cell.arm.digest, None)
                if verdict == "ran":
                    self._ran.add((order.cell.id, order.cell.arm.excluded))
                yield order.cell, verdict
        except OSError as error:
            raise StorageError(
                f"cannot write a run: {error}. Fix that, then run the study again."
            ) from None

    def record_skips(self) -> None:
        """Write the manifests of excluded arms that never ran. That takes no worker."""
        orders = self._orders([state for state in self.due(None) if state.cell.arm.excluded])
        with ThreadPoolExecutor(UPLOAD_THREADS if self._site.copies.are_remote else 1) as threads:
            for order, _ in zip(orders, threads.map(self._site.run_to_end, orders), strict=True):
                self._states.pop(order.cell.arm.digest, None)

    def unreplicated(self) -> list[Cell]:
        """The cells whose earlier result stands, because this launch's attempt gave none."""
        states = (state for state in self.states() if self.has_run(state.cell))
        return [s.cell for s in states if s.run and s.unfinished and s.run.path != s.attempts[-1]]

    def has_run(self, cell: Cell) -> bool:
        """Whether this launch ran the cell, rather than finding it stored."""
        return (cell.id, cell.arm.excluded) in self._ran

    def fetch(self, runs: Iterable[StoredRun]) -> None:
        """Make runs readable through `folder` and `open`, all at once."""
        self._site.copies.fetch({run.path: run.files for run in runs})

    def folder(self, run: StoredRun) -> Path:
        return self._site.copies.folder(run.path)

    def open(self, run: StoredRun) -> Run:
        return open_run(self.store.location(run.path), read_folder(self.folder(run)))

    def attach(self, run: StoredRun, name: str, content: bytes) -> None:
        """Add a derived file to a sealed run, unless it has one of that name."""
        if name not in run.files:
            self.store.create(f"{run.path}/{name}", content)
            run.files.append(name)

    def _orders(self, due: list[CellState]) -> list[Order]:
        about = self.study.name, self.study.command(), self.study.settings.max_dollars
        if self.study.settings.max_dollars:
            # If the cap is reached, every arm has had its turn on the first seeds.
            due = sorted(due, key=lambda state: state.cell.seed)
        return [Order(s.cell, s.attempts, s.run.path if s.run else None, *about) for s in due]

    def _added_seeds(self) -> list[int]:
        paths = [f"{self._seeds_folder}/{name}" for name in self.store.list(self._seeds_folder)]
        batches = self.store.read_records(paths, list[int]).values()
        return sorted(seed for batch in batches for seed in batch)
