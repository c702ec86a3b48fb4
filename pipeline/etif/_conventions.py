"""The rules that each type of event adds to the guarantees."""

from dataclasses import dataclass, field

import msgspec

from evostudy.pipeline.etif._errors import Report
from evostudy.pipeline.etif._facts import NULL, CheckedEvent, ToolCounts, Verdict, decode_verdict
from evostudy.pipeline.etif._model import first_candidate

SEARCH_STAGES = ("search", None)


@dataclass(slots=True)
class _ToolUse:
    """The tool events of one model call, beside the number that the call declares."""

    declared: int | None
    event_ids: list[str] = field(default_factory=list)


class Conventions:
    def __init__(self, report: Report) -> None:
        self._report = report
        self._invalid: set[str] = set()
        self._call_events: dict[str, str] = {}
        """The event of each model call, by call id."""
        self._tool_use: dict[str, _ToolUse] = {}
        """By the model call's event id."""
        self._checks = {
            "selection": self._selection,
            "model_call": self._model_call,
            "tool": self._tool,
            "proposal": self._proposal,
            "population": self._population,
        }

    def check(self, event: CheckedEvent) -> Verdict | None:
        """Report what `event` breaks. Returns the verdict of a completed evaluation."""
        if event.error is None:
            if event.status == "failed":
                self._report(event.event_id, "status", "it failed, so it needs an error")
        elif event.status == "completed":
            self._report(event.event_id, "status", "it completed, so its error must be null")
        if event.event_type == "evaluation":
            return self._evaluation(event)
        if check := self._checks.get(event.event_type):
            check(event)
        return None

    def _evaluation(self, event: CheckedEvent) -> Verdict | None:
        event_id, facts = event.event_id, event.details
        if facts.evaluation_stage == "final":
            self._final_evaluation(event)
        if facts.result == NULL:
            if event.status == "completed" and event.action == "evaluate":
                self._report(event_id, "evaluation-result", "it completed, so it needs a result")
            return None
        if event.status != "completed":
            finding = f"its status is {event.status}, so its result must be null"
            self._report(event_id, "evaluation-result", finding)
            return None
        try:
            verdict = decode_verdict(facts.result)
        except msgspec.ValidationError as error:
            self._report(event_id, "evaluation-result", f"its result is malformed: {error}")
            return None
        matters = verdict.is_valid is False or self._invalid
        if matters and facts.evaluation_stage in SEARCH_STAGES:
            self._remember(first_candidate(event.inputs), verdict)
        return verdict

    def _remember(self, candidate_id: str | None, verdict: Verdict) -> None:
        if candidate_id is not None and verdict.is_valid is False:
            self._invalid.add(candidate_id)
        elif verdict.is_valid:
            self._invalid.discard(candidate_id)

    def _final_evaluation(self, event: CheckedEvent) -> None:
        if first_candidate(event.inputs, "frozen_winner") is None:
            finding = "a final evaluation needs an input in the role frozen_winner"
            self._report(event.event_id, "frozen-winner", finding)
        if first_candidate(event.outputs, "created") is not None:
            self._report(event.event_id, "frozen-winner", "a final evaluation creates no candidate")

    def _selection(self, event: CheckedEvent) -> None:
        if not self._invalid:
            return
        chosen = {
            event.details.parent_candidate_id,
            *(event.details.inspiration_candidate_ids or ()),
        }
        for reference in event.inputs + event.outputs:
            if reference.role in ("parent", "inspiration"):
                chosen.add(reference.entity_id)
        for candidate_id in sorted(self._invalid.intersection(chosen)):
            finding = f"it selects {candidate_id!r}, which was judged invalid"
            self._report(event.event_id, "invalid-excluded", finding)

    def _population(self, event: CheckedEvent) -> None:
        facts = event.details
        if event.status != "completed":
            return
        if event.action == "migrate" and NULL in (
            facts.source_location,
            facts.destination_location,
        ):
            finding = "it needs a source_location and a destination_location"
            self._report(event.event_id, "migration", finding)
        if event.action == "admit" and self._invalid and facts.decision != "rejected":
            candidate_id = first_candidate(event.inputs)
            if candidate_id in self._invalid:
                finding = f"it admits {candidate_id!r}, which was judged invalid"
                self._report(event.event_id, "invalid-excluded", finding)

    def _model_call(self, event: CheckedEvent) -> None:
        call_id, tooling = event.details.call_id, event.details.tooling
        # An interrupted call has no reply, so a later process may make it again.
        if call_id is not None and event.status != "interrupted":
            first = self._call_events.setdefault(call_id, event.event_id)
            if first != event.event_id:
                finding = f"the call {call_id!r} is already recorded by {first}"
                self._report(event.event_id, "model-call-once", finding)
        if tooling is not None:
            self._tool_use[event.event_id] = _ToolUse(tooling.call_count)
            if not _adds_up(tooling):
                finding = "the counts in tooling disagree with its status_counts"
                self._report(event.event_id, "tool-counts", finding)

    def _tool(self, event: CheckedEvent) -> None:
        event_id, facts = event.event_id, event.details
        if event.action != "execute":
            return
        has_artifact = facts.result_artifact is not None
        if event.status == "failed" and (has_artifact or facts.result != NULL):
            self._report(event_id, "tool-result", "it failed, so its result must be null")
        if has_artifact and facts.result_media_type is None:
            self._report(event_id, "tool-result", "a result_artifact needs a result_media_type")
        if facts.round is not None and facts.round < 1:
            self._report(event_id, "tool-order", "rounds count from 1")
        if facts.model_call_id is None:
            return
        call_event = self._call_events.get(facts.model_call_id)
        if call_event is None or call_event not in event.caused_by_event_ids:
            finding = f"it is not caused by a model call with the id {facts.model_call_id!r}"
            self._report(event_id, "tool-cause", finding)
            return
        use = self._tool_use.setdefault(call_event, _ToolUse(None))
        use.event_ids.append(event_id)
        count = len(use.event_ids)
        if facts.call_index != count:
            self._report(
                event_id, "tool-order", f"its call_index is {facts.call_index}, not {count}"
            )
        if use.declared is not None and count > use.declared:
            finding = f"{call_event} declares only {use.declared} tool calls"
            self._report(event_id, "tool-counts", finding)

    def _proposal(self, event: CheckedEvent) -> None:
        for cause in event.caused_by_event_ids:
            if (use := self._tool_use.get(cause)) is None:
                continue
            cited = len(set(use.event_ids).intersection(event.caused_by_event_ids))
            if cited < (due := use.declared or len(use.event_ids)):
                finding = f"it depends on {cited} of the {due} tool calls of {cause}"
                self._report(event.event_id, "tool-cause", finding)


def _adds_up(tooling: ToolCounts) -> bool:
    counts = tooling.status_counts
    return counts is None or (
        tooling.call_count in (None, sum(msgspec.structs.astuple(counts)))
        and tooling.successful_call_count in (None, counts.completed)
        and tooling.failed_call_count in (None, counts.failed)
    )
