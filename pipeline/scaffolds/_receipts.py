"""The write-ahead file: each slow or paid result is kept the moment that it arrives.

The trajectory lists results in a fixed order, so one that arrives early has to wait for its turn.
This file is what a kill during that wait leaves of it.
"""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

RECEIPTS_FILE = "receipts.jsonl"
_WORTH_A_SYNC_SECONDS = 0.5


class Unfinished(Exception):
    """Time ran out before this step gave its result."""


class _Receipt(msgspec.Struct):
    version: Literal[1]
    key: str
    value: msgspec.Raw


class Receipts:
    """A `Memo` on disk. It starts with all that is readable in the folder `previous`."""

    def __init__(self, folder: Path, previous: Path | None) -> None:
        self._values: dict[str, msgspec.Raw] = {}
        self._lock = threading.Lock()
        self._frozen = False
        self._file = (folder / RECEIPTS_FILE).open("wb")
        if previous is not None and (previous / RECEIPTS_FILE).is_file():
            with (previous / RECEIPTS_FILE).open("rb") as lines:
                for line in lines:
                    with suppress(ValueError):  # A torn line.
                        receipt = msgspec.json.decode(line, type=_Receipt)
                        self._keep(receipt.key, receipt.value)

    def __call__[T](self, key: str, kind: type[T], step: Callable[[], T], /) -> T:
        if key not in self._values:
            if self._frozen:
                raise Unfinished(key)
            started = time.monotonic()
            value = msgspec.Raw(msgspec.json.encode(step()))
            with self._lock:
                if self._frozen:
                    raise Unfinished(key)
                self._keep(key, value)
                if time.monotonic() - started > _WORTH_A_SYNC_SECONDS:
                    os.fsync(self._file.fileno())
        # Decoded even when fresh, so that a resumed run sees exactly the same value.
        return msgspec.json.decode(self._values[key], type=kind)

    def kept[T](self, key: str, kind: type[T]) -> T | None:
        value = self._values.get(key)
        return None if value is None else msgspec.json.decode(value, type=kind)

    def restore(self, key: str, value: object) -> None:
        """Take a result from the trajectory, whose remote copy can be ahead of this file's."""
        if key not in self._values:
            self._keep(key, msgspec.Raw(msgspec.json.encode(value)))

    def freeze(self) -> None:
        """From now on, take no step and accept no result."""
        with self._lock:
            self._frozen = True
            self._file.close()

    def _keep(self, key: str, value: msgspec.Raw) -> None:
        self._file.write(msgspec.json.encode(_Receipt(1, key, value)) + b"\n")
        self._file.flush()
        self._values[key] = value
