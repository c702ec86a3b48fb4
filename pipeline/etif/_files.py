"""The files of a run folder, and how bytes get into them."""

import hashlib
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO

import msgspec

from evostudy.pipeline.etif._errors import EtifError
from evostudy.pipeline.etif._model import Artifact

STREAM_FILE = "evolutionary_trajectory.jsonl"
DOCUMENT_FILE = "etif.json"
TOOL_LEDGER_FILE = "tool_calling_trajectory.jsonl"
ARTIFACTS_FOLDER = "etif_artifacts"
CHECKPOINTS_FOLDER = "checkpoints"


def _plain(value: Any) -> Any:
    """Users' tools and evaluators return NumPy values and objects of their own."""
    return value.tolist() if hasattr(value, "tolist") else repr(value)


_encoder = msgspec.json.Encoder(enc_hook=_plain)


def encode(value: Any) -> bytes:
    """Strict JSON: NaN and infinities become null, and half a surrogate pair becomes `?`."""
    try:
        return _encoder.encode(value)
    except UnicodeEncodeError:
        return _encoder.encode(_encodable(msgspec.to_builtins(value, enc_hook=_plain)))


def _encodable(value: Any) -> Any:
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    if isinstance(value, dict):
        return {_encodable(key): _encodable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_encodable(item) for item in value]
    return value


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write `path` whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("xb") as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def store_artifact(folder: Path, data: bytes, suffix: str) -> Artifact:
    """Keep `data` in `folder` under the name of its digest."""
    digest = hashlib.sha256(data).hexdigest()
    artifact = Artifact(f"{ARTIFACTS_FOLDER}/{digest}{suffix}", digest, len(data))
    if not (folder / artifact.path).exists():
        with replacing(folder / artifact.path) as file:
            file.write(data)
    return artifact


def locate_artifact(folder: Path, artifact: Artifact) -> Path:
    """The file of an artifact, once it is known to lie inside `folder` and to be unchanged."""
    relative = PurePosixPath(artifact.path)
    file = folder / relative
    try:
        if (
            relative.is_absolute()
            or "\0" in artifact.path
            or ".." in relative.parts
            or not Path(os.path.realpath(file)).is_relative_to(folder.resolve())
        ):
            raise EtifError(f"the artifact {artifact.path!r} lies outside the trajectory's folder")
        if not file.is_file():
            raise EtifError(f"the artifact {artifact.path!r} is missing from {folder}")
        if file.stat().st_size != artifact.size_bytes or sha256_of(file) != artifact.sha256:
            raise EtifError(f"the artifact {artifact.path!r} differs from its size or SHA-256")
    except OSError as error:
        raise EtifError(f"the artifact {artifact.path!r} cannot be read: {error}") from None
    return file


def sha256_of(file: Path) -> str:
    with file.open("rb") as contents:
        return hashlib.file_digest(contents, "sha256").hexdigest()


def copy_whole(source: Path, destination: Path) -> None:
    with source.open("rb") as original, replacing(destination) as copy:
        shutil.copyfileobj(original, copy)
