"""A bundle's own format: `bundle.json`, its checksums, and reading what it holds."""

import hashlib
import tempfile
import zipfile
import zlib
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import msgspec

from evostudy.pipeline.evidence._record import RECORD, StudyRecord
from evostudy.pipeline.results import ResultError, Run, decode_table, open_run, require_inside
from evostudy.pipeline.storage import LocalStore, Store, hash_file, open_store

if TYPE_CHECKING:
    import pyarrow as pa

BUNDLE_MANIFEST = "bundle.json"
RUNS_ARCHIVE = "runs.zip"
DERIVATION_VERSION = 1
"""Raised when the same runs start to give other tables, figures or pages."""

MAX_PACKED_FILE_BYTES = 8 << 30
_MAX_COMPRESSION = 200


class BundleManifest(msgspec.Struct, kw_only=True):
    schema_version: Literal[1] = 1
    id: str
    study: str
    partial: bool
    """Whether some planned cell had no result."""
    final_test: str
    command: str
    derivation_version: int
    packages: dict[str, str]
    processor: str
    """Its architecture and vector instructions, which can change a result's last digit."""
    files: dict[str, str]
    """SHA-256 of every other file, by path."""
    digest: str = ""
    """SHA-256 of this manifest with this key empty."""

    def sealed(self) -> "BundleManifest":
        unsealed = msgspec.structs.replace(self, digest="")
        digest = hashlib.sha256(msgspec.json.encode(unsealed)).hexdigest()
        return msgspec.structs.replace(self, digest=digest)

    def encode(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self.sealed()), indent=1) + b"\n"


def bundle_id(record: StudyRecord, plan: bytes | None) -> str:
    """The same for the same runs and final scores, however the study was ordered or launched."""
    cells = [msgspec.structs.replace(cell, attempts=0) for cell in record.cells]
    essence = msgspec.structs.replace(
        record,
        command="",
        config={},
        seeds=sorted(record.seeds),
        cells=sorted(cells, key=lambda cell: (cell.arm, cell.problem, cell.seed)),
    )
    return hashlib.sha256(msgspec.json.encode([essence, plan], order="sorted")).hexdigest()


class Bundle:
    """A published bundle. Each file is checked against its checksum when it is read."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.location = store.url
        content = store.read_if_present(BUNDLE_MANIFEST)
        if content is None:
            raise ResultError(f"{self.location} is not a bundle: it has no {BUNDLE_MANIFEST}")
        try:
            self.manifest = msgspec.json.decode(content, type=BundleManifest)
        except msgspec.DecodeError as error:
            raise ResultError(f"{BUNDLE_MANIFEST}: {error}") from None
        if self.manifest.encode() != content:
            raise ResultError(f"{BUNDLE_MANIFEST}: was changed after the bundle was built")
        self._checked: dict[str, Path] = {}

    def __repr__(self) -> str:
        return f"<Bundle of '{self.manifest.study}' at {self.location}>"

    @cached_property
    def record(self) -> StudyRecord:
        """The study's arms, problems, seeds, cells and final test."""
        try:
            return msgspec.json.decode(self.file(RECORD).read_bytes(), type=StudyRecord)
        except msgspec.DecodeError as error:
            raise ResultError(f"{RECORD}: {error}") from None

    @cached_property
    def runs(self) -> "pa.Table":
        """A row for each planned cell."""
        from pyarrow import parquet

        return parquet.read_table(self.file("runs.parquet"))

    @property
    def table_names(self) -> list[str]:
        """What `table` takes: the tables, and the data behind each figure."""
        paths = [path for path in self.manifest.files if path.endswith(".csv")]
        return [path.removeprefix("tables/").removesuffix(".csv") for path in paths]

    def table(self, name: str) -> "pa.Table":
        """A table such as `summary`, or a figure's data such as `figures/convergence`."""
        for path in (f"tables/{name}.csv", f"{name}.csv"):
            if path in self.manifest.files:
                return decode_table(self.file(path).read_bytes(), path, ("arm", "problem"))
        raise ResultError(
            f"the bundle has no table '{name}'; it has: {', '.join(self.table_names)}"
        )

    def rows(self, name: str) -> list[dict[str, Any]]:
        """The same table as plain Python."""
        return list(self.table(name).to_pylist())

    def run(self, arm: str, problem: str, seed: int) -> Run:
        """The raw run of a cell."""
        for cell in self.record.cells:
            if (cell.arm, cell.problem, cell.seed) == (arm, problem, seed) and cell.run:
                return self.packed_runs.open(cell.run)
        raise ResultError(f"the bundle has no run of '{arm}' on '{problem}' with seed {seed}")

    @cached_property
    def packed_runs(self) -> "PackedRuns":
        return PackedRuns(self.file(RUNS_ARCHIVE))

    def file(self, path: str) -> Path:
        """A local file with the contents that the bundle was built with."""
        if path not in self._checked:
            try:
                file = self._local(require_inside(path))
            except FileNotFoundError:
                raise ResultError(f"{path}: is missing") from None
            if hash_file(file) != self.manifest.files.get(path):
                raise ResultError(f"{path}: does not match its checksum in {BUNDLE_MANIFEST}")
            self._checked[path] = file
        return self._checked[path]

    def _local(self, path: str) -> Path:
        if isinstance(self.store, LocalStore):
            file = self.store.folder / path
            if not file.resolve().is_relative_to(self.store.folder.resolve()):
                raise ResultError(f"{path}: is a link that leaves the bundle")
            if not file.is_file():
                raise FileNotFoundError(path)
            return file
        file = Path(self._downloads.name, path)
        file.parent.mkdir(parents=True, exist_ok=True)
        self.store.download(path, file)
        return file

    @cached_property
    def _downloads(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(prefix="evostudy-")


class PackedRuns:
    """`runs.zip`: the raw run folders, under their paths in the store."""

    def __init__(self, archive: Path) -> None:
        try:
            self._zip = zipfile.ZipFile(archive)
        except zipfile.BadZipFile as error:
            raise ResultError(f"{RUNS_ARCHIVE}: {error}") from None

    def open(self, run: str) -> Run:
        return open_run(f"{RUNS_ARCHIVE}/{run}", lambda name: self._read(f"{run}/{name}"))

    def extract(self, runs: Mapping[str, Path]) -> None:
        """Write each of these runs' files into its folder."""
        for name in self._zip.namelist():
            parts = require_inside(name).split("/")
            if (run := "/".join(parts[:5])) in runs:
                LocalStore(runs[run]).write("/".join(parts[5:]), self._read(name))

    def _read(self, name: str) -> bytes:
        try:
            info = self._zip.getinfo(name)
        except KeyError:
            raise FileNotFoundError(name) from None
        if info.file_size > min(
            MAX_PACKED_FILE_BYTES, (64 << 20) + info.compress_size * _MAX_COMPRESSION
        ):
            raise ResultError(f"{name} would unpack to {info.file_size:,} bytes, past the limit")
        try:
            return self._zip.read(info)
        except (zipfile.BadZipFile, zlib.error) as error:
            raise ResultError(f"{name}: {error}") from None


def load_bundle(location: str | Path, storage_options: Mapping[str, Any] | None = None) -> Bundle:
    """Open a bundle in a folder or at an fsspec URL. Nothing in it is executed."""
    return Bundle(open_store(str(location).removesuffix(BUNDLE_MANIFEST) or ".", storage_options))
