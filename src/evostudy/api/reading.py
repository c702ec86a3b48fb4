"""Reading and checking runs, trajectories and bundles, ours or others', local or remote."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from evostudy.pipeline.results import (
    MANIFEST,
    Finding,
    ResultError,
    Run,
    check_run,
    open_run,
    read_folder,
    require_inside,
)
from evostudy.pipeline.settings import Refusal
from evostudy.pipeline.storage import LocalStore, Store, open_store

Options = Mapping[str, Any] | None

_BUNDLE_MANIFEST = "bundle.json"
_TRAJECTORY_FILES = ("evolutionary_trajectory.jsonl", "etif.json")


def load_run(location: str | Path, storage_options: Options = None, *, strict: bool = False) -> Run:
    """Open a schema-v1 run folder or its `run.json`. Nothing in it is executed.

    Raises `ResultError` for an invalid run; with `strict`, also for a mere departure.
    """
    return _checked_run(_locate(location, storage_options)[0], strict)


def load_runs_under(location: str | Path, storage_options: Options = None) -> list[Run]:
    """The run at a location, or else all runs at any depth under it."""
    store = _locate(location, storage_options)[0]
    if store.exists(MANIFEST):
        return [_checked_run(store)]
    manifests = sorted(path for path in store.list("") if path.endswith(f"/{MANIFEST}"))
    if not manifests:
        raise Refusal(f"{store.url} holds no {MANIFEST} and no {_BUNDLE_MANIFEST}")
    return [_checked_run(store.within(path.rpartition("/")[0])) for path in manifests]


def validate(
    location: str | Path, storage_options: Options = None, *, strict: bool = False
) -> list[Finding]:
    """Check a run, an ETIF file or a bundle. With `strict`, warnings are errors."""
    store, name = _locate(location, storage_options)
    try:
        return _graded(_check(store, name), strict)
    except ResultError as error:
        file, _, message = str(error).partition(": ")
        return [Finding("error", file, message)]


def is_bundle(location: str | Path, storage_options: Options = None) -> bool:
    store, name = _locate(location, storage_options)
    return name in ("", _BUNDLE_MANIFEST) and store.exists(_BUNDLE_MANIFEST)


@contextmanager
def local_copy(location: str | Path, storage_options: Options = None) -> Iterator[Path]:
    """The file or folder on this machine, with what a trajectory may link to."""
    store, name = _locate(location, storage_options)
    with _local_folder(store, name) as folder:
        yield folder / name


def _check(store: Store, name: str) -> list[Finding]:
    if name in ("", _BUNDLE_MANIFEST) and store.exists(_BUNDLE_MANIFEST):
        from evostudy.pipeline.evidence import Bundle, recheck_bundle

        return recheck_bundle(Bundle(store))
    if name not in ("", MANIFEST):
        return _check_trajectories(store, [name])
    trajectories = [file for file in _TRAJECTORY_FILES if store.exists(file)]
    if store.exists(MANIFEST):
        run = _open_run(store)
        if run.manifest.status != "completed":
            trajectories = [file for file in trajectories if file.endswith(".json")]  # May be torn.
        return check_run(run) + _check_trajectories(store, trajectories)
    if not trajectories:
        wanted = ", ".join([_BUNDLE_MANIFEST, MANIFEST, *_TRAJECTORY_FILES])
        raise ResultError(f"{store.url}: has none of {wanted}")
    return _check_trajectories(store, trajectories)


def _check_trajectories(store: Store, names: list[str]) -> list[Finding]:
    if not names:
        return []
    from evostudy.pipeline.etif import validate_etif

    with _local_folder(store, *names) as folder:
        return [
            Finding("error", name, fault)
            for name in names
            for fault in validate_etif(folder / name)
        ]


def _locate(location: str | Path, options: Options) -> tuple[Store, str]:
    """The folder as a store, and the file's name in it; an empty name for the folder itself."""
    text = str(location)
    whole = open_store(text, options)
    parent, _, name = text.rstrip("/").rpartition("/")
    folder = open_store(parent or ("/" if text.startswith("/") else "."), options)
    if not parent.endswith(":/") and folder.exists(name):
        return folder, name
    if isinstance(whole, LocalStore) and whole.folder.is_dir():
        return whole, ""
    whole.check_reachable()
    if not whole.list(""):
        raise Refusal(f"{whole.url} does not exist")
    return whole, ""


def _checked_run(store: Store, strict: bool = False) -> Run:
    try:
        run = _open_run(store)
    except ResultError as error:
        raise ResultError(f"{store.url}/{error}") from None
    for finding in _graded(check_run(run), strict):
        if finding.severity == "error":
            raise ResultError(f"{run.location}/{finding}")
    return run


def _open_run(store: Store) -> Run:
    return open_run(
        store.url, read_folder(store.folder) if isinstance(store, LocalStore) else store.read
    )


@contextmanager
def _local_folder(store: Store, *names: str) -> Iterator[Path]:
    if isinstance(store, LocalStore):
        yield store.folder
        return
    with tempfile.TemporaryDirectory(prefix="evostudy-") as scratch:
        for path in store.list(""):
            if "" in names or path in names or path.startswith(("etif_artifacts/", "final/")):
                file = Path(scratch, require_inside(path))
                file.parent.mkdir(parents=True, exist_ok=True)
                store.download(path, file)
        yield Path(scratch)


def _graded(findings: list[Finding], strict: bool) -> list[Finding]:
    return [
        f._replace(severity="error") if strict and f.severity == "warning" else f for f in findings
    ]
