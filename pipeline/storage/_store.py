"""What a store promises."""

import re
import secrets
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from pathlib import Path

import msgspec

STORE_MARKER = "evostudy-store.json"
_FORMAT = b'{"format": 1}'


class StorageError(Exception):
    """The store cannot be reached, read or written."""


class Store(ABC):
    """Bytes under relative, `/`-separated paths. No reader ever sees half a file."""

    url: str
    """Where the store is, without credentials."""
    identity: str
    """Tells apart stores with the same URL on different servers."""

    @abstractmethod
    def list(self, folder: str) -> dict[str, str]:
        """Every file at any depth, by path from `folder`, with a mark that changes with it."""

    @abstractmethod
    def read(self, path: str) -> bytes:
        """Raises `FileNotFoundError` if there is no such file."""

    @abstractmethod
    def exists(self, path: str) -> bool:
        """Whether there is a file, not a folder, at `path`."""

    @abstractmethod
    def write(self, path: str, content: bytes) -> None:
        """Create or replace a file."""

    @abstractmethod
    def upload(self, path: str, file: Path) -> None:
        """Like `write`, for a local file of any size."""

    @abstractmethod
    def download(self, path: str, file: Path) -> None:
        """Like `read`, into a local file of any size."""

    @abstractmethod
    def create(self, path: str, content: bytes) -> bool:
        """Write a file unless it exists. Of callers with different `content`, one gets True."""

    @abstractmethod
    def remove(self, path: str) -> None:
        """Delete a file if it exists."""

    @abstractmethod
    def check_reachable(self) -> None:
        """Raise `StorageError` if the store could not be read, writing nothing."""

    @abstractmethod
    def within(self, folder: str) -> "Store":
        """The part of this store under a folder."""

    def read_many(self, paths: Iterable[str]) -> dict[str, bytes]:
        """Contents by path."""
        return {path: self.read(path) for path in paths}

    def write_many(self, files: Mapping[str, bytes]) -> None:
        """Write files in no particular order."""
        for path, content in files.items():
            self.write(path, content)

    def read_if_present(self, path: str) -> bytes | None:
        """None if there is no such file."""
        try:
            return self.read(path)
        except FileNotFoundError:
            return None

    def read_records[T](self, paths: Iterable[str], kind: type[T]) -> dict[str, T]:
        """JSON files of our own, by path."""
        records = {}
        for path, content in self.read_many(paths).items():
            try:
                records[path] = msgspec.json.decode(content, type=kind)
            except msgspec.DecodeError as error:
                raise StorageError(
                    f"{self.location(path)} is damaged: {error}; restore it"
                ) from None
        return records

    def location(self, path: str) -> str:
        """A path or URL for people and other programs."""
        return f"{self.url}/{path}" if path else self.url

    def check_format(self) -> None:
        """Raise `StorageError` for a store that is out of reach, or laid out by a later version."""
        self.check_reachable()
        if (self.read_if_present(STORE_MARKER) or _FORMAT).strip() != _FORMAT:
            raise StorageError(
                f"{self.location(STORE_MARKER)} names a later format; upgrade evostudy"
            )

    def prepare_to_write(self) -> None:
        """Like `check_format`, and prove that a file can be written."""
        self.check_format()
        self.write(STORE_MARKER, _FORMAT + b"\n")

    def check_create_only(self) -> None:
        """Raise `StorageError` if `create` overwrites, as some S3 servers let it."""
        path = f".probe-{secrets.token_hex(8)}"
        self.create(path, b"first")
        self.create(path, b"second")
        kept = self.read(path)
        self.remove(path)
        if kept != b"first":
            raise StorageError(
                f"{self.url} ignores create-only writes, so it cannot guarantee that the final "
                "test is opened once or that a model call is paid once. Use a local folder, or a "
                "server that honours If-None-Match."
            )


def without_credentials(text: str) -> str:
    """`text` without the `user:password@` of any URL in it."""
    return re.sub(r"(?<=://)[^/\s]*@", "", text)
