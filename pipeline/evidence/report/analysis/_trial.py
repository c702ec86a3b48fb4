"""One planned run, reduced to what the analysis needs."""

import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pyarrow as pa

from evostudy.pipeline.evidence._record import ArmRecord, CellRecord
from evostudy.pipeline.evidence.statistics import Floats
from evostudy.pipeline.results import Manifest, Run, Status

EVALUATIONS = "evaluations"
BEST = "best_quality"

RESOURCES = {
    EVALUATIONS: EVALUATIONS,
    "model_calls": "model_calls",
    "tokens": "tokens",
    "dollars": "dollars",
    "wall_seconds": "elapsed_seconds",
}
"""The convergence column of each budget key. A common budget prefers the earlier keys."""

MODEL_RESOURCES = ("model_calls", "tokens", "dollars")

_NO_RUN = Manifest(schema_version=1)


@dataclass(frozen=True, slots=True)
class Trial:
    cell: CellRecord
    arm: ArmRecord
    status: Status | Literal["missing"] = "missing"
    manifest: Manifest = field(default_factory=lambda: _NO_RUN)
    log: dict[str, Floats] = field(default_factory=dict)
    """The convergence columns that have values. `best_quality` never rises, and starts at `inf`."""
    run: Run | None = None
    """Kept only if the run has more to show than its convergence."""
    invalid_evaluations: int | None = None

    @property
    def scored(self) -> bool:
        return self.status not in ("missing", "skipped")

    @property
    def completed(self) -> bool:
        return self.status == "completed"

    @property
    def selection_value(self) -> tuple[float, float]:
        """Orders runs by their winners: on validation data if there is any, never on final data."""
        winner = self.manifest.winner
        if winner is None or not self.completed:
            return math.inf, math.inf
        return math.inf if winner.validation is None else winner.validation, winner.train

    def total(self, resource: str) -> float | None:
        """How much of a resource the whole run used; None if that is unknown or does not apply."""
        usage = self.manifest.usage
        if resource == EVALUATIONS:
            return self.manifest.actual_evaluations
        if resource == "wall_seconds":
            # The log's clock leaves out compiling and selection, as the time limit does.
            clock = self.log.get(RESOURCES[resource])
            return self.manifest.elapsed_seconds if clock is None else float(clock[-1])
        if usage is None:
            return None
        if resource == "tokens":
            sent, received = usage.input_tokens, usage.output_tokens
            return None if sent is None or received is None else sent + received
        return usage.model_calls if resource == "model_calls" else usage.dollars


def read_trial(cell: CellRecord, arm: ArmRecord, run: Run | None) -> Trial:
    if run is None:
        return Trial(cell, arm)
    manifest, roles = run.manifest, run.manifest.links.keys()
    log = number_columns(run.table("convergence")) if "convergence" in roles else {}
    if BEST in log:
        log[BEST] = np.minimum.accumulate(np.where(np.isfinite(log[BEST]), log[BEST], math.inf))
    elif manifest.best and manifest.best.y is not None and manifest.actual_evaluations:
        log = {EVALUATIONS: np.array([manifest.actual_evaluations], dtype=float)}
        log[BEST] = np.array([manifest.best.y])
    has_more = roles - {"convergence", "retries"}
    stated = run.fields.get("invalid_evaluations")
    invalid = stated if type(stated) is int and 0 <= stated < 2**53 else None
    return Trial(cell, arm, manifest.status, manifest, log, run if has_more else None, invalid)


def number_columns(table: pa.Table) -> dict[str, Floats]:
    """The columns of a table that hold numbers or flags. An empty cell is NaN."""
    kinds = pa.float64(), pa.int64(), pa.bool_()
    return {
        name: column.to_numpy().astype(float)
        for name, column in zip(table.column_names, table.columns, strict=True)
        if column.type in kinds
    }
