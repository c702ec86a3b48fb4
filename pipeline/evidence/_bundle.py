"""A bundle's own format: `bundle.json`, its checksums, and reading what it holds."""

import hashlib
import re
import tempfile
import zipfile
import zlib
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import msgspec

from evostudy.pipeline.evidence._overview import OVERVIEW, Overview
from evostudy.pipeline.evidence._record import RECORD, StudyRecord
from evostudy.pipeline.results import (
    BUNDLE_MANIFEST,
    ResultError,
    Run,
    decode_table,
    open_run,
    require_inside,
)
from evostudy.pipeline.settings import Refusal, describe_unknown
from evostudy.pipeline.storage import LocalStore, Store, hash_file, open_store

if TYPE_CHECKING:
    import pyarrow as pa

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

    def encode(self) -> bytes:
        return _sealed(msgspec.to_builtins(self))


# Both digests are of the keys that a file has, so that they outlast any key added later.
def _sealed(manifest: dict[str, Any]) -> bytes:
    digest = hashlib.sha256(msgspec.json.encode(manifest | {"digest": ""})).hexdigest()
    return msgspec.json.format(msgspec.json.encode(manifest | {"digest": digest}), indent=1) + b"\n"


def bundle_id(record: bytes, plan: bytes | None) -> str:
    """The same for the same runs and final scores, however the study was ordered or launched."""
    essence = msgspec.json.decode(record) | {"command": "", "config": {}}
    essence["seeds"].sort()
    essence["cells"].sort(key=itemgetter("arm", "problem", "seed"))
    for cell in essence["cells"]:
        cell.pop("attempts", None)
    return hashlib.sha256(msgspec.json.encode([essence, plan], order="sorted")).hexdigest()


class Bundle:
    """A published bundle. Each file is checked against its checksum when it is read."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.location = store.url
        content = store.read_if_present(BUNDLE_MANIFEST)
        if content is None:
            raise ResultError(
                f"{self.location} is not a bundle: it has no {BUNDLE_MANIFEST}. Name the folder "
                "that `evostudy status` shows, or STORE/bundles/STUDY for a study's latest"
            )
        try:
            self.manifest = msgspec.json.decode(content, type=BundleManifest)
        except msgspec.DecodeError as error:
            raise ResultError(f"{BUNDLE_MANIFEST}: {error}") from None
        if _sealed(msgspec.json.decode(content)) != content:
            raise ResultError(f"{BUNDLE_MANIFEST}: was changed after the bundle was built")
        self._manifest_bytes = content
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
    def overview(self) -> Overview:
        """The verdict and the main results, as text."""
        return msgspec.json.decode(self.file(OVERVIEW).read_bytes(), type=Overview)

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
        self._require_known(arm, problem)
        raise ResultError(
            f"the bundle has no run of '{arm}' on '{problem}' with seed {seed!r}; "
            "its table `runs` lists those that it has"
        )

    def convergence(self, arm: str | None = None, problem: str | None = None) -> "pa.Table":
        """The logs of the completed runs, or those of one arm or problem, as one long table.

        It has `arm`, `problem`, `seed`, the logs' own columns, and `optimum`, which is null where
        that is unknown. Values are minimized, and each holds until its run's next row.
        """
        import pyarrow as pa

        self._require_known(arm, problem)
        logs = []
        for cell in self.record.cells:
            if cell.run and arm in (None, cell.arm) and problem in (None, cell.problem):
                run = self.packed_runs.open(cell.run)
                if run.manifest.status == "completed" and "convergence" in run.manifest.links:
                    log = run.table("convergence")
                    about = {"arm": cell.arm, "problem": cell.problem, "seed": cell.seed}
                    about["optimum"] = pa.scalar(run.manifest.optimum, pa.float64())
                    columns = {name: pa.repeat(value, len(log)) for name, value in about.items()}
                    logs.append(pa.table(columns | {n: log[n] for n in log.column_names}))
        if not logs:
            raise ResultError("none of these runs has completed; the table `runs` says why")
        return pa.concat_tables(logs, promote_options="permissive").combine_chunks()

    def copy_to(self, folder: str | Path) -> "Bundle":
        """Copy it into a local folder that is new, is empty, or holds an unedited earlier copy."""
        target = LocalStore(Path(folder))
        if "://" in str(folder) or target.folder.is_file():
            raise Refusal("a bundle cannot be copied to a URL or over a file; name a local folder")
        if target.folder.resolve() == Path(self.location).resolve():
            return self
        files = {path: self.file(path) for path in self.manifest.files}
        for path in _replaceable_files(target, self.manifest.study):
            target.remove(path)
        for path, file in files.items():
            target.upload(path, file)
        target.write(BUNDLE_MANIFEST, self._manifest_bytes)
        return Bundle(target)

    def _require_known(self, arm: str | None, problem: str | None) -> None:
        if arm is not None and arm not in self.record.arms:
            raise ResultError(describe_unknown("arm", arm, self.record.arms))
        if problem is not None and problem not in self.record.problems:
            raise ResultError(describe_unknown("problem", problem, self.record.problems))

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


def _replaceable_files(target: LocalStore, study: str) -> list[str]:
    """The files of an earlier copy, with its manifest last. Nothing of the user's is among them."""
    if not target.folder.exists() or not any(target.folder.iterdir()):
        return []
    with suppress(ResultError):
        earlier = Bundle(target)
        paths = sorted(target.list("").keys() - {BUNDLE_MANIFEST})
        if earlier.manifest.study == study and all(map(earlier.file, paths)):
            return [*paths, BUNDLE_MANIFEST]
    raise Refusal(f"{target.url} holds more than an unedited bundle of {study}; name a new folder")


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
    """Open a bundle in a folder or at an fsspec URL. Nothing in it is executed.

    `STORE/bundles/STUDY` stands for the study's latest.
    """
    folder = str(location).removesuffix(BUNDLE_MANIFEST) or "."
    return Bundle(open_store(follow_latest(folder, storage_options), storage_options))


def follow_latest(location: str, options: Mapping[str, Any] | None) -> str:
    """Where the latest bundle is, if `location` is the folder of a study's bundles."""
    named = re.fullmatch(r"(|.*/)bundles/([^/]+)/?", location)
    if not named or open_store(location, options).exists(BUNDLE_MANIFEST):
        return location
    store = open_store(named[1].rstrip("/") or ".", options)
    folder = store.read_if_present(latest_pointer(named[2]))
    return store.location(require_inside(folder.decode(errors="replace"))) if folder else location


def latest_pointer(study: str) -> str:
    """The file in a store that names the folder of a study's latest bundle."""
    return f"studies/{study}/latest-bundle"
