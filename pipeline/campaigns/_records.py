"""The lines of a campaign's three journals. Their fields are a stored format."""

import time
from typing import Literal

import msgspec

from evostudy.pipeline.etif import Usage

Phase = Literal["bootstrap", "explore", "exploit"]
EventKind = Literal[
    "grammar_invalid",
    "duplicate_variant",
    "structure_variant_cap",
    "diversity_rejected",
    "repair_requested",
    "repaired",
    "transport_failed",
]


class _Stamped(msgspec.Struct, kw_only=True):
    created_unix_ms: int = msgspec.field(default_factory=lambda: time.time_ns() // 1_000_000)


class Proposal(msgspec.Struct):
    structure: str
    rationale: str = ""


class Tuning(_Stamped, kw_only=True):
    """A structure's result at L0."""

    objective: float | None
    """None unless a point was found that meets the proxy's constraints."""
    constraint: float | None
    """The best point's violation; None if no point was valid."""
    x: list[float]
    niche: str | None
    metrics: dict[str, float | None]
    requested_evaluations: int
    actual_evaluations: int
    worker_seconds: float


class Promotion(_Stamped, kw_only=True):
    """A structure's result at L1. The defaults describe a refinement that never returned."""

    role: Literal["leader", "niche", "control"]
    after_candidates: int
    requested_evaluations: int
    actual_evaluations: int | None = None
    worker_seconds: float | None = None
    objective: float | None = None
    violation: float | None = None
    threshold_passed: bool = False
    failure: str | None = "interrupted"
    x: list[float] = []
    metrics: dict[str, float | None] = {}


class Candidate(msgspec.Struct, kw_only=True):
    """A payload of `archive.jsonl`. A later one with the same `variant_key` revises it."""

    variant_key: str
    """The structure."""
    structure_key: str
    """Its family."""
    accepted_index: int
    proposal_attempt: int
    strategy: str
    rationale: str
    cache_hit: bool
    """Whether an earlier attempt at this run had tuned it."""
    l0: Tuning
    l1: Promotion | None = None

    @property
    def l0_score(self) -> float | None:
        """Scores are negated objectives, so more is better."""
        return None if self.l0.objective is None else -self.l0.objective

    @property
    def l1_score(self) -> float | None:
        """None unless it passed: a solution that breaks the model's rules has no score."""
        if self.l1 is None or self.l1.objective is None or not self.l1.threshold_passed:
            return None
        return -self.l1.objective

    @property
    def surrogate_gap(self) -> float | None:
        """How much the proxy promised beyond what the refinement kept."""
        promised, kept = self.l0_score, self.l1_score
        return None if promised is None or kept is None else promised - kept


class Event(_Stamped):
    """A line of `proposal_log.jsonl`."""

    proposal_attempt: int
    kind: EventKind
    variant_key: str | None
    detail: str


class Question(msgspec.Struct, kw_only=True):
    protocol_version: int = 1
    call_id: str
    proposal_attempt: int
    accepted_candidates: int
    accepted_candidates_target: int
    phase: Phase
    system: str
    user: str
    subject_sha256: str
    """Of the structures that were accepted before."""


class Answer(msgspec.Struct, kw_only=True):
    model: str
    candidates: list[Proposal]
    """Empty if the reply could not be read."""
    usage: Usage | None
    """None if no language model wrote the reply."""
    replayed_usage: Usage | None = None
    error: str | None = None

    @property
    def spent(self) -> Usage:
        return self.usage or Usage(0, 0, 0, 0.0)


class Exchange(_Stamped, kw_only=True):
    """A line of `agent_log.jsonl`."""

    request: Question
    raw_response: str
    response: Answer
    repair: bool
    latency_seconds: float
    charged: Usage
    """What counted against the budget, which is an estimate where the server gave no figure."""
