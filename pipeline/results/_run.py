"""One stored run, wherever its files are."""

import hashlib
import re
import stat
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evostudy.pipeline.results._manifest import MANIFEST, Manifest, ResultError, parse_manifest
from evostudy.pipeline.results._tables import decode_table

if TYPE_CHECKING:
    import pyarrow as pa

# A root or a drive, a step up, a URL, or a byte that no file system takes.
_ESCAPES = re.compile(r"^([/\\]|[A-Za-z]:)|(^|[/\\])\.\.([/\\]|$)|://|\0")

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
        try:
            return self.read_file(require_inside(path))
        except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
            raise ResultError(f"{path}: is missing") from None

    def table(self, role: str) -> "pa.Table":
        """The CSV that `artifacts` links under `role`, such as `convergence` or `pareto`."""
        path = self.manifest.links.get(role)
        if path is None:
            known = ", ".join(self.manifest.links) or "none"
            raise ResultError(f"{self.location} has no artifact '{role}'; it has: {known}")
        texts = self.manifest.extras.tables.get(role, ()) if self.manifest.extras else ()
        return decode_table(self.read(path), path, texts)


def open_run(location: str, read_file: ReadFile) -> Run:
    """Read a run's manifest, without checking its other files."""
    try:
        content = read_file(MANIFEST)
    except FileNotFoundError:
        raise ResultError(f"{MANIFEST}: is missing") from None
    manifest, fields = parse_manifest(content)
    return Run(location, manifest, hashlib.sha256(content).hexdigest(), fields, read_file)


def read_folder(folder: Path) -> ReadFile:
    """Reads files under a local folder, and follows no link out of it."""

    def read(path: str) -> bytes:
        file = folder / path
        mode = file.lstat().st_mode
        if "/" in path or stat.S_ISLNK(mode):
            if not file.resolve().is_relative_to(folder.resolve()):
                raise ResultError(f"{path} is a link that leaves the folder")
            mode = file.stat().st_mode
        if not stat.S_ISREG(mode):  # Reading a pipe would never end.
            raise FileNotFoundError(file)
        return file.read_bytes()

    return read


def require_inside(path: str) -> str:
    """Refuse a path from a manifest that could name something outside its folder."""
    if not path or _ESCAPES.search(path):
        raise ResultError(f"the path '{path}' leaves the folder")
    return path
