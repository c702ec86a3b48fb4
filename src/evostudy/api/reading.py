"""Reading and checking runs, trajectories and bundles, ours or others', local or remote.

The packages for trajectories and bundles are slow to import, so each is imported only once a
location may hold its files.
"""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from evostudy.pipeline.results import (
    BUNDLE_MANIFEST,
    MANIFEST,
    Finding,
    NotAManifest,
    ResultError,
    Run,
    as_finding,
    check_run,
    open_run,
    read_folder,
    require_inside,
)
from evostudy.pipeline.settings import Refusal
from evostudy.pipeline.storage import LocalStore, Store, open_store

Options = Mapping[str, Any] | None


def load_run(location: str | Path, storage_options: Options = None, *, strict: bool = False) -> Run:
    """Open a schema-v1 run folder or its `run.json`. Nothing in it is executed.

    Raises `ResultError` for an invalid run; with `strict`, also for a mere departure.
    """
    return _checked_run(_run_folder(location, storage_options), strict)


def load_runs_under(location: str | Path, storage_options: Options = None) -> list[Run]:
    """The run at a location, or else all runs at any depth under it."""
    store = _run_folder(location, storage_options)
    if store.exists(MANIFEST):
        return [_checked_run(store)]
    manifests = sorted(path for path in store.list("") if path.endswith(f"/{MANIFEST}"))
    if not manifests:
        raise Refusal(f"{store.url} holds no {MANIFEST}; name a run, a folder of runs or a bundle")
    return [_checked_run(store.within(path.rpartition("/")[0])) for path in manifests]


def validate(
    location: str | Path, storage_options: Options = None, *, strict: bool = False
) -> list[Finding]:
    """Check a run, an ETIF file or a bundle. With `strict`, warnings are errors."""
    store, name = _locate(location, storage_options)
    if name.endswith((".zip", ".tar", ".tar.gz", ".tgz", ".html")):
        raise Refusal(f"{name} cannot be checked by itself; name the bundle's folder, unpacked")
    try:
        return _graded(_check(store, name), strict)
    except ResultError as error:
        file, _, message = str(error).partition(": ")
        return [Finding("error", file, message)]


def is_bundle(location: str | Path, storage_options: Options = None) -> bool:
    return _is_bundle(*_locate(location, storage_options))


@contextmanager
def local_copy(location: str | Path, storage_options: Options = None) -> Iterator[Path]:
    """The file or folder on this machine, with what a trajectory may link to."""
    with _local_path(*_locate(location, storage_options)) as path:
        yield path


def _check(store: Store, name: str) -> list[Finding]:
    if _is_bundle(store, name):
        from evostudy.pipeline.evidence import Bundle, recheck_bundle

        return recheck_bundle(Bundle(store))
    if name in ("", MANIFEST) and store.exists(MANIFEST):
        return _check_run_folder(store)
    if name or _holds_trajectory(store):
        return _check_trajectory(store, name)
    advice = "name the folder of one run or bundle, or an ETIF file"
    return [Finding("error", store.url, f"has no {MANIFEST} and no trajectory; {advice}")]


def _check_run_folder(store: Store) -> list[Finding]:
    try:
        run = _open_run(store)
    except NotAManifest:
        if not _holds_trajectory(store):
            raise
        note = Finding("note", MANIFEST, "is another program's summary, and was not checked")
        return [note, *_check_trajectory(store, "")]
    findings, sealed = check_run(run), run.manifest.checksums
    may_have_stream = not sealed or any(path.endswith(".jsonl") for path in sealed)
    if not (may_have_stream and _holds_trajectory(store)):
        return findings
    from evostudy.pipeline.etif import DOCUMENT_FILE

    if run.manifest.status == "completed":
        return findings + _check_trajectory(store, "")
    # Its stream may have been cut anywhere. If that could be exported, the export is whole.
    return findings + (
        _check_trajectory(store, DOCUMENT_FILE) if store.exists(DOCUMENT_FILE) else []
    )


def _check_trajectory(store: Store, name: str) -> list[Finding]:
    from evostudy.pipeline.etif import problems_by_file

    with _local_path(store, name) as path:
        folder = f"{path.parent if name else path}/"
        return [
            as_finding(problem.removeprefix(folder), file)
            for file, problems in problems_by_file(path).items()
            for problem in problems
        ]


def _holds_trajectory(store: Store) -> bool:
    from evostudy.pipeline.etif import SOURCE_FILES

    return any(map(store.exists, SOURCE_FILES))


def _is_bundle(store: Store, name: str) -> bool:
    return name in ("", BUNDLE_MANIFEST) and store.exists(BUNDLE_MANIFEST)


def _run_folder(location: str | Path, options: Options) -> Store:
    store, name = _locate(location, options)
    if name not in ("", MANIFEST):
        raise Refusal(
            f"{store.location(name)} is no {MANIFEST}; name a run's folder, or put the manifest "
            "into a folder of its own under that name"
        )
    return store


def _locate(location: str | Path, options: Options) -> tuple[Store, str]:
    """The folder as a store, and the file's name in it; an empty name for the folder itself."""
    text = str(location)
    if Path(text).parent.name == "bundles":
        from evostudy.pipeline.evidence import follow_latest

        text = follow_latest(text, options)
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
def _local_path(store: Store, name: str) -> Iterator[Path]:
    if isinstance(store, LocalStore):
        yield store.folder / name
        return
    from evostudy.pipeline.etif import is_companion

    with tempfile.TemporaryDirectory(prefix="evostudy-") as scratch:
        for path in store.list(""):
            if name in ("", path) or is_companion(path):
                file = Path(scratch, require_inside(path))
                file.parent.mkdir(parents=True, exist_ok=True)
                store.download(path, file)
        yield Path(scratch, name)


def _graded(findings: list[Finding], strict: bool) -> list[Finding]:
    return [
        f._replace(severity="error") if strict and f.severity == "warning" else f for f in findings
    ]
