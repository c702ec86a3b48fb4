"""Checking an ETIF v1.1 document."""

import gc
import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import batched
from pathlib import Path
from typing import Any, Literal

import msgspec

from evostudy.pipeline.etif._audit import Audit
from evostudy.pipeline.etif._batches import Batches
from evostudy.pipeline.etif._errors import InvalidTrajectory
from evostudy.pipeline.etif._facts import AnyObject, decode_checked_event
from evostudy.pipeline.etif._files import encode
from evostudy.pipeline.etif._json import explain, reading
from evostudy.pipeline.etif._model import AgentSession, Candidate, Provenance, Run

_EVENTS_AT_A_TIME = 100
"""Few enough to stay in the processor's cache until they are checked."""


class _Document(msgspec.Struct):
    """All but its events."""

    schema_version: Literal["ETIF-v1.1"]
    run: Run
    candidates: list[Candidate]
    agent_sessions: list[AgentSession]
    provenance: Provenance
    summary: dict[str, Any]
    extensions: AnyObject


_Sections = msgspec.defstruct(
    "_Sections",
    [*((name, msgspec.Raw) for name in _Document.__struct_fields__), ("events", list[msgspec.Raw])],
)


class NotADocument(InvalidTrajectory):
    """The root is not that of v1.1. It may be another format's."""


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A document has no cycles, and looking for them among its lists takes longer than parsing."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_collector_paused()
def check_document(content: bytes, file: Path) -> None:
    """Raise `InvalidTrajectory` unless `content`, read from `file`, keeps every rule."""
    audit, batches = Audit(file.parent), Batches(content, file)
    document, rest, events = _split(content, file)
    batches.add(rest)
    created: dict[str, list[Candidate]] = defaultdict(list)
    for candidate in document.candidates:
        created[candidate.created_by_event_id].append(candidate)
    for batch in batched(events, _EVENTS_AT_A_TIME, strict=False):
        try:
            decoded = batches.decode_events(batch)
        except (ValueError, RecursionError):
            _refuse_malformed(events, file)
            with reading(file):
                raise
        for event in decoded:
            audit.check(event, created.pop(event.event_id, ()))
    batches.refuse_repeated_keys()
    for event_id, candidates in created.items():
        for candidate in candidates:
            finding = f"{candidate.candidate_id!r} names this creation event, which does not exist"
            audit.report(event_id, "single-creation", finding)
    _check_sections(document, audit)
    audit.conclude()


def _split(content: bytes, file: Path) -> tuple[_Document, bytes, list[msgspec.Raw]]:
    """The document without its events, decoded and as text; and the text of each event."""
    try:
        sections: Any = msgspec.json.decode(content, type=_Sections)
        rest = encode(msgspec.structs.replace(sections, events=[]))
        return msgspec.json.decode(rest, type=_Document), rest, sections.events
    except (ValueError, RecursionError) as error:
        raise NotADocument([f"{file} [document]: {explain(error, content)}"]) from None


def _refuse_malformed(events: list[msgspec.Raw], file: Path) -> None:
    """Name each malformed event. What other rules would say of the rest may only mislead."""
    audit = Audit(file.parent)
    for index, event in enumerate(events):
        try:
            decode_checked_event(bytes(event), f"events[{index}]")
        except InvalidTrajectory as error:
            audit.add_problems(error.problems)
    audit.conclude()


def _check_sections(document: _Document, audit: Audit) -> None:
    known = audit.guarantees
    for key, derived in msgspec.to_builtins(audit.summary()).items():
        # Another producer's summary need not have every key of ours.
        if key in document.summary and not _agree(stated := document.summary[key], derived):
            audit.report("summary", "summary", f"{key} is {stated!r}; the events give {derived!r}")
    winner = document.run.winner_candidate_id
    if winner is not None and winner not in known.candidate_ids:
        audit.report("run", "candidate-reference", f"there is no candidate {winner!r}")
    for index, session in enumerate(document.agent_sessions):
        place = f"agent_sessions[{index}]"
        for event_id in (session.started_by_event_id, session.ended_by_event_id):
            if event_id is not None and event_id not in known.event_ids:
                audit.report(place, "agent-session", f"there is no event {event_id!r}")
        if session.native_trace is not None:
            audit.check_artifact(place, session.native_trace)


def _agree(stated: Any, derived: Any) -> bool:
    """Equality, except that sums may differ in their rounding and zero counts may be left out."""
    if isinstance(stated, dict) and isinstance(derived, dict):
        unstated = (value for key, value in derived.items() if key not in stated)
        return not any(unstated) and all(_agree(stated[key], derived.get(key, 0)) for key in stated)
    if isinstance(stated, float) and isinstance(derived, float):
        return math.isclose(stated, derived, rel_tol=1e-12)
    return not isinstance(stated, bool) and bool(stated == derived)
