"""What a method reports about one run. Every objective value here is minimized."""

from typing import Any, Literal

import msgspec

from evostudy.pipeline.results._figures import Extras

Status = Literal["completed", "skipped", "cancelled", "timed_out", "failed", "interrupted"]


class Column(msgspec.Struct, omit_defaults=True):
    """An objective or a descriptor, as the CSV files name it."""

    column: str
    label: str
    unit: str | None = None
    bounds: tuple[float, float] | None = None


class Best(msgspec.Struct):
    """The best feasible point on the search data. A program has no coordinates: `x` is empty."""

    x: list[float]
    y: float
    retry_id: int = 0


class Winner(msgspec.Struct, omit_defaults=True):
    """The one solution that a run sends to the final test: a point or a program."""

    train: float
    validation: float | None = None
    x: list[float] | None = None
    program: str | None = None
    """The source text."""
    candidate_id: str | None = None
    draw: int | None = None
    """Where the search data is redrawn: the draw that gave `train`."""


class FinalScore(msgspec.Struct):
    """A winner's result on the final data."""

    value: float | None
    """None if the winner is invalid there."""
    metrics: dict[str, float] = {}
    error: str | None = None


class Usage(msgspec.Struct):
    """What a run spent on a language model. Unknown is None."""

    model_calls: int
    input_tokens: int | None = None
    output_tokens: int | None = None
    dollars: float | None = None


class RunError(msgspec.Struct):
    """Why a run did not complete."""

    error_type: str
    message: str
    traceback: str | None = None


class Outcome(msgspec.Struct, kw_only=True):
    """The part of `run.json` that only the method knows."""

    status: Status
    termination_reason: str
    """A short machine-readable cause, such as `evaluations`, `target` or `wall_seconds`."""
    formulation: str = "single_objective"
    actual_evaluations: int | None = None
    known_evaluations_lower_bound: int = 0
    """What verified records prove, for when `actual_evaluations` is unknown."""
    best: Best | None = None
    feasible_results: int = 0
    winner: Winner | None = None
    optimum: float | None = None
    """The problem's known minimum. Reports use it; methods never see it."""
    objectives: list[Column] = msgspec.field(
        default_factory=lambda: [Column("objective", "Objective")]
    )
    descriptors: list[Column] = []
    artifacts: dict[str, str] = {}
    """Files by role, relative to the run folder."""
    convergence_metrics: list[str] = msgspec.field(default_factory=lambda: ["best_quality"])
    extras: Extras | None = None
    """Tables for the bundle to combine, and figures for it to draw. See `with_extras`."""
    usage: Usage | None = None
    error: RunError | None = None
    workers: int = 1
    details: dict[str, Any] = {}
    """Further top-level keys of the manifest."""
    runner: dict[str, Any] = {}
    """Further keys under the manifest's `runner`."""
