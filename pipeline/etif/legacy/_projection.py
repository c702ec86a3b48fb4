"""Turning rows about programs into a timeline that keeps the guarantees."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Unpack

from evostudy.pipeline.etif._json import convert, json_lines, parse, read_bytes, reading
from evostudy.pipeline.etif._model import (
    EventRow,
    EventType,
    Run,
    candidate_ref,
    new_candidate,
)
from evostudy.pipeline.etif._secrets import Redactor
from evostudy.pipeline.etif._timeline import EventFields, build_row


def typed[T](value: Any, kind: type[T], redact: Redactor, place: object) -> T:
    """A foreign record, without secrets. A tool for tables may have made `3.0` or `"3"` of 3."""
    with reading(place):
        return convert(redact(value), kind, place, strict=False)


def typed_file[T](file: Path, kind: type[T], redact: Redactor) -> T:
    return typed(parse(read_bytes(file), file), kind, redact, file)


def typed_lines[T](file: Path, kind: type[T], redact: Redactor) -> Iterator[T]:
    for number, line in json_lines(file):
        place = f"{file}, line {number}"
        yield typed(parse(line, place), kind, redact, place)


def projected_sections(run: Run, source_format: str, **extensions: Any) -> dict[str, Any]:
    marks = {"legacy_projection": True, "evostudy": {"source_format": source_format}}
    return {"run": run, "extensions": marks | extensions}


class Projection:
    """Numbers events and gives each program an id of its own, even if its source reuses ids."""

    def __init__(self) -> None:
        self._sequence = 0
        self._holders: dict[str, list[str]] = {}
        """The candidates that have borne each source id, oldest first."""
        self._generations: dict[str, int | None] = {}

    def knows(self, source_id: str) -> bool:
        return source_id in self._holders

    def event(self, event_type: EventType, action: str, **fields: Unpack[EventFields]) -> EventRow:
        self._sequence += 1
        return build_row(self._sequence, event_type, action, **fields)

    def proposal(
        self,
        action: str,
        source_id: str,
        content: str | None,
        parents: list[str],
        generation: int | None = None,
        attributes: dict[str, Any] | None = None,
        **fields: Unpack[EventFields],
    ) -> EventRow:
        """Create a program from `parents`, each the latest bearer of a source id that is known."""
        attributes = dict(attributes or {})
        parent_ids = [self._holders[parent][-1] for parent in parents]
        if any(len(self._holders[parent]) > 1 for parent in parents):
            attributes["parent_is_ambiguous"] = True
        if generation is None and parent_ids:
            older = self._generations[parent_ids[0]]
            generation = None if older is None else older + 1

        holders = self._holders.setdefault(source_id, [])
        candidate_id, copy = source_id, len(holders)
        while candidate_id in self._generations:
            copy += 1
            candidate_id, attributes["source_id"] = f"{source_id}#{copy}", source_id
        holders.append(candidate_id)
        self._generations[candidate_id] = generation

        fields["inputs"] = [candidate_ref(parent, "parent") for parent in parent_ids]
        fields["new_candidates"] = [
            new_candidate(
                candidate_id,
                content,
                generation=generation,
                parent_ids=parent_ids,
                attributes=attributes,
            )
        ]
        return self.event("proposal", action, **fields)

    def evaluation(
        self,
        proposal: EventRow,
        metrics: dict[str, Any],
        is_valid: bool | None,
        action: str = "evaluate",
        **evidence: Any,
    ) -> EventRow:
        """The recorded score of the program that `proposal` created."""
        result = {"is_valid": is_valid, "metrics": metrics, **evidence}
        return self.event(
            "evaluation",
            action,
            recorded_at=proposal.recorded_at,
            iteration=proposal.iteration,
            caused_by_event_ids=[proposal.event_id],
            inputs=[candidate_ref(proposal.new_candidates[0].candidate_id, "subject")],
            details={"evaluation_stage": "search", "data_split": None, "result": result},
        )
