"""What the store holds for each cell, checked."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from itertools import batched, starmap, takewhile
from pathlib import Path

import msgspec

from evostudy.pipeline.cores import usable_cores
from evostudy.pipeline.execution._copies import LocalCopies
from evostudy.pipeline.execution._layout import arm_folder, cell_folder, group_by_attempt, is_skip
from evostudy.pipeline.results import (
    MANIFEST,
    ResultError,
    Status,
    check_run,
    open_run,
    read_folder,
)
from evostudy.pipeline.storage import Store
from evostudy.pipeline.study import Cell, digest_of
from evostudy.pipeline.user_code import changed_files

SETTLED: tuple[Status, ...] = ("completed", "timed_out")
"""Results that stand. Retrying a timeout until it passes would favour lucky runs."""
_RESULTS = (*SETTLED, "failed")

_BATCH = 500
_MAX_CHECKERS = 4
_INDEX_VERSION = 1
"""Raised when the summary or the checks change, so that every run is checked again."""

_Folder = tuple[Path, str, dict[str, str]]
"""A run on this machine, its path in the store, and the marks of its files."""


class StoredRun(msgspec.Struct, array_like=True):
    """A summary of a sealed run."""

    path: str
    files: list[str]
    fingerprint: str
    """Changes with any file of the folder."""
    status: Status = "failed"
    cell_id: str | None = None
    manifest_sha256: str = ""
    winner_sha256: str | None = None
    best: float | None = None
    dollars: float | None = None
    cause: str | None = None
    inputs: dict[str, str] = {}
    can_continue: bool = False
    """Whether a new attempt may take up where this one ended."""
    faults: list[str] = []
    """What makes the run invalid as evidence."""


@dataclass(frozen=True, slots=True)
class CellState:
    cell: Cell
    attempts: list[str]
    """The folder of every attempt that was started, sealed or not, oldest first."""
    unfinished: list[str]
    """The last of those, which a new attempt may continue."""
    run: StoredRun | None
    """The attempt that stands for the cell."""
    changed_input: str | None = None
    """A file that the latest attempt read, and that has changed since."""

    @property
    def status(self) -> str:
        return self.run.status if self.run else "missing"

    @property
    def has_result(self) -> bool:
        """A failure is a result, and an interruption is not. An excluded arm needs none."""
        return self.cell.arm.excluded is not None or self.status in _RESULTS

    @property
    def needs_run(self) -> bool:
        if self.run is None:
            return True
        return not (self.run.faults or self.cell.arm.excluded or self.run.status in SETTLED)


class Surveyor:
    """Reads a store's runs with a few requests for each arm.

    Summaries of valid runs are kept under `index/`. That is only a cache: a run whose files have
    changed in any way is read and checked again.
    """

    def __init__(
        self,
        store: Store,
        copies: LocalCopies,
        root: Path,
        keep_index: bool,
        call_in_worker: Callable[..., list[StoredRun]],
    ) -> None:
        self._store = store
        self._copies = copies
        self._root = root
        self._keep_index = keep_index
        self._call_in_worker = call_in_worker

    def survey(self, cells: list[Cell], never_ran: bool = False) -> list[CellState]:
        """The states of one arm's cells. With `never_ran`, only skips count."""
        folder = arm_folder(cells[0].arm)
        listed = group_by_attempt(folder, self._store.list(folder))
        sealed = self._summaries(folder, listed)
        return self._states(
            cells, [path for path in listed if is_skip(path) or not never_ran], sealed
        )

    def survey_one(self, cell: Cell) -> tuple[CellState, dict[str, dict[str, str]]]:
        """A cell's state and its attempts' files, without looking at the rest of its arm."""
        folder = cell_folder(cell)
        self._copies.forget(folder)
        listed = group_by_attempt(folder, self._store.list(folder))
        sealed = self._read({path: files for path, files in listed.items() if MANIFEST in files})
        return self._states([cell], list(listed), sealed)[0], listed

    def _states(
        self, cells: list[Cell], attempts: list[str], sealed: dict[str, StoredRun]
    ) -> list[CellState]:
        changed = cache(lambda item: bool(changed_files(self._root, dict([item]))))
        outdated = {
            path: file
            for path, run in sealed.items()
            for file, digest in run.inputs.items()
            if changed((file, digest))
        }
        fresh = {path: run for path, run in sealed.items() if path not in outdated}
        closed = outdated.keys() | {p for p, run in sealed.items() if not run.can_continue}
        by_cell: dict[str, list[str]] = defaultdict(list)
        for path in attempts:
            by_cell[path.rpartition("/")[0]].append(path)
        states = []
        for cell in cells:
            own = by_cell.get(cell_folder(cell), [])
            started = [path for path in own if not is_skip(path)]
            unfinished = [*takewhile(lambda path: path not in closed, reversed(started))][::-1]
            run = _choose(cell, [fresh[path] for path in own if path in fresh])
            states.append(
                CellState(cell, started, unfinished, run, outdated.get(own[-1]) if own else None)
            )
        return states

    def _summaries(self, folder: str, listed: dict[str, dict[str, str]]) -> dict[str, StoredRun]:
        index_path = f"index/v{_INDEX_VERSION}/{folder.removeprefix('runs/')}.msgpack"
        indexed = _decode_index(self._store.read_if_present(index_path)) if listed else {}
        known, unknown = {}, {}
        for path, files in listed.items():
            if path in indexed and indexed[path].fingerprint == _fingerprint(files):
                known[path] = indexed[path]
            elif MANIFEST in files:
                unknown[path] = files
        known |= self._read(unknown)
        if unknown and self._keep_index:
            valid = [run for run in known.values() if not run.faults]
            self._store.write(index_path, msgspec.msgpack.encode(valid))
        return known

    def _read(self, listed: dict[str, dict[str, str]]) -> dict[str, StoredRun]:
        self._copies.fetch(listed)
        runs = [(self._copies.folder(path), path, files) for path, files in listed.items()]
        if len(runs) < 4 * _BATCH:
            return {run.path: run for run in _summarize_all(self._root, runs)}
        batches = batched(runs, _BATCH, strict=False)
        with ThreadPoolExecutor(min(usable_cores(), _MAX_CHECKERS)) as threads:
            summaries = threads.map(partial(self._call_in_worker, _summarize_all), batches)
            return {run.path: run for batch in summaries for run in batch}


def _summarize_all(_root: Path, runs: Sequence[_Folder]) -> list[StoredRun]:
    return list(starmap(_summarize, runs))


def _summarize(folder: Path, path: str, files: dict[str, str]) -> StoredRun:
    summary = StoredRun(path, list(files), _fingerprint(files))
    try:
        run = open_run(path, read_folder(folder))
    except ResultError as error:
        summary.faults = [str(error)]
        return summary
    manifest = run.manifest
    return msgspec.structs.replace(
        summary,
        status=manifest.status,
        cell_id=manifest.runner.spec_digest,
        manifest_sha256=run.manifest_sha256,
        winner_sha256=manifest.winner and digest_of([manifest.winner.x, manifest.winner.program]),
        best=manifest.best and manifest.best.y,
        dollars=manifest.usage and manifest.usage.dollars,
        cause=manifest.cause,
        can_continue=manifest.status not in SETTLED and manifest.runner.resumable,
        inputs=manifest.runner.inputs,
        faults=[str(finding) for finding in check_run(run) if finding.severity == "error"],
    )


def _choose(cell: Cell, runs: list[StoredRun]) -> StoredRun | None:
    """The latest run with a result, or else the latest. A skip stands only if none was made."""
    executed = [run for run in runs if run.status != "skipped"]
    standing = [run for run in executed if run.status in _RESULTS]
    skipped = [run for run in runs if run.status == "skipped" and run.cause == cell.arm.excluded]
    if not (candidates := standing or executed or skipped):
        return None
    run = candidates[-1]
    if not run.faults and run.cell_id != cell.id:
        return msgspec.structs.replace(run, faults=[f"{MANIFEST}: belongs to another cell"])
    return run


def _fingerprint(files: dict[str, str]) -> str:
    return hashlib.blake2b(repr(files).encode(), digest_size=12).hexdigest()


def _decode_index(content: bytes | None) -> dict[str, StoredRun]:
    try:
        return {
            run.path: run for run in msgspec.msgpack.decode(content or b"", type=list[StoredRun])
        }
    except msgspec.DecodeError:
        return {}
