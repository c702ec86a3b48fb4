"""Run folders on this machine. A local store is used in place; a remote one through copies."""

import hashlib
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import batched
from pathlib import Path

from filelock import FileLock, Timeout

from evostudy.pipeline.etif import ARTIFACTS_FOLDER
from evostudy.pipeline.results import MANIFEST, require_inside
from evostudy.pipeline.storage import LocalStore, Store, state_folder

_DOWNLOAD_BATCH = 512


class LocalCopies:
    """A run is written to an outbox that survives a crash, and leaves it only once uploaded."""

    def __init__(self, store: Store, launcher: str) -> None:
        self._store = store
        self._in_place = store.folder if isinstance(store, LocalStore) else None
        store_key = hashlib.sha256(store.identity.encode()).hexdigest()[:20]
        self._outboxes = state_folder() / "outbox" / store_key
        self._outbox = self._outboxes / launcher
        self._outbox_lock = FileLock(self._outboxes / f"{launcher}.lock", thread_local=False)
        self._downloads = tempfile.TemporaryDirectory(prefix="evostudy-")
        self._synced_sizes: dict[str, int] = {}

    @property
    def are_remote(self) -> bool:
        return self._in_place is None

    def start(self, run: str) -> Path:
        """A new folder to write a run into."""
        if self.are_remote and not self._outbox_lock.is_locked:
            self._outbox_lock.acquire()
        folder = (self._in_place or self._outbox) / run
        folder.parent.mkdir(parents=True, exist_ok=True)
        folder.mkdir()
        return folder

    def sync_journals(self, run: str) -> None:
        """Upload what a run in progress has journalled, so that another machine can resume it."""
        if self.are_remote:
            folder = self._outbox / run
            journals = {f"{run}/{file.name}": file for file in folder.glob("*.jsonl")}
            grown = {
                path: file.read_bytes()
                for path, file in journals.items()
                if file.stat().st_size != self._synced_sizes.get(path, 0)
            }
            # Read after the journals and sent before them, so that no row lacks its artifact.
            for name in LocalStore(folder).list(ARTIFACTS_FOLDER) if grown else ():
                if (path := f"{run}/{ARTIFACTS_FOLDER}/{name}") not in self._synced_sizes:
                    with suppress(FileNotFoundError):  # It was a draft.
                        self._store.write(path, (self._outbox / path).read_bytes())
                        self._synced_sizes[path] = 0
            self._store.write_many(grown)
            self._synced_sizes |= {path: len(content) for path, content in grown.items()}

    def publish(self, run: str) -> None:
        """Put a sealed run into the store."""
        if self.are_remote:
            self._upload(self._outbox, run)
            kept = self.folder(run)
            kept.parent.mkdir(parents=True, exist_ok=True)
            shutil.rmtree(kept, ignore_errors=True)
            shutil.move(self._outbox / run, kept)

    def publish_leftovers(self) -> None:
        """Upload what launchers that have ended left on this machine."""
        for outbox in self._outboxes.glob("*/"):
            lock = FileLock(self._outboxes / f"{outbox.name}.lock", timeout=0)
            try:
                with lock:
                    for folder in outbox.glob("runs/*/*/*/*/"):
                        self._upload(outbox, folder.relative_to(outbox).as_posix())
                        shutil.rmtree(folder)
                    shutil.rmtree(outbox, ignore_errors=True)
            except Timeout:
                continue
            Path(lock.lock_file).unlink(missing_ok=True)

    def fetch(self, runs: Mapping[str, Iterable[str]]) -> None:
        """Make the named files of these runs available under `folder`."""
        if not self.are_remote:
            return
        paths = [require_inside(f"{run}/{file}") for run, files in runs.items() for file in files]
        absent = [path for path in paths if not self.folder(path).exists()]
        downloads = LocalStore(self.folder(""))
        for batch in batched(absent, _DOWNLOAD_BATCH, strict=False):
            downloads.write_many(self._store.read_many(batch))

    def forget(self, folder: str) -> None:
        """Drop the copies of unfinished runs, which may have grown since."""
        if self.are_remote:
            shutil.rmtree(self.folder(folder), ignore_errors=True)

    def folder(self, run: str) -> Path:
        """Where a published or fetched run can be read."""
        return (self._in_place or Path(self._downloads.name)) / run

    def close(self) -> None:
        self._downloads.cleanup()
        if self._outbox_lock.is_locked:
            if not any(path.is_file() for path in self._outbox.rglob("*")):
                shutil.rmtree(self._outbox, ignore_errors=True)
                Path(self._outbox_lock.lock_file).unlink(missing_ok=True)
            self._outbox_lock.release(force=True)

    def _upload(self, outbox: Path, run: str) -> None:
        folder = LocalStore(outbox / run)
        files = {f"{run}/{name}": folder.read(name) for name in folder.list("")}
        manifest = files.pop(f"{run}/{MANIFEST}", None)
        self._store.write_many(files)
        if manifest is not None:
            self._store.write(f"{run}/{MANIFEST}", manifest)
