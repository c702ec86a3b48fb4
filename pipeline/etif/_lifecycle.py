"""Deriving a document's `run`, `provenance` and `agent_sessions` from its events."""

from contextlib import suppress
from typing import Any

import msgspec

from evostudy.pipeline.etif._model import (
    AgentSession,
    Event,
    Provenance,
    Run,
    Segment,
    first_candidate,
)

_IDENTITY = ("run_id", "scaffold", "task", "model", "seed")
_RECEIPT = (
    "session_id",
    "agent_name",
    "exit_code",
    "turns",
    "usage",
    "native_trace",
    "native_trace_format",
)
_ENDINGS = {"complete": "completed", "fail": "failed", "interrupt": "interrupted"}


class Lifecycle:
    def __init__(self) -> None:
        self.run = Run()
        self.provenance = Provenance()
        self.agent_sessions: list[AgentSession] = []
        self._open_sessions: dict[str | None, int] = {}

    def add(self, event: Event) -> None:
        if event.event_type == "run":
            if event.action in ("start", "resume"):
                self._open_segment(event)
            elif event.action in _ENDINGS:
                self._close_segment(event)
        elif event.event_type == "agent":
            self._add_to_session(event)
        # The final test comes later, from another process.
        if self.run.segments and event.details.get("evaluation_stage") != "final":
            self.run.segments[-1].last_sequence = event.sequence

    def _open_segment(self, event: Event) -> None:
        run = self.run = _updated(self.run, event.details, _IDENTITY)
        if isinstance(digests := event.details.get("provenance"), dict):
            self.provenance = _updated(self.provenance, digests, Provenance.__struct_fields__)
        if run.segments and run.segments[-1].status is None:
            run.segments[-1].status = "interrupted"
        for index in self._open_sessions.values():
            self.agent_sessions[index].status = "interrupted"
        run.segments.append(Segment(first_sequence=event.sequence, started_at=event.recorded_at))
        run.started_at = run.segments[0].started_at
        run.status = run.ended_at = run.termination_reason = run.winner_candidate_id = None

    def _close_segment(self, event: Event) -> None:
        run = self.run
        run.status, run.ended_at = _ENDINGS[event.action], event.recorded_at
        reason = event.details.get("reason")
        run.termination_reason = None if reason is None else str(reason)
        run.winner_candidate_id = first_candidate(event.outputs, "winner")
        if run.segments:
            run.segments[-1].status, run.segments[-1].ended_at = run.status, run.ended_at

    def _add_to_session(self, event: Event) -> None:
        if event.action != "start" and event.action not in _ENDINGS:
            return
        sessions = self.agent_sessions
        session_id = _updated(AgentSession(), event.details, ("session_id",)).session_id
        index = self._open_sessions.pop(session_id, None)
        if index is None or event.action == "start":
            index = len(sessions)
            sessions.append(AgentSession())
        session = sessions[index] = _updated(sessions[index], event.details, _RECEIPT)
        if event.action == "start":
            session.started_by_event_id = event.event_id
            self._open_sessions[session_id] = index
        else:
            session.ended_by_event_id, session.status = event.event_id, event.status


def _updated[T: msgspec.Struct](record: T, details: dict[str, Any], keys: tuple[str, ...]) -> T:
    """`record` with the values that `details` gives for `keys`.

    These keys are our choice. If another producer means something else by one, it stays unknown.
    """
    for key in keys:
        if (value := details.get(key)) is not None:
            with suppress(msgspec.ValidationError):
                checked = msgspec.convert({key: value}, type(record))
                record = msgspec.structs.replace(record, **{key: getattr(checked, key)})
    return record
