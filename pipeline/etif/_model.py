"""The records of ETIF v1.1. The published JSON Schema is generated from them."""

from typing import Annotated, Any, Final, Literal

from msgspec import Meta, Struct
from msgspec.structs import astuple

SCHEMA_VERSION: Final = "ETIF-v1.1"
ROW_SCHEMA_VERSION: Final = "trajectory-event-v1"

EventType = Literal[
    "selection",
    "model_call",
    "proposal",
    "evaluation",
    "population",
    "adaptation",
    "agent",
    "tool",
    "memory",
    "run",
    "checkpoint",
]
Status = Literal["completed", "failed", "skipped", "interrupted"]
Name = Annotated[str, Meta(min_length=1)]
Natural = Annotated[int, Meta(ge=0)]
Amount = Annotated[float, Meta(ge=0)]


class Component(Struct, gc=False):
    """The part of a scaffold that acted."""

    role: Name
    name: str | None


class EntityRef(Struct, gc=False):
    """Something that an event used or made. A reference of type `candidate` must resolve."""

    entity_type: Name
    entity_id: Name
    role: Name


def candidate_ref(candidate_id: str, role: str) -> EntityRef:
    """A reference to a candidate, for an event's `inputs` or `outputs`."""
    return EntityRef("candidate", candidate_id, role)


def first_candidate(references: list[EntityRef], role: str | None = None) -> str | None:
    """The id of the first candidate referred to, in `role` if one is given."""
    for reference in references:
        if reference.entity_type == "candidate" and role in (None, reference.role):
            return reference.entity_id
    return None


class EventError(Struct, gc=False):
    """Why an operation did not run to its end."""

    error_type: Name
    message: str
    traceback: str | None = None


class Artifact(Struct, gc=False):
    """A file named after its contents. The path is relative to the trajectory's folder."""

    path: Name
    sha256: str
    size_bytes: Natural


class Usage(Struct, gc=False):
    """What a model call or an agent session spent. Unknown is null."""

    prompt_tokens: Natural | None = None
    completion_tokens: Natural | None = None
    total_tokens: Natural | None = None
    cost_usd: Amount | None = None


class EvaluationResult(Struct):
    """An evaluator's verdict. `metrics.combined_score` is maximized."""

    is_valid: bool | None
    metrics: dict[str, Any]
    artifacts: dict[str, Any] = {}
    text_feedback: str | None = None


class StatusCounts(Struct, gc=False):
    """How many operations ended in each status."""

    completed: Natural = 0
    failed: Natural = 0
    skipped: Natural = 0
    interrupted: Natural = 0


class Tooling(Struct, kw_only=True):
    """What happened inside one logical model call."""

    enabled: bool
    available_tools: list[str]
    round_count: Natural
    max_rounds: Natural
    llm_round_count: Natural
    call_count: Natural
    status_counts: StatusCounts
    successful_call_count: Natural
    failed_call_count: Natural
    llm_duration_seconds: Amount
    tool_duration_seconds: Amount
    error_count: Natural
    errors: list[EventError]


class Candidate(Struct, kw_only=True):
    """An evolvable object: a `solution`, a `search_strategy`, `guidance` or any other type."""

    candidate_id: Name
    candidate_type: Name
    generation: Natural | None
    parent_ids: list[Name]
    created_by_event_id: Name
    content: Any
    attributes: dict[str, Any]


def new_candidate(
    candidate_id: str,
    content: Any,
    *,
    generation: int | None,
    parent_ids: list[str] | None = None,
    candidate_type: str = "solution",
    attributes: dict[str, Any] | None = None,
) -> Candidate:
    """A candidate for `emit`, which fills in the event that creates it."""
    return Candidate(
        candidate_id=candidate_id,
        candidate_type=candidate_type,
        generation=generation,
        parent_ids=parent_ids or [],
        created_by_event_id="",
        content=content,
        attributes=attributes or {},
    )


class Event(Struct, forbid_unknown_fields=True):
    """One behaviour. Every key is always present; what does not apply is null or empty."""

    event_id: Name
    sequence: Natural
    recorded_at: str | None
    iteration: Natural | None
    attempt_number: Natural | None
    evolution_track: Name | None
    event_type: EventType
    action: Name
    status: Status
    component: Component | None
    caused_by_event_ids: list[str]
    inputs: list[EntityRef]
    outputs: list[EntityRef]
    duration_seconds: Amount | None
    error: EventError | None
    details: dict[str, Any]
    extensions: dict[str, Any]

    @property
    def is_tool_call(self) -> bool:
        return self.event_type == "tool" and self.action == "execute"


class EventRow(Event):
    """A line of the raw stream: an event, with the candidates that it creates."""

    schema_version: Literal["trajectory-event-v1"]
    new_candidates: list[Candidate] = []


def without_candidates(row: EventRow) -> Event:
    """A row's event, as a document holds it."""
    return Event(*astuple(row)[: len(Event.__struct_fields__)])


class Segment(Struct, kw_only=True):
    """The events of one process: from a `run/start` or `run/resume` up to the next."""

    first_sequence: Natural | None = None
    last_sequence: Natural | None = None
    started_at: str | None = None
    ended_at: str | None = None
    status: str | None = None


class Run(Struct, kw_only=True):
    """Identity and lifecycle, derived from the `run` events."""

    run_id: str | None = None
    scaffold: str | None = None
    task: str | None = None
    model: str | None = None
    seed: int | None = None
    status: str | None = None
    termination_reason: str | None = None
    started_at: str | None = None
    ended_at: str | None = None
    winner_candidate_id: str | None = None
    segments: list[Segment] = []


class AgentSession(Struct, kw_only=True):
    """The receipt of an external agent, derived from the `agent` events."""

    session_id: str | None = None
    agent_name: str | None = None
    status: Status | None = None
    started_by_event_id: str | None = None
    ended_by_event_id: str | None = None
    exit_code: int | None = None
    turns: Natural | None = None
    usage: Usage | None = None
    native_trace: Artifact | None = None
    native_trace_format: str | None = None


class Provenance(Struct, kw_only=True):
    """SHA-256 digests, in hexadecimal, of what decided the run."""

    config_sha256: str | None = None
    task_sha256: str | None = None
    card_sha256: str | None = None
    component_sha256: dict[str, str] = {}


class Summary(Struct, kw_only=True):
    """Counts and the best search result, derived from the events."""

    event_count: Natural = 0
    candidate_count: Natural = 0
    event_type_counts: dict[str, int] = {}
    model_call_count: Natural = 0
    evaluation_count: Natural = 0
    evaluation_stage_counts: dict[str, int] = {}
    reused_evaluation_count: Natural = 0
    skipped_evaluation_count: Natural = 0
    failed_evaluation_count: Natural = 0
    invalid_evaluation_count: Natural = 0
    tool_call_count: Natural = 0
    tool_status_counts: StatusCounts | None = None
    usage: Usage | None = None
    best_candidate_id: str | None = None
    best_score: float | None = None


class EvolutionaryTrajectory(Struct):
    """An ETIF v1.1 document."""

    schema_version: Literal["ETIF-v1.1"]
    run: Run
    candidates: list[Candidate]
    events: list[Event]
    agent_sessions: list[AgentSession]
    provenance: Provenance
    summary: Summary
    extensions: dict[str, Any]
