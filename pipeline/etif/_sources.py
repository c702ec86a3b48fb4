"""Finding the trajectory that a path holds, and telling which kind it is."""

from collections import defaultdict
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import msgspec

from evostudy.pipeline.etif._document_check import check_document
from evostudy.pipeline.etif._errors import EtifError, UnsupportedSchema
from evostudy.pipeline.etif._files import (
    ARTIFACTS_FOLDER,
    CHECKPOINTS_FOLDER,
    DOCUMENT_FILE,
    STREAM_FILE,
)
from evostudy.pipeline.etif._final import FINAL_FOLDER, with_final_evaluations
from evostudy.pipeline.etif._json import convert, json_lines, parse, read_bytes
from evostudy.pipeline.etif._model import (
    ROW_SCHEMA_VERSION,
    SCHEMA_VERSION,
    EventRow,
    EvolutionaryTrajectory,
)
from evostudy.pipeline.etif._recording import Recording
from evostudy.pipeline.etif._secrets import CONFIG_FILE, self_redacted, without_named_secrets
from evostudy.pipeline.etif._stream import read_rows
from evostudy.pipeline.etif.legacy import (
    V01_VERSION,
    read_galapagos_run,
    read_openevolve_run,
    read_v01,
)

SOURCE_FILES = (
    STREAM_FILE,
    "evolution_events.jsonl",
    "trajectory.jsonl",
    "evolution_trace.jsonl",
    "evolution_trace.jsonl.gz",
    "evolution_trace.json",
    DOCUMENT_FILE,
)
"""In order of preference: what a run wrote comes before what was exported from it."""

_COMPANIONS = (
    f"{ARTIFACTS_FOLDER}/*",
    f"{FINAL_FOLDER}/*.json",
    f"{CHECKPOINTS_FOLDER}/*.json",
    CONFIG_FILE,
    "*_failures.jsonl*",
)
_ADVICE = "Name a run's folder, its event stream or its ETIF document."


def is_companion(path: str) -> bool:
    """Whether reading a trajectory may also read this file, given by its path from the folder."""
    return any(fnmatchcase(path, pattern) for pattern in _COMPANIONS)


def find_source(path: Path) -> Path:
    """The file to read for `path`."""
    if path.is_file():
        return path
    if not path.is_dir():
        raise EtifError(f"{path} does not exist.")
    for name in SOURCE_FILES:
        if (path / name).is_file():
            return path / name
    raise EtifError(
        f"{path} holds no trajectory: none of {', '.join(SOURCE_FILES)}. Galapagos 0.4 writes one "
        "only with --emit-etif, and OpenEvolve only with `evolution_trace: {enabled: true}`."
    )


def holds_lines(file: Path) -> bool:
    return file.suffix.lower() in (".jsonl", ".ndjson", ".gz")


def is_raw_stream(file: Path) -> bool:
    if file.name in SOURCE_FILES[:2]:
        return True
    return holds_lines(file) and "event_id" in _first_row(file)


def open_recording(file: Path) -> Recording:
    if is_raw_stream(file):
        return _stream_recording(file)
    if holds_lines(file):
        first = _first_row(file)
        if "child_id" in first:
            return read_openevolve_run(file)
        if "iteration" in first:
            return read_galapagos_run(file)
        raise EtifError(f"{file} is no trajectory: it starts with no event or candidate. {_ADVICE}")

    content = read_bytes(file)
    root = parse(content, file)
    if isinstance(root, dict) and isinstance(root.get("traces"), list):
        return read_openevolve_run(file, root["traces"])
    version = root.get("schema_version") if isinstance(root, dict) else None
    if version == V01_VERSION:
        return read_v01(file, root)
    if version == SCHEMA_VERSION:
        check_document(content, file)
        return _document_recording(file, root)
    if isinstance(version, str) and version.startswith("ETIF"):
        raise unsupported(version)
    raise EtifError(f"{file} is no trajectory: its schema_version is {version!r:.80}. {_ADVICE}")


def unsupported(version: str) -> UnsupportedSchema:
    number = bare_version(version)
    reason = "has no public definition" if number in ("1.0", "0.3") else "is unknown"
    return UnsupportedSchema(
        f"ETIF version {number} {reason}, so it can be neither read nor written. Use v1.1 or v0.1."
    )


def bare_version(version: str) -> str:
    return version.lower().removeprefix("etif-").removeprefix("v")


def _first_row(file: Path) -> dict[str, Any]:
    for number, line in json_lines(file):
        place = f"{file}, line {number}"
        return convert(parse(line, place), dict[str, Any], place)
    return {}


def _stream_recording(file: Path) -> Recording:
    if next(json_lines(file), None) is None:
        raise EtifError(f"{file} holds no event; copy it again, or name a run that has started.")

    def rows() -> Iterator[EventRow]:
        return with_final_evaluations(map(without_named_secrets, read_rows(file)), file.parent)

    return Recording(file.parent, rows)


def _document_recording(file: Path, root: dict[str, Any]) -> Recording:
    # The summary has been checked, and is derived anew.
    document = convert(root | {"summary": {}}, EvolutionaryTrajectory, file)
    created = defaultdict(list)
    for candidate in document.candidates:
        created[candidate.created_by_event_id].append(candidate)

    def rows() -> Iterator[EventRow]:
        for event in document.events:
            row = EventRow(
                **msgspec.structs.asdict(event),
                schema_version=ROW_SCHEMA_VERSION,
                new_candidates=created.get(event.event_id, []),
            )
            yield without_named_secrets(row)

    stated = ("run", "agent_sessions", "provenance", "extensions")
    return Recording(file.parent, rows, {key: self_redacted(root[key]) for key in stated})
