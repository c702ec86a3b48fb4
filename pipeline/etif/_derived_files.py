"""The files that a run derives from its stream must say what the stream says."""

from itertools import zip_longest
from pathlib import Path

import msgspec

from evostudy.pipeline.etif._errors import Report
from evostudy.pipeline.etif._files import CHECKPOINTS_FOLDER, TOOL_LEDGER_FILE
from evostudy.pipeline.etif._json import read_bytes, reading
from evostudy.pipeline.etif._model import Candidate, Event, EventRow, without_candidates
from evostudy.pipeline.etif._secrets import without_named_secrets
from evostudy.pipeline.etif._sources import open_recording
from evostudy.pipeline.etif._stream import read_rows


class _Export(msgspec.Struct):
    candidates: list[Candidate]
    events: list[msgspec.Raw]


def check_ledgers(stream: Path, report: Report) -> None:
    """Each ledger holds the stream's tool calls: a snapshot the first ones, the root all."""
    calls: list[EventRow] = []
    ends_with_call = False
    for row in read_rows(stream):
        if ends_with_call := row.is_tool_call:
            calls.append(row)
    folder = stream.parent
    root = folder / TOOL_LEDGER_FILE
    for ledger in [root, *sorted(folder.glob(f"{CHECKPOINTS_FOLDER}/*/{TOOL_LEDGER_FILE}"))]:
        if not ledger.is_file():
            continue
        name, count = ledger.relative_to(folder), 0
        for count, row in enumerate(read_rows(ledger), 1):
            if calls[count - 1 : count] != [row]:
                report(row.event_id, "tool-ledger", f"{name} differs from the stream here")
                break
        else:
            # A kill can fall between the write to the stream and that to the ledger.
            if ledger == root and count < len(calls) - ends_with_call:
                report(calls[count].event_id, "tool-ledger", f"it is missing from {name}")


def check_export(stream: Path, document: Path, report: Report) -> None:
    """A valid document holds the stream's events. Final tests may have come after it."""
    with reading(document):
        export = msgspec.json.decode(read_bytes(document), type=_Export)
    candidates = {candidate.candidate_id: candidate for candidate in export.candidates}
    events = map(without_named_secrets, map(msgspec.json.Decoder(Event).decode, export.events))
    for row, event in zip_longest(open_recording(stream).rows(), events):
        if row is None:
            finding = "is not in the stream"
        elif event is None:
            if row.details.get("evaluation_stage") == "final":
                continue
            finding = "is in the stream but missing here"
        elif event != without_candidates(row) or any(
            candidates.get(made.candidate_id) != made for made in row.new_candidates
        ):
            finding = "or a candidate of it differs from the stream"
        else:
            continue
        report((row or event).event_id, "export", f"this event {finding}; export the run again")
        return
