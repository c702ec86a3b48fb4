"""Reading the evolution trace of OpenEvolve 0.4."""

import heapq
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct, field

from evostudy.pipeline.etif._files import CHECKPOINTS_FOLDER
from evostudy.pipeline.etif._model import EventError, EventRow, Name, Natural, Run, Usage
from evostudy.pipeline.etif._recording import Recording
from evostudy.pipeline.etif._secrets import Redactor, read_config
from evostudy.pipeline.etif._timeline import EventFields, timestamp
from evostudy.pipeline.etif.legacy._projection import (
    Projection,
    projected_sections,
    typed,
    typed_file,
    typed_lines,
)

_OPERATORS = {"diff": "mutate", "full_rewrite": "rewrite"}


class _TokenUsage(Usage):
    model: str | None = None


class _Iteration(Struct, kw_only=True):
    iteration: Natural
    timestamp: Annotated[float, Meta(ge=0, le=1e11)] | None = None
    island_id: int | None = None
    prompt: Any = None
    llm_response: str | None = None


class _Metadata(Struct):
    token_usage: _TokenUsage | None = None
    llm_model: str | None = None
    evolution_mode: str | None = None
    changes: Any = None
    iteration_time: float | None = None


class _Child(_Iteration, kw_only=True):
    parent_id: Name
    child_id: Name
    parent_metrics: dict[str, Any] = {}
    child_metrics: dict[str, Any] = {}
    parent_code: str | None = None
    child_code: str | None = None
    generation: Natural | None = None
    artifacts: dict[str, Any] | None = None
    metadata: _Metadata = field(default_factory=_Metadata)


class _Failure(_Iteration, kw_only=True):
    error: str | None = None
    parent_id: str | None = None
    token_usage: _TokenUsage | None = None


class _Program(Struct):
    """A program as a checkpoint stores it."""

    code: str | None = None
    parent_id: str | None = None


def read_openevolve_run(file: Path, traces: list[Any] | None = None) -> Recording:
    """A trace, with the failures and checkpoints beside it. `traces` are a JSON file's rows."""
    folder = file.parent
    redact = Redactor(read_config(folder))
    stem = Path(file.name.removesuffix(".gz")).stem
    logs = [folder / f"{stem}_failures{suffix}" for suffix in (".jsonl", ".jsonl.gz")]

    def rows() -> Iterator[EventRow]:
        children: Iterable[_Child] = (
            typed_lines(file, _Child, redact)
            if traces is None
            else typed(traces, list[_Child], redact, file)
        )
        failures = [typed_lines(log, _Failure, redact) for log in logs if log.is_file()]
        trace = _Trace(folder, redact)
        merged: Iterable[_Child | _Failure] = heapq.merge(
            children, *failures, key=lambda row: row.timestamp or 0
        )
        for row in merged:
            yield from trace.child(row) if isinstance(row, _Child) else trace.failure(row)

    return Recording(
        folder, rows, projected_sections(Run(scaffold="openevolve"), "evolution_trace")
    )


class _Trace:
    def __init__(self, folder: Path, redact: Redactor) -> None:
        self._timeline = Projection()
        self._redact = redact
        self._is_first = True
        saved = sorted(folder.glob(f"{CHECKPOINTS_FOLDER}/checkpoint_*/programs/*.json"))
        self._saved = {file.stem: file for file in saved}

    def child(self, row: _Child) -> Iterator[EventRow]:
        if not self._timeline.knows(row.parent_id):
            yield from self._parent(row)
        self._is_first = False
        metadata = row.metadata
        calls = self._model_calls(row, metadata.token_usage, metadata.llm_model)
        yield from calls
        timing = {"changes": metadata.changes, "iteration_time": metadata.iteration_time}
        proposal = self._timeline.proposal(
            _OPERATORS.get(metadata.evolution_mode or "", "generate"),
            row.child_id,
            row.child_code or self._stored(row.child_id).code,
            [row.parent_id],
            row.generation,
            {"island": row.island_id},
            **_when(row)
            | {
                "caused_by_event_ids": [call.event_id for call in calls],
                "extensions": {"openevolve": timing},
            },
        )
        yield proposal
        yield self._timeline.evaluation(
            proposal, row.child_metrics, None, artifacts=row.artifacts or {}
        )

    def failure(self, row: _Failure) -> Iterator[EventRow]:
        calls = self._model_calls(row, row.token_usage, None)
        yield from calls
        fields: EventFields = {
            "status": "failed",
            "error": EventError("IterationFailed", row.error or ""),
            "caused_by_event_ids": [call.event_id for call in calls],
            "extensions": {"openevolve": {"parent_id": row.parent_id, "island_id": row.island_id}},
        }
        yield self._timeline.event("proposal", "generate", **_when(row) | fields)

    def _parent(self, row: _Child) -> Iterator[EventRow]:
        """Seeds and migrants have no row: they are known from their children's."""
        stored = self._stored(row.parent_id)
        is_seed = self._is_first and row.generation == 1
        origin = stored.parent_id
        proposal = self._timeline.proposal(
            "initialize" if is_seed else "snapshot",
            row.parent_id,
            row.parent_code or stored.code,
            [origin] if origin and self._timeline.knows(origin) else [],
            row.generation - 1 if row.generation else None,
            {} if is_seed else {"origin": "unrecorded"},
            iteration=0 if is_seed else None,
        )
        yield proposal
        action = "evaluate" if is_seed else "reuse"
        yield self._timeline.evaluation(proposal, row.parent_metrics, None, action)

    def _model_calls(
        self, row: _Iteration, usage: _TokenUsage | None, model: str | None
    ) -> list[EventRow]:
        """The iteration's model call, if the row holds any evidence of one."""
        if row.prompt is None and row.llm_response is None and usage is None:
            return []
        fields = _when(row)
        fields["details"] = {
            "purpose": "proposal",
            "call_id": None,
            "model": model or (usage.model if usage else None),
            "prompt": row.prompt,
            "response": row.llm_response,
            "usage": usage
            and Usage(usage.prompt_tokens, usage.completion_tokens, usage.total_tokens),
        }
        return [self._timeline.event("model_call", "generate", **fields)]

    def _stored(self, program_id: str) -> _Program:
        file = self._saved.get(program_id)
        if file is None:
            return _Program()
        return typed_file(file, _Program, self._redact)


def _when(row: _Iteration) -> EventFields:
    moment = (
        None if row.timestamp is None else timestamp(datetime.fromtimestamp(row.timestamp, UTC))
    )
    return {"iteration": row.iteration, "recorded_at": moment}
