"""Appending to the raw stream and its tool ledger."""

import threading
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self, Unpack

from evostudy.pipeline.etif._errors import InvalidTrajectory, describe_problem
from evostudy.pipeline.etif._facts import decode_checked_row
from evostudy.pipeline.etif._files import (
    STREAM_FILE,
    TOOL_LEDGER_FILE,
    copy_whole,
    encode,
    store_artifact,
)
from evostudy.pipeline.etif._guarantees import Guarantees
from evostudy.pipeline.etif._json import MAX_LINE_BYTES, json_lines
from evostudy.pipeline.etif._model import Artifact, EventRow, EventType
from evostudy.pipeline.etif._recovery import continue_from, mend_last_line, reconcile_ledgers
from evostudy.pipeline.etif._timeline import EventFields, build_row, timestamp

INLINE_RESULT_BYTES = 8192


class TrajectoryWriter:
    """The journal of the run in `folder`. Threads may share it; processes may not.

    An existing journal is continued. If `folder` has none, the journal, artifacts and checkpoints
    of the folder `previous` are copied first; `previous` is only read.
    """

    def __init__(self, folder: Path, previous: Path | None = None) -> None:
        self.folder = folder
        self.event_count = 0
        self._lock = threading.Lock()
        self._guarantees = Guarantees(_refuse, forward_references=False)
        folder.mkdir(parents=True, exist_ok=True)
        stream = folder / STREAM_FILE
        if previous is not None and not stream.exists():
            continue_from(previous, folder)
        stream.touch()
        mend_last_line(stream)
        for number, line in json_lines(stream):
            self._accept(line, f"{stream}, line {number}")
        reconcile_ledgers(folder)
        self._stream = stream.open("ab")
        self._ledger = (folder / TOOL_LEDGER_FILE).open("ab")

    def emit(self, event_type: EventType, action: str, **fields: Unpack[EventFields]) -> EventRow:
        """Number, date and append one event. It has reached the OS when this returns.

        An event that breaks the envelope or a guarantee raises `InvalidTrajectory` and changes
        nothing.
        """
        with self._lock:
            fields.setdefault("recorded_at", timestamp(datetime.now(UTC)))
            row = build_row(self.event_count + 1, event_type, action, **fields)
            if row.is_tool_call:
                self._move_large_result(row.details)
            line = encode(row) + b"\n"
            self._accept(line, f"{event_type}/{action}")
            # The stream goes first: the ledger can be rebuilt from it.
            for file in (self._stream, self._ledger) if row.is_tool_call else (self._stream,):
                file.write(line)
                file.flush()
        return row

    def store_artifact(self, data: bytes, suffix: str = ".txt") -> Artifact:
        """Keep a file, such as an agent's transcript, for an event to refer to."""
        return store_artifact(self.folder, data, suffix)

    def snapshot_tools(self, checkpoint: Path) -> None:
        """Write every tool call so far into the folder `checkpoint`."""
        with self._lock:
            copy_whole(self.folder / TOOL_LEDGER_FILE, checkpoint / TOOL_LEDGER_FILE)

    def close(self) -> None:
        self._stream.close()
        self._ledger.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _accept(self, line: bytes, place: str) -> None:
        if len(line) > MAX_LINE_BYTES:
            _refuse(place, "envelope", f"it is over the limit of {MAX_LINE_BYTES >> 20} MiB")
        row = decode_checked_row(line, place)
        self._guarantees.check(row, row.new_candidates)
        self.event_count = row.sequence

    def _move_large_result(self, details: dict[str, Any]) -> None:
        result = details.setdefault("result", None)
        details.setdefault("result_artifact", None)
        details.setdefault("result_media_type", None)
        if isinstance(result, str):
            data, suffix, media_type = result.encode(errors="replace"), ".txt", "text/plain"
        else:
            data, suffix, media_type = encode(result), ".json", "application/json"
        if len(data) > INLINE_RESULT_BYTES:
            artifact = self.store_artifact(data, suffix)
            details.update(result=None, result_artifact=artifact, result_media_type=media_type)


def _refuse(event_id: str, rule: str, finding: str) -> None:
    raise InvalidTrajectory([describe_problem(event_id, rule, finding)])
