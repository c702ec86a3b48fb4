"""Leases keep two launchers from doing the same paid work. A dead launcher's are taken over."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from evostudy.pipeline.storage import StorageError, Store, state_folder

HEARTBEAT_SECONDS = 10.0
EXPIRY_SECONDS = 90.0
"""A launcher on another machine counts as dead after this long without a heartbeat."""


class Leases:
    """A lease is a chain of create-only files, of which the last names the holder."""

    def __init__(self, store: Store, launcher: str, on_lost: Callable[[], None]) -> None:
        self._store = store
        self._launcher = launcher
        self._on_lost = on_lost
        self._presence = FileLock(_presence_file(launcher), thread_local=False)
        self._starting = threading.Lock()
        self._closed = threading.Event()
        self._last_beat = 0.0
        self._heartbeat = threading.Thread(target=self._keep_beating, daemon=True)
        # Apart from the heartbeat, which can hang for minutes on a server that does not answer.
        self._watchdog = threading.Thread(target=self._watch, daemon=True)

    @contextmanager
    def hold(self, name: str) -> Iterator[bool]:
        """Yields whether the lease is ours; it is not while a living launcher has it."""
        self._announce()
        folder = f"leases/{name}"
        links = self._store.list(folder)
        last = max((int(link) for link in links if link.isdigit()), default=0)
        is_held = last and f"{last}.released" not in links and self._is_alive(f"{folder}/{last}")
        if is_held or not self._store.create(f"{folder}/{last + 1}", self._token()):
            yield False
        else:
            try:
                yield True
            finally:
                with suppress(StorageError):  # Then it ends with our heartbeat.
                    self._store.write(f"{folder}/{last + 1}.released", b"released")

    def close(self) -> None:
        self._closed.set()
        if self._presence.is_locked:
            self._heartbeat.join(1)
            with suppress(StorageError):
                self._store.remove(f"launchers/{self._launcher}")
            Path(self._presence.lock_file).unlink(missing_ok=True)
            self._presence.release()

    def _token(self) -> bytes:
        # Threads of one launcher race too, so each writes something of its own.
        return f"{self._launcher} {threading.get_ident()}".encode()

    def _announce(self) -> None:
        with self._starting:
            if not self._presence.is_locked:
                self._store.check_create_only()
                self._beat()
                self._presence.acquire()
                self._heartbeat.start()
                self._watchdog.start()

    def _beat(self) -> None:
        now = time.time()
        self._store.write(f"launchers/{self._launcher}", msgspec.json.encode(now))
        self._last_beat = now

    def _keep_beating(self) -> None:
        while not self._closed.wait(HEARTBEAT_SECONDS):
            with suppress(StorageError):
                self._beat()

    def _watch(self) -> None:
        """Stop before others may take over, as after an outage or a suspended laptop."""
        while not self._closed.wait(HEARTBEAT_SECONDS / 10):
            if time.time() - self._last_beat > EXPIRY_SECONDS - 3 * HEARTBEAT_SECONDS:
                self._on_lost()
                return

    def _is_alive(self, link: str) -> bool:
        launcher = self._store.read(link).decode().partition(" ")[0]
        if launcher.isalnum() and _presence_file(launcher).exists():
            # It ran on this machine, where the system knows at once.
            try:
                with FileLock(_presence_file(launcher), timeout=0):
                    pass
            except Timeout:
                return True
            self._store.remove(f"launchers/{launcher}")
            return False
        beat = self._store.read_if_present(f"launchers/{launcher}")
        return beat is not None and time.time() - float(beat) < EXPIRY_SECONDS


def _presence_file(launcher: str) -> Path:
    return state_folder() / "launchers" / f"{launcher}.lock"
