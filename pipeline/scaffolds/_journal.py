"""The loop's view of the trajectory.

A resumed run starts again from its seed and takes the same steps, with results from its receipts.
While it catches up, events are checked against the record instead of being written again.
"""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, Unpack

from evostudy.pipeline.etif import (
    Candidate,
    Component,
    EntityRef,
    EvaluationResult,
    Event,
    EventError,
    EventFields,
    EventRow,
    EventType,
    Status,
    TrajectoryWriter,
    new_candidate,
)
from evostudy.pipeline.problems.programs import Evaluation
from evostudy.pipeline.scaffolds._program import Program

_ROLES = {
    "selection": "selection_policy",
    "model_call": "model",
    "proposal": "proposer",
    "evaluation": "evaluator",
    "adaptation": "controller",
}


class DeadEnd(Exception):
    """A failure that resuming would only repeat, even after its cause is gone."""


class Diverged(DeadEnd):
    """A resumed run did not repeat its own record."""


@dataclass
class Place:
    """Where in the search an event happens."""

    iteration: int | None = 0
    attempt: int | None = None


class Journal:
    def __init__(self, writer: TrajectoryWriter, scaffold: str, earlier: Iterable[EventRow]):
        self.writer = writer
        self.place = Place()
        self._scaffold = scaffold
        self._numbers = count()
        self._to_repeat = deque(
            (row.event_id, _signature(row.event_type, row.action, row.inputs, row.new_candidates))
            for row in earlier
            if _is_repeated(row)
        )

    @property
    def is_catching_up(self) -> bool:
        return bool(self._to_repeat)

    def next_candidate_number(self) -> int:
        return next(self._numbers)

    def record(self, event_type: EventType, action: str, **fields: Unpack[EventFields]) -> str:
        """Record a step of the search at the current place, and return the event's id."""
        if self._to_repeat:
            event_id, recorded = self._to_repeat.popleft()
            inputs, created = fields.get("inputs", ()), fields.get("new_candidates", ())
            if recorded != _signature(event_type, action, inputs, created):
                raise Diverged(
                    f"the resumed run departs from its record at {event_id}, so the next attempt "
                    "starts afresh. A policy may depend only on its own rng and on what it is given"
                )
            return event_id
        fields.setdefault("iteration", self.place.iteration)
        fields.setdefault("attempt_number", self.place.attempt)
        fields.setdefault(
            "component", Component(_ROLES.get(event_type, event_type), self._scaffold)
        )
        return self.writer.emit(event_type, action, **fields).event_id

    def record_proposal(
        self,
        action: str,
        source: str,
        parents: Sequence[Program] = (),
        *,
        candidate_type: str = "solution",
        **fields: Unpack[EventFields],
    ) -> Program:
        """Create a candidate."""
        generation = max((parent.generation + 1 for parent in parents), default=0)
        program = Program(self.next_candidate_number(), source, tuple(parents), generation)
        fields["inputs"] = [parent.ref("parent") for parent in parents]
        fields["new_candidates"] = [
            new_candidate(
                program.id,
                source,
                generation=generation,
                parent_ids=[parent.id for parent in parents],
                candidate_type=candidate_type,
            )
        ]
        program.last_event = self.record("proposal", action, **fields)
        return program

    def record_evaluation(
        self,
        program: Program,
        evaluation: Evaluation | None,
        action: str = "evaluate",
        *,
        reason: str | None = None,
        receipt: str | None = None,
        stage: str = "search",
        split: str | None = "train",
        track: str = "solution",
    ) -> None:
        """Record a verdict or, without an `evaluation`, the `reason` why there is none."""
        status: Status = "interrupted" if reason == "wall_seconds" else "skipped"
        result = error = None
        if evaluation is not None:
            status, reason = evaluation.status, reason or evaluation.reason
            if status == "failed":
                error = EventError("ScorerBreakdown", evaluation.feedback)
            else:
                result = EvaluationResult(
                    evaluation.is_valid,
                    evaluation.metrics,
                    evaluation.artifacts,
                    evaluation.feedback or None,
                )
        program.last_event = self.record(
            "evaluation",
            action,
            status=status,
            error=error,
            evolution_track=track,
            caused_by_event_ids=[program.last_event],
            inputs=[program.ref("candidate")],
            duration_seconds=evaluation.seconds if evaluation and receipt else None,
            details={
                "evaluation_stage": stage,
                "data_split": split,
                "result": result,
                "reason": reason,
            },
            extensions=private(receipt=receipt) if evaluation and receipt else {},
        )

    def record_adaptation(
        self,
        action: str,
        target: str,
        reason: str,
        *,
        track: str = "solution",
        subject: Program | None = None,
        causes: Sequence[str] = (),
        **state: Any,
    ) -> str:
        """Record that the search changes `target`, a part of itself, or decides not to."""
        return self.record(
            "adaptation",
            action,
            evolution_track=track,
            caused_by_event_ids=[*causes, *([subject.last_event] if subject else [])],
            inputs=[subject.ref("subject")] if subject else [],
            details={
                "target": target,
                "reason": reason,
                "state_changed": action not in ("trigger", "retain"),
            },
            extensions=private(**state) if state else {},
        )

    def record_memory(self, name: str, entry_type: str, content: Any, cause: str) -> str:
        """Record something that later prompts will quote."""
        details = {"memory_name": name, "entry_type": entry_type, "content": content}
        return self.record("memory", "write", caused_by_event_ids=[cause], details=details)

    def record_check(self, program: Program, fault: str | None, track: str = "solution") -> None:
        """Record a check of a candidate's form, which gives no score."""
        verdict = Evaluation(is_valid=fault is None, feedback=fault or "")
        self.record_evaluation(
            program, verdict, "validate", stage="verification", split=None, track=track
        )


def private(**values: Any) -> dict[str, Any]:
    """An event's `extensions`, in our namespace."""
    return {"evostudy": values}


def recorded_evaluation(event: Event) -> Evaluation:
    """The reverse of `Journal.record_evaluation`."""
    result = event.details["result"] or {"is_valid": False, "metrics": {}}
    return Evaluation(
        status="failed" if event.error else "completed",
        is_valid=result["is_valid"],
        combined_score=result["metrics"].get("combined_score"),
        metrics=result["metrics"],
        feedback=event.error.message if event.error else result["text_feedback"] or "",
        artifacts=result.get("artifacts", {}),
        reason=event.details["reason"],
        seconds=event.duration_seconds or 0.0,
    )


def _is_repeated(event: Event) -> bool:
    """Starts, ends and checkpoints belong to one process, not to the search."""
    return event.event_type not in ("run", "checkpoint") or event.action == "stop"


def _signature(
    event_type: str, action: str, inputs: Iterable[EntityRef], created: Iterable[Candidate]
) -> int:
    used = (reference.entity_id for reference in inputs)
    return hash((event_type, action, *used, *(candidate.content for candidate in created)))
