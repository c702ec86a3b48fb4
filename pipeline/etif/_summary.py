"""Deriving a document's summary from its events."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from msgspec.structs import astuple

from evostudy.pipeline.etif._conventions import SEARCH_STAGES
from evostudy.pipeline.etif._facts import CheckedEvent, Verdict
from evostudy.pipeline.etif._model import Candidate, StatusCounts, Summary, Usage, first_candidate


class Tally:
    def __init__(self) -> None:
        self._summary = Summary()
        self._types: dict[str, int] = defaultdict(int)
        self._stages: dict[str, int] = defaultdict(int)
        self._tool_statuses: dict[str, int] = defaultdict(int)
        self._not_solutions: set[str] = set()
        self._spent: list[Any] = []

    def add(
        self, event: CheckedEvent, created: Sequence[Candidate], verdict: Verdict | None
    ) -> None:
        kind = event.event_type
        self._types[kind] += 1
        for candidate in created:
            self._summary.candidate_count += 1
            if candidate.candidate_type != "solution":
                self._not_solutions.add(candidate.candidate_id)
        if kind == "evaluation":
            self._add_evaluation(event, verdict)
        elif kind == "model_call" or (kind == "agent" and event.action == "complete"):
            self._add_usage(event)
        elif event.is_tool_call:
            self._tool_statuses[event.status] += 1

    def summary(self) -> Summary:
        summary = self._summary
        summary.event_count = sum(self._types.values())
        summary.event_type_counts = dict(sorted(self._types.items()))
        summary.model_call_count = self._types.get("model_call", 0)
        summary.evaluation_count = sum(self._stages.values())
        summary.evaluation_stage_counts = dict(sorted(self._stages.items()))
        summary.tool_call_count = sum(self._tool_statuses.values())
        summary.tool_status_counts = StatusCounts(**self._tool_statuses)
        summary.usage = Usage(*self._spent) if self._spent else None
        return summary

    def _add_evaluation(self, event: CheckedEvent, verdict: Verdict | None) -> None:
        summary, stage = self._summary, event.details.evaluation_stage
        if event.status == "skipped":
            summary.skipped_evaluation_count += 1
        elif event.action == "reuse":
            summary.reused_evaluation_count += 1
        elif event.action == "evaluate":
            self._stages[stage or "search"] += 1
            summary.failed_evaluation_count += event.status == "failed"
            summary.invalid_evaluation_count += verdict is not None and verdict.is_valid is False

        if verdict is None or verdict.is_valid is False or verdict.metrics is None:
            return
        score = verdict.metrics.combined_score
        if score is None or (summary.best_score is not None and score <= summary.best_score):
            return
        judged = first_candidate(event.inputs)
        if stage in SEARCH_STAGES and judged is not None and judged not in self._not_solutions:
            summary.best_candidate_id, summary.best_score = judged, score

    def _add_usage(self, event: CheckedEvent) -> None:
        """One unknown amount makes its total unknown. A call that got no reply is not billed."""
        usage = event.details.usage
        if usage is None and event.event_type == "model_call" and event.status != "completed":
            return
        amounts = astuple(usage or Usage())
        self._spent = [
            None if total is None or amount is None else total + amount
            for total, amount in zip(self._spent or [0] * len(amounts), amounts, strict=True)
        ]
