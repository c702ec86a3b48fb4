"""One stored run, wherever its files are."""

import hashlib
import io
import os
import re
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from evostudy.pipeline.results._manifest import (
    MANIFEST,
    Manifest,
    ResultError,
    parse_manifest,
    require_size,
)
from evostudy.pipeline.results._tables import decode_table

if TYPE_CHECKING:
    import pyarrow as pa

# A root or a drive, a step up, a URL, or a byte that no file system takes.
_ESCAPES = re.compile(r"^([/\\]|[A-Za-z]:)|(^|[/\\])\.\.([/\\]|$)|://|\0")

_ROUTE_NAMES = ("structure_key", "variant_key", "niche")
"""Columns that hold names, also where a name looks like a number, as `024` does."""

ReadFile = Callable[[str], bytes]
"""Gives the bytes at a relative path, or raises `FileNotFoundError`."""


@dataclass(frozen=True)
class Run:
    """A manifest with access to the files beside it."""

    location: str
    manifest: Manifest
    manifest_sha256: str = field(repr=False)
    fields: dict[str, Any] = field(repr=False)
    """Every key of `run.json`, also those that `Manifest` does not know."""
    read_file: ReadFile = field(repr=False)

    def read(self, path: str) -> bytes:
        """A file of the run folder."""
        with _present(path):
            return self.read_file(require_inside(path))

    def open(self, path: str) -> BinaryIO:
        """The same as a stream, so that a local file may have any size."""
        if not isinstance(self.read_file, _Folder):
            return io.BytesIO(self.read(path))
        with _present(path):
            return self.read_file.locate(require_inside(path))[0].open("rb")

    def table(self, role: str) -> "pa.Table":
        """The CSV that `artifacts` links under `role`, such as `convergence` or `pareto`."""
        path = self.manifest.links.get(role)
        if path is None:
            known = ", ".join(self.manifest.links) or "none"
            raise ResultError(f"{self.location} has no artifact '{role}'; it has: {known}")
        declared = self.manifest.extras.tables if self.manifest.extras else {}
        return decode_table(self.read(path), path, declared.get(role, _ROUTE_NAMES))


def open_run(location: str, read_file: ReadFile) -> Run:
    """Read a run's manifest, without checking its other files."""
    with _present(MANIFEST):
        content = read_file(MANIFEST)
    manifest, fields = parse_manifest(content)
    return Run(location, manifest, hashlib.sha256(content).hexdigest(), fields, read_file)


def read_folder(folder: Path) -> ReadFile:
    """Reads files under a local folder, and follows no link out of it."""
    return _Folder(folder)


@dataclass(frozen=True)
class _Folder:
    folder: Path

    def __call__(self, path: str) -> bytes:
        file, size = self.locate(path)
        require_size(path, size)
        return file.read_bytes()

    def locate(self, path: str) -> tuple[Path, int]:
        """The file and its size."""
        file = self.folder / path
        status = file.lstat()
        if "/" in path or stat.S_ISLNK(status.st_mode):
            if not Path(os.path.realpath(file)).is_relative_to(self.folder.resolve()):
                raise ResultError(f"{path} is a link that leaves the folder")
            status = file.stat()
        if not stat.S_ISREG(status.st_mode):  # Reading a pipe would never end.
            raise FileNotFoundError(file)
        return file, status.st_size


@contextmanager
def _present(path: str) -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, UnicodeError):
        raise ResultError(f"{path}: is missing") from None


def require_inside(path: str) -> str:
    """Refuse a path from a manifest that could name something outside its folder."""
    if not path or _ESCAPES.search(path):
        raise ResultError(f"the path '{path}' leaves the folder")
    return path
