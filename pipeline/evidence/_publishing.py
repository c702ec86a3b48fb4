"""Builds a bundle from what is stored, and publishes it with `bundle.json` last."""

import hashlib
import secrets
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec

from evostudy.pipeline.evidence._bundle import (
    DERIVATION_VERSION,
    RUNS_ARCHIVE,
    Bundle,
    BundleManifest,
    PackedRuns,
    bundle_id,
    latest_pointer,
)
from evostudy.pipeline.evidence._deriving import derive, describe_machine
from evostudy.pipeline.evidence._describing import describe_study
from evostudy.pipeline.evidence._final_test import (
    FinalTest,
    final_evaluation_files,
    look_up_final_test,
)
from evostudy.pipeline.evidence._plan import PLAN, encode_plan
from evostudy.pipeline.evidence._record import RECORD, StudyRecord
from evostudy.pipeline.execution import Launch
from evostudy.pipeline.results import BUNDLE_MANIFEST, MANIFEST, ResultError
from evostudy.pipeline.storage import LocalStore, hash_file


class _Checksums(msgspec.Struct):
    """All that packing needs of a manifest, which decodes ten times faster than the whole."""

    checksums: dict[str, str]


_CHECKSUMS = msgspec.json.Decoder(_Checksums)


def publish_bundle(launch: Launch) -> Bundle:
    """The bundle for the runs that are stored now. It is built unless an intact one exists."""
    launch.record_skips()
    test = look_up_final_test(launch)
    plan = test.draft.content if launch.store.exists(test.draft.path) else None
    if plan is None and test.scores:
        # These winners were frozen and scored under another plan, which the record's openings name.
        plan = encode_plan(msgspec.structs.replace(test.draft.plan, frozen=False))
    # As it reads back, which is what anyone who rechecks the bundle derives from.
    record = msgspec.json.decode(
        msgspec.json.encode(describe_study(launch, test)), type=StudyRecord
    )
    identity = bundle_id(msgspec.json.encode(record), plan)
    pointer = f"studies/{launch.study.name}/bundles/{identity}-v{DERIVATION_VERSION}"
    folder = _follow(launch, pointer)
    if folder is None or (bundle := _open_if_intact(launch, folder)) is None:
        # Each builder has a folder of its own, so that two never mix their files.
        folder = f"bundles/{launch.study.name}/{identity[:12]}-{secrets.token_hex(3)}"
        with tempfile.TemporaryDirectory(prefix="evostudy-") as scratch:
            manifest = _build(launch, test, record, plan, identity, Path(scratch))
            _upload(launch, Path(scratch), folder, manifest)
        launch.store.write(pointer, folder.encode())
        bundle = _open(launch, folder)
    launch.store.write(latest_pointer(launch.study.name), folder.encode())
    return bundle


def latest_bundle(launch: Launch) -> Bundle | None:
    """The bundle that the study last published, if it is still there."""
    folder = _follow(launch, latest_pointer(launch.study.name))
    if folder is None or not launch.store.exists(f"{folder}/{BUNDLE_MANIFEST}"):
        return None
    return _open(launch, folder)


def _build(
    launch: Launch,
    test: FinalTest,
    record: StudyRecord,
    plan: bytes | None,
    identity: str,
    folder: Path,
) -> BundleManifest:
    packages, processor = describe_machine()
    (folder / RECORD).write_bytes(msgspec.json.encode(record))
    if plan is not None:
        (folder / PLAN).write_bytes(plan)
    _pack_runs(launch, final_evaluation_files(launch, test), folder / RUNS_ARCHIVE)
    derive(record, PackedRuns(folder / RUNS_ARCHIVE), folder)
    return BundleManifest(
        id=identity,
        study=record.name,
        partial=record.partial,
        final_test=record.final.state,
        command=record.command,
        derivation_version=DERIVATION_VERSION,
        packages=packages,
        processor=processor,
        files={path: hash_file(folder / path) for path in sorted(LocalStore(folder).list(""))},
    )


def _pack_runs(launch: Launch, final_files: dict[str, dict[str, bytes]], archive: Path) -> None:
    runs = {state.run.path: state.run for state in launch.states() if state.run}
    launch.fetch(runs.values())
    with zipfile.ZipFile(archive, "w") as packed:

        def pack(path: str, content: bytes) -> None:
            # Compressing small files would cost more time than all the rest.
            method = zipfile.ZIP_DEFLATED if len(content) > 16_384 else zipfile.ZIP_STORED
            packed.writestr(zipfile.ZipInfo(path), content, method, compresslevel=1)

        for path, run in sorted(runs.items()):
            folder = launch.folder(run)
            manifest = _read_unchanged(folder / MANIFEST, run.manifest_sha256)
            pack(f"{path}/{MANIFEST}", manifest)
            for name, digest in _CHECKSUMS.decode(manifest).checksums.items():
                pack(f"{path}/{name}", _read_unchanged(folder / name, digest))
            for name, content in sorted(final_files.get(path, {}).items()):
                pack(f"{path}/{name}", content)


def _read_unchanged(file: Path, sha256: str) -> bytes:
    content = file.read_bytes() if file.is_file() else None
    if content is None or hashlib.sha256(content).hexdigest() != sha256:
        raise ResultError(f"{file} was changed or removed after its run ended")
    return content


def _upload(launch: Launch, source: Path, folder: str, manifest: BundleManifest) -> None:
    def upload(path: str) -> None:
        launch.store.upload(f"{folder}/{path}", source / path)

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(upload, manifest.files))
    launch.store.write(f"{folder}/{BUNDLE_MANIFEST}", manifest.encode())


def _open(launch: Launch, folder: str) -> Bundle:
    return Bundle(launch.store.within(folder))


def _open_if_intact(launch: Launch, folder: str) -> Bundle | None:
    try:
        bundle = _open(launch, folder)
        for path in bundle.manifest.files:
            bundle.file(path)
    except ResultError:
        return None
    return bundle


def _follow(launch: Launch, pointer: str) -> str | None:
    content = launch.store.read_if_present(pointer)
    return content.decode() if content else None
