"""Events as the rules see them: the whole envelope, and only the details that a rule reads.

Prompts, replies and tool results are skipped without being built, which makes checking fast.
"""

from collections.abc import Callable
from datetime import datetime
from typing import Any, Literal, get_args

import msgspec
from msgspec import Raw, Struct

from evostudy.pipeline.etif._errors import InvalidTrajectory, describe_problem
from evostudy.pipeline.etif._json import explain
from evostudy.pipeline.etif._model import (
    Artifact,
    Candidate,
    Event,
    EventType,
    Status,
    StatusCounts,
    Usage,
)

NULL = Raw(b"null")
_VOCABULARIES = {"`$.event_type`": get_args(EventType), "`$.status`": get_args(Status)}


class ToolCounts(Struct, gc=False):
    call_count: int | None = None
    status_counts: StatusCounts | None = None
    successful_call_count: int | None = None
    failed_call_count: int | None = None


class Facts(Struct, gc=False):
    """Portable keys of `details`. Each has one type, whatever the event."""

    parent_candidate_id: str | None = None
    inspiration_candidate_ids: tuple[str, ...] | None = None
    call_id: str | None = None
    usage: Usage | None = None
    tooling: ToolCounts | None = None
    model_call_id: str | None = None
    call_index: int | None = None
    round: int | None = None
    result: Raw = NULL
    result_artifact: Artifact | None = None
    result_media_type: str | None = None
    native_trace: Artifact | None = None
    evaluation_stage: str | None = None
    decision: Any = None
    source_location: Raw = NULL
    destination_location: Raw = NULL


class AnyObject(Struct, gc=False):
    """An object whose keys no rule reads."""


class CheckedEvent(Event, gc=False):
    recorded_at: datetime | None  # type: ignore[assignment]
    details: Facts  # type: ignore[assignment]
    extensions: AnyObject  # type: ignore[assignment]


class CheckedRow(CheckedEvent):
    schema_version: Literal["trajectory-event-v1"]
    new_candidates: tuple[Candidate, ...] = ()


class Score(Struct, gc=False):
    combined_score: float | None = None


class Verdict(Struct, gc=False):
    """An evaluation's `result`."""

    is_valid: bool | None = None
    metrics: Score | None = None


class _Identified(Struct):
    event_id: str


decode_verdict = msgspec.json.Decoder(Verdict).decode
_decode_event = msgspec.json.Decoder(CheckedEvent).decode
_decode_row = msgspec.json.Decoder(CheckedRow).decode


def decode_checked_event(text: bytes, place: str) -> CheckedEvent:
    return _decoded(_decode_event, text, place)


def decode_checked_row(line: bytes, place: str) -> CheckedRow:
    return _decoded(_decode_row, line, place)


def name_of(text: bytes, place: str) -> str:
    """What to call a malformed event: its id, if that much can be read, and its place."""
    try:
        return f"{msgspec.json.decode(text, type=_Identified).event_id} ({place})"
    except (ValueError, RecursionError):
        return place


def _decoded[T](decode: Callable[[str], T], text: bytes, place: str) -> T:
    try:
        return decode(text.decode())  # The decoder does not check the encoding of what it skips.
    except (ValueError, RecursionError) as error:
        finding = explain(error, text)
    for path, words in _VOCABULARIES.items():
        if finding.endswith(path):
            finding += f"; it must be one of {', '.join(words)}"
    raise InvalidTrajectory([describe_problem(name_of(text, place), "envelope", finding)])
