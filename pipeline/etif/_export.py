"""Writing a document from any source, one event at a time."""

import io
import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import msgspec

from evostudy.pipeline.etif._audit import Audit
from evostudy.pipeline.etif._errors import EtifError
from evostudy.pipeline.etif._facts import decode_checked_event
from evostudy.pipeline.etif._files import copy_whole, encode, replacing, sha256_of
from evostudy.pipeline.etif._json import limited_nesting, reading
from evostudy.pipeline.etif._lifecycle import Lifecycle
from evostudy.pipeline.etif._model import (
    SCHEMA_VERSION,
    AgentSession,
    EventRow,
    EvolutionaryTrajectory,
    Run,
    without_candidates,
)
from evostudy.pipeline.etif._recording import Recording
from evostudy.pipeline.etif._sources import bare_version, find_source, open_recording, unsupported
from evostudy.pipeline.etif.legacy import write_v01


def run_dir_to_etif(path: str | Path) -> EvolutionaryTrajectory:
    """The checked ETIF v1.1 document of a run folder or a trajectory file, in memory."""
    buffer = io.BytesIO()
    with limited_nesting(path):
        _write_v11(open_recording(find_source(Path(path))), buffer, spool_folder=None)
    with reading(path):
        return msgspec.json.decode(buffer.getbuffer(), type=EvolutionaryTrajectory)


def export_etif(source: Path, destination: Path, schema: str = "v1.1") -> None:
    """Write the trajectory at `source` to the file `destination`, whole or not at all.

    The same source always gives the same bytes. The artifacts that the document refers to are
    copied beside it. `schema` is `v1.1` or `v0.1`.
    """
    version = bare_version(schema)
    if version not in ("1.1", "0.1"):
        raise unsupported(schema)
    file = find_source(source)
    if destination.is_dir():
        raise EtifError(f"{destination} is a folder. Name the file to write.")
    if destination.exists() and destination.samefile(file):
        raise EtifError(f"{destination} is the trajectory being read. Name another file to write.")
    recording = open_recording(file)
    with limited_nesting(file), replacing(destination) as output:
        if version == "0.1":
            _write_v01(recording, output)
        else:
            audit = _write_v11(recording, output, spool_folder=destination.parent)
            _copy_artifacts(audit, recording.folder, destination.parent)


def audited(recording: Recording, audit: Audit) -> Iterator[tuple[EventRow, bytes]]:
    """Each row with its event's JSON. The rules see those very bytes."""
    for row in recording.rows():
        text = encode(without_candidates(row))
        audit.check(decode_checked_event(text, f"sequence {row.sequence}"), row.new_candidates)
        yield row, text


def _write_v11(recording: Recording, output: IO[bytes], spool_folder: Path | None) -> Audit:
    """The sections that precede the events depend on all of them, so the events wait on disk."""
    audit, lifecycle = Audit(recording.folder), Lifecycle()
    with TemporaryFile(dir=spool_folder) as candidates, TemporaryFile(dir=spool_folder) as events:
        for row, text in audited(recording, audit):
            lifecycle.add(row)
            events.write(b",\n" + text)
            for candidate in row.new_candidates:
                candidates.write(b",\n" + encode(candidate))
        sections = _sections(recording, lifecycle)
        for session in msgspec.convert(sections["agent_sessions"], list[AgentSession]):
            if session.native_trace is not None:
                audit.check_artifact("agent_sessions", session.native_trace)
        audit.conclude()
        sections["summary"] = audit.summary()

        spools = {"candidates": candidates, "events": events}
        for index, key in enumerate(EvolutionaryTrajectory.__struct_fields__):
            output.write(b'%s\n"%s": ' % (b"," if index else b"{", key.encode()))
            if key in spools:
                _write_list(spools[key], output)
            else:
                output.write(msgspec.json.format(encode(sections[key])))
        output.write(b"\n}\n")
    return audit


def _write_list(spool: IO[bytes], output: IO[bytes]) -> None:
    spool.seek(len(b","))
    output.write(b"[")
    shutil.copyfileobj(spool, output)
    output.write(b"\n]")


def _write_v01(recording: Recording, output: IO[bytes]) -> None:
    audit, lifecycle = Audit(recording.folder), Lifecycle()
    for row, _ in audited(recording, audit):
        lifecycle.add(row)
    audit.conclude()
    run = msgspec.convert(_sections(recording, lifecycle)["run"], Run)
    write_v01(recording, run, audit.summary(), output)


def _sections(recording: Recording, lifecycle: Lifecycle) -> dict[str, Any]:
    derived = {
        "schema_version": SCHEMA_VERSION,
        "run": lifecycle.run,
        "agent_sessions": lifecycle.agent_sessions,
        "provenance": lifecycle.provenance,
        "extensions": {"legacy_projection": False},
    }
    return derived | recording.sections


def _copy_artifacts(audit: Audit, source: Path, destination: Path) -> None:
    for path, artifact in audit.artifacts.items():
        copy = destination / path
        if not copy.exists():
            copy_whole(source / path, copy)
        elif not copy.is_file() or sha256_of(copy) != artifact.sha256:
            raise EtifError(f"{copy} is in the way of an artifact. Export to another folder.")
