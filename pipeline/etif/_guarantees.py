"""The five guarantees of the format, checked one event at a time."""

from collections.abc import Sequence

from evostudy.pipeline.etif._errors import Report
from evostudy.pipeline.etif._facts import CheckedEvent
from evostudy.pipeline.etif._model import Candidate


class Guarantees:
    """Remembers only ids. An event is remembered last, so a `report` that raises refuses it."""

    def __init__(self, report: Report, *, forward_references: bool) -> None:
        """With `forward_references`, a reference has until `finish` to resolve."""
        self.event_ids: set[str] = set()
        self.candidate_ids: set[str] = set()
        self._report = report
        self._next_sequence: int | None = None
        self._unresolved: list[tuple[str, str]] | None = [] if forward_references else None

    def check(self, event: CheckedEvent, created: Sequence[Candidate]) -> None:
        event_id, event_ids, known = event.event_id, self.event_ids, self.candidate_ids
        if event_id in event_ids:
            self._report(event_id, "unique-event-id", "an earlier event has this id")
        if event.sequence != self._next_sequence:
            self._check_start(event)
        for cause in event.caused_by_event_ids:
            if cause not in event_ids:
                self._report(event_id, "backward-cause", f"{cause!r} is not an earlier event")

        new = self._check_creations(event, created) if created else ()
        for reference in event.inputs:
            if reference.entity_id not in known and reference.entity_type == "candidate":
                self._resolve(event_id, reference.entity_id, new)
        for reference in event.outputs:
            if reference.entity_type == "candidate" and reference.entity_id not in new:
                self._resolve(event_id, reference.entity_id, new)
                if reference.role == "created":
                    finding = f"{reference.entity_id!r} does not name this as its creation event"
                    self._report(event_id, "single-creation", finding)
        if (parent := event.details.parent_candidate_id) is not None and parent not in known:
            self._resolve(event_id, parent, new)
        for inspiration in event.details.inspiration_candidate_ids or ():
            if inspiration not in known:
                self._resolve(event_id, inspiration, new)

        event_ids.add(event_id)
        self._next_sequence = event.sequence + 1
        if new:
            known.update(new)

    def finish(self) -> None:
        waiting, self._unresolved = self._unresolved or [], None
        for event_id, candidate_id in waiting:
            self._resolve(event_id, candidate_id, ())

    def _check_start(self, event: CheckedEvent) -> None:
        if self._next_sequence is not None or event.sequence > 1:
            finding = f"its sequence is {event.sequence}, not {self._next_sequence or 1}"
            self._report(event.event_id, "contiguous-sequence", finding)

    def _check_creations(self, event: CheckedEvent, created: Sequence[Candidate]) -> set[str]:
        event_id, new = event.event_id, set()
        outputs = {reference.entity_id for reference in event.outputs}
        for candidate in created:
            name = candidate.candidate_id
            if name in self.candidate_ids or name in new:
                self._report(event_id, "single-creation", f"{name!r} is created a second time")
            if candidate.created_by_event_id != event_id:
                finding = f"{name!r} names {candidate.created_by_event_id!r} as its creation event"
                self._report(event_id, "single-creation", finding)
            if name not in outputs:
                self._report(event_id, "single-creation", f"{name!r} is not among its outputs")
            for parent in candidate.parent_ids:
                if parent not in self.candidate_ids:
                    finding = f"the parent {parent!r} of {name!r} was not created before it"
                    self._report(event_id, "parent-predates-child", finding)
            new.add(name)
        return new

    def _resolve(self, event_id: str, candidate_id: str, new: set[str] | tuple[()]) -> None:
        if candidate_id in self.candidate_ids or candidate_id in new:
            return
        if self._unresolved is None:
            self._report(event_id, "candidate-reference", f"there is no candidate {candidate_id!r}")
        else:
            self._unresolved.append((event_id, candidate_id))
