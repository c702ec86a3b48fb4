"""Checking a trajectory in any form."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from evostudy.pipeline.etif._audit import Audit
from evostudy.pipeline.etif._derived_files import check_export, check_ledgers
from evostudy.pipeline.etif._document_check import NotADocument, check_document
from evostudy.pipeline.etif._errors import EtifError, InvalidTrajectory
from evostudy.pipeline.etif._export import audited
from evostudy.pipeline.etif._facts import decode_checked_row
from evostudy.pipeline.etif._files import DOCUMENT_FILE
from evostudy.pipeline.etif._json import json_lines, limited_nesting, read_bytes
from evostudy.pipeline.etif._sources import find_source, holds_lines, is_raw_stream, open_recording


def validate_etif(path: str | Path) -> list[str]:
    """What is wrong with a document, a raw stream or a run folder. Empty if nothing is.

    Each problem reads `EVENT_ID [RULE]: what was found`. Older formats are checked as they would be
    exported. In a folder, the tool ledgers and `etif.json` must also agree with the stream.
    """
    return [problem for found in problems_by_file(Path(path)).values() for problem in found]


def problems_by_file(path: Path) -> dict[str, list[str]]:
    """The problems of `validate_etif`, under the name of each file that was checked."""
    try:
        file = find_source(path)
    except EtifError as error:
        return {path.name: [str(error)]}
    if not holds_lines(file):
        return {file.name: _problems(_check_json_file, file)}
    found = {file.name: _problems(partial(_check_lines, with_ledgers=path.is_dir()), file)}
    if (document := path / DOCUMENT_FILE).is_file():
        stream = file if not found[file.name] and is_raw_stream(file) else None
        found[DOCUMENT_FILE] = _problems(partial(_check_json_file, stream=stream), document)
    return found


def _problems(check: Callable[[Path], None], file: Path) -> list[str]:
    try:
        with limited_nesting(file):
            check(file)
    except InvalidTrajectory as error:
        return error.problems
    except EtifError as error:
        return [str(error)]
    return []


def _check_json_file(file: Path, stream: Path | None = None) -> None:
    try:
        check_document(read_bytes(file), file)
    except NotADocument:
        _check_recording(file).conclude()
        return
    if stream is not None:
        audit = Audit(file.parent)
        check_export(stream, file, audit.report)
        audit.conclude()


def _check_lines(file: Path, *, with_ledgers: bool) -> None:
    if not is_raw_stream(file):
        _check_recording(file).conclude()
        return
    _check_envelopes(file)
    audit = _check_recording(file)
    if with_ledgers:
        check_ledgers(file, audit.report)
    audit.conclude()


def _check_envelopes(stream: Path) -> None:
    """Unlike reading, this refuses bare NaN and goes on past a malformed row."""
    audit = Audit(stream.parent)
    for number, line in json_lines(stream):
        try:
            decode_checked_row(line, f"line {number}")
        except InvalidTrajectory as error:
            if number == 1:  # Its lines may be no rows at all, and one message says that best.
                raise
            audit.add_problems(error.problems)
    audit.conclude()


def _check_recording(file: Path) -> Audit:
    recording = open_recording(file)
    audit = Audit(recording.folder)
    for _ in audited(recording, audit):
        pass
    return audit
