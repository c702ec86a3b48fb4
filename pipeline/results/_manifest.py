"""`run.json`: schema v1, as we write it and as other producers do."""

import hashlib
from typing import Any

import msgspec

from evostudy.pipeline.results._figures import Extras
from evostudy.pipeline.results._json import format_json, parse_json, with_remedy
from evostudy.pipeline.results._outcome import Column, RunError, Status, Usage, Winner

MANIFEST = "run.json"
BUNDLE_MANIFEST = "bundle.json"
"""Here, so that telling a bundle from a run costs no import."""
SCHEMA_VERSION = 1
NATIVE_WORKER = "fcmaes-native-worker"
"""The `tutorial` of a single native job."""
MAX_MANIFEST_BYTES = 64 << 20
MAX_TABLE_BYTES = 2 << 30
"""Also for a checksummed journal. Files that are only hashed have no limit."""

_OUR_KEYS = {"best", "winner", "optimum", "extras", "usage", "error", "checksums", "runner"}


class ResultError(ValueError):
    """A stored result that cannot be read, or that contradicts itself."""


class NotAManifest(ResultError):
    """A `run.json` that does not claim to follow the schema. Other programs use the name too."""


class Artifact(msgspec.Struct):
    """The long form of an artifact link, which some producers use."""

    path: str


class StoredBest(msgspec.Struct):
    """A manifest's `best`."""

    x: list[float] | None = None
    y: float | None = None
    retry_id: int | None = None


class Runner(msgspec.Struct):
    """The keys of `runner` that readers rely on."""

    spec_digest: str | None = None
    """For a study's run, the identity of its cell."""
    problem_digest: str | None = None
    problem: dict[str, Any] | None = None
    optimizer: dict[str, Any] | None = None
    termination_reason: str | None = None
    accounting_complete: bool | None = None
    known_evaluations_lower_bound: int | None = None
    resumable: bool = True
    """False for an unfinished run that could only fail again if it were continued."""
    inputs: dict[str, str] = {}
    """SHA-256 of each file that the user's code read, by path from the study file."""
    build: Any = None


class Manifest(msgspec.Struct, kw_only=True):
    """A run's manifest. A key that the file lacks is None or empty; unknown keys are ignored."""

    schema_version: int
    tutorial: str | None = None
    formulation: str | None = None
    command: str | None = None
    seed: int | None = None
    workers: int | None = None
    status: Status = "completed"
    reason: str | None = None
    requested_evaluations: int | None = None
    actual_evaluations: int | None = None
    elapsed_seconds: float | None = None
    best: StoredBest | None = None
    feasible_results: int | None = None
    winner: Winner | None = None
    optimum: float | None = None
    objectives: list[Column] = []
    descriptors: list[Column] = []
    artifacts: dict[str, str | Artifact] = {}
    convergence_metrics: list[str] = []
    extras: Extras | None = None
    usage: Usage | None = None
    error: RunError | str | None = None
    qd: dict[str, Any] | None = None
    checksums: dict[str, str] = {}
    """SHA-256 of each file that was in the folder when the run ended."""
    runner: Runner = msgspec.field(default_factory=Runner)

    @property
    def links(self) -> dict[str, str]:
        """Artifact paths by role."""
        return {
            role: link if isinstance(link, str) else link.path
            for role, link in self.artifacts.items()
        }

    @property
    def cause(self) -> str | None:
        """Why the run did not complete, in one line."""
        if isinstance(self.error, RunError):
            return f"{self.error.error_type}: {self.error.message}"
        return self.error or self.reason


def encode_manifest(fields: dict[str, Any]) -> bytes:
    """The bytes of a `run.json`, sealed with a digest so that a later edit shows."""
    plain = msgspec.json.decode(msgspec.json.encode(fields))
    sealed = {**plain, "manifest_digest": _digest(plain)}
    return format_json(sealed)


def parse_manifest(content: bytes) -> tuple[Manifest, dict[str, Any]]:
    """The typed manifest, and every key as the file has it."""
    require_size(MANIFEST, len(content))
    try:
        fields = parse_json(content)
    except ValueError as error:
        raise ResultError(f"{MANIFEST}: {error}") from None
    if not isinstance(fields, dict):
        raise ResultError(f"{MANIFEST}: should hold one JSON object")
    version = fields.get("schema_version")
    if version != SCHEMA_VERSION or version is True:
        kind = ResultError if fields.keys() & {"tutorial", "manifest_digest"} else NotAManifest
        raise kind(
            f"{MANIFEST}: has schema_version {version!r:.80}, where only the number 1 is defined; "
            "correct it, or upgrade evostudy if a later release wrote it"
        )
    try:
        stated = {key: value for key, value in fields.items() if value is not None}
        if "manifest_digest" not in fields and fields.get("tutorial") != NATIVE_WORKER:
            # Other producers may use these names for something else.
            stated = {key: value for key, value in stated.items() if _fits(key, value)}
        return msgspec.convert(stated, Manifest, strict=False), fields
    except (msgspec.ValidationError, UnicodeError) as error:
        raise ResultError(f"{MANIFEST}: {with_remedy(str(error))}") from None


def require_size(path: str, size: int) -> None:
    """Refuse a run's file that is too large to be read whole."""
    limit = MAX_MANIFEST_BYTES if path == MANIFEST else MAX_TABLE_BYTES
    if size > limit:
        advice = "move its bulk to a linked file" if path == MANIFEST else "split it"
        raise ResultError(f"{path}: is over the limit of {limit >> 20:,} MiB; {advice}")


def is_edited(fields: dict[str, Any]) -> bool:
    """Whether a sealed manifest differs from what was sealed."""
    rest = dict(fields)
    seal = rest.pop("manifest_digest", None)
    try:
        return seal is not None and seal != _digest(rest)
    except UnicodeError:  # Half a surrogate pair, which we never write.
        return True


def _fits(key: str, value: object) -> bool:
    try:
        if key in _OUR_KEYS:
            msgspec.convert({"schema_version": SCHEMA_VERSION, key: value}, Manifest, strict=False)
    except (msgspec.ValidationError, UnicodeError):
        return False
    return True


def _digest(fields: dict[str, Any]) -> str:
    return hashlib.sha256(msgspec.json.encode(fields, order="sorted")).hexdigest()
