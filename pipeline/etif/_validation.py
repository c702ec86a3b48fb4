"""Checking a trajectory in any form."""

from pathlib import Path

from evostudy.pipeline.etif._audit import Audit
from evostudy.pipeline.etif._document_check import NotADocument, check_document
from evostudy.pipeline.etif._errors import EtifError, InvalidTrajectory
from evostudy.pipeline.etif._export import audited
from evostudy.pipeline.etif._facts import decode_checked_row
from evostudy.pipeline.etif._files import (
    CHECKPOINTS_FOLDER,
    DOCUMENT_FILE,
    TOOL_LEDGER_FILE,
)
from evostudy.pipeline.etif._json import json_lines, read_text
from evostudy.pipeline.etif._model import EventRow
from evostudy.pipeline.etif._sources import find_source, holds_lines, is_raw_stream, open_recording
from evostudy.pipeline.etif._stream import read_rows


def validate_etif(path: str | Path) -> list[str]:
    """What is wrong with a document, a raw stream or a run folder. Empty if nothing is.

    Each problem reads `EVENT_ID [RULE]: what was found`. Older formats are checked as they would be
    exported. In a folder, the tool ledgers and `etif.json` are checked beside the stream.
    """
    path = Path(path)
    try:
        file = find_source(path)
        if not holds_lines(file):
            _check_json_file(file)
        else:
            _check_lines(file, with_ledgers=path.is_dir())
            if path.is_dir() and (path / DOCUMENT_FILE).is_file():
                _check_json_file(path / DOCUMENT_FILE)
    except InvalidTrajectory as error:
        return error.problems
    except EtifError as error:
        return [str(error)]
    return []


def _check_json_file(file: Path) -> None:
    try:
        check_document(read_text(file), file)
    except NotADocument:
        _check_recording(file).conclude()


def _check_lines(file: Path, *, with_ledgers: bool) -> None:
    if not is_raw_stream(file):
        _check_recording(file).conclude()
        return
    _check_envelopes(file)
    audit = _check_recording(file)
    if with_ledgers:
        _check_ledgers(file, audit)
    audit.conclude()


def _check_envelopes(stream: Path) -> None:
    """Unlike reading, this refuses bare NaN and goes on past a malformed row."""
    audit = Audit(stream.parent)
    for number, line in json_lines(stream):
        try:
            decode_checked_row(line, f"line {number}")
        except InvalidTrajectory as error:
            audit.add_problems(error.problems)
    audit.conclude()


def _check_recording(file: Path) -> Audit:
    recording = open_recording(file)
    audit = Audit(recording.folder)
    for _ in audited(recording, audit):
        pass
    return audit


def _check_ledgers(stream: Path, audit: Audit) -> None:
    """Each ledger holds the stream's tool calls: a snapshot the first ones, the root all."""
    calls: list[EventRow] = []
    ends_with_call = False
    for row in read_rows(stream):
        if ends_with_call := (row.event_type, row.action) == ("tool", "execute"):
            calls.append(row)
    folder = stream.parent
    root = folder / TOOL_LEDGER_FILE
    for ledger in [root, *sorted(folder.glob(f"{CHECKPOINTS_FOLDER}/*/{TOOL_LEDGER_FILE}"))]:
        if not ledger.is_file():
            continue
        name, count = ledger.relative_to(folder), 0
        for count, row in enumerate(read_rows(ledger), 1):
            if calls[count - 1 : count] != [row]:
                audit.report(row.event_id, "tool-ledger", f"{name} differs from the stream here")
                break
        else:
            # A kill can fall between the write to the stream and that to the ledger.
            if ledger == root and count < len(calls) - ends_with_call:
                audit.report(calls[count].event_id, "tool-ledger", f"it is missing from {name}")
