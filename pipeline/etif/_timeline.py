"""Filling in an event's envelope."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any, TypedDict, Unpack

import msgspec

from evostudy.pipeline.etif._model import (
    ROW_SCHEMA_VERSION,
    Candidate,
    Component,
    EntityRef,
    EventError,
    EventRow,
    EventType,
    Status,
    candidate_ref,
)


class EventFields(TypedDict, total=False):
    """What a producer may say about an event. The rest of the envelope is null or empty."""

    event_id: str
    """Default: `evt_` and the sequence number."""
    recorded_at: str | None
    iteration: int | None
    attempt_number: int | None
    evolution_track: str | None
    """Default: `solution`."""
    status: Status
    """Default: `completed`."""
    component: Component | None
    caused_by_event_ids: Iterable[str]
    inputs: Iterable[EntityRef]
    outputs: Iterable[EntityRef]
    """A reference in the role `created` is added for each new candidate."""
    duration_seconds: float | None
    error: EventError | None
    details: Mapping[str, Any]
    extensions: Mapping[str, Any]
    new_candidates: Iterable[Candidate]


def timestamp(moment: datetime) -> str:
    """A time in UTC, as `recorded_at` spells it."""
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def build_row(
    sequence: int, event_type: EventType, action: str, **fields: Unpack[EventFields]
) -> EventRow:
    """The row at `sequence`, with a whole envelope."""
    event_id = fields.get("event_id") or f"evt_{sequence:06d}"
    created = [
        msgspec.structs.replace(candidate, created_by_event_id=event_id)
        for candidate in fields.get("new_candidates", ())
    ]
    outputs = list(fields.get("outputs", ()))
    for candidate in created:
        if (reference := candidate_ref(candidate.candidate_id, "created")) not in outputs:
            outputs.append(reference)
    return EventRow(
        event_id=event_id,
        sequence=sequence,
        recorded_at=fields.get("recorded_at"),
        iteration=fields.get("iteration"),
        attempt_number=fields.get("attempt_number"),
        evolution_track=fields.get("evolution_track", "solution"),
        event_type=event_type,
        action=action,
        status=fields.get("status", "completed"),
        component=fields.get("component"),
        caused_by_event_ids=list(fields.get("caused_by_event_ids", ())),
        inputs=list(fields.get("inputs", ())),
        outputs=outputs,
        duration_seconds=fields.get("duration_seconds"),
        error=fields.get("error"),
        details=dict(fields.get("details", ())),
        extensions=dict(fields.get("extensions", ())),
        schema_version=ROW_SCHEMA_VERSION,
        new_candidates=created,
    )
