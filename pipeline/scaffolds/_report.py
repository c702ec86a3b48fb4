"""What a run's trajectory proves: its counts, its best score and its convergence."""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from evostudy.pipeline import etif
from evostudy.pipeline.results import Best, Column, Outcome, Status, Usage, write_table
from evostudy.pipeline.scaffolds.models import add_usage

_COLUMNS = ("evaluations", "elapsed_seconds", "best_quality", "model_calls", "tokens", "dollars")
_FILES = {
    "trajectory": etif.STREAM_FILE,
    "tool_calls": etif.TOOL_LEDGER_FILE,
    "convergence": "convergence.csv",
    "config": "config.yaml",
}


@dataclass
class Tally:
    """Totals over all segments of a trajectory. The time between segments does not count."""

    evaluations: int = 0
    validation_evaluations: int = 0
    model_calls: int = 0
    abandoned_calls: int = 0
    usage: etif.Usage | None = None
    """None until a language model or an agent has answered."""
    best_score: float | None = None
    elapsed_seconds: float = 0.0
    improvements: list[tuple[Any, ...]] = field(default_factory=list)
    _clock: datetime | None = None

    @classmethod
    def read(cls, folder: Path) -> "Tally":
        tally = cls()
        for event in etif.read_rows(folder) if (folder / etif.STREAM_FILE).is_file() else ():
            tally.add(event)
        return tally

    def add(self, event: etif.Event) -> None:
        now = datetime.fromisoformat(event.recorded_at or "")
        if self._clock is not None and (event.event_type, event.action) != ("run", "resume"):
            self.elapsed_seconds += max(0.0, (now - self._clock).total_seconds())
        self._clock = now
        match event.event_type, event.action, event.status:
            case "model_call", _, "interrupted":
                self.abandoned_calls += 1
            case "model_call", _, _:
                self.model_calls += 1
                self._add_usage(event.details["usage"])
            case "agent", "complete", _:
                self._add_usage(event.details["usage"] or {})
            case "evaluation", "evaluate", "completed" | "failed":
                self._add_evaluation(event.details)

    def row(self) -> tuple[Any, ...]:
        """A row of `convergence.csv`."""
        quality = None if self.best_score is None else 0.0 - self.best_score
        usage = self.usage or etif.Usage()
        spent = (self.model_calls, usage.total_tokens, usage.cost_usd)
        return (self.evaluations, round(self.elapsed_seconds, 3), quality, *spent)

    def _add_usage(self, recorded: dict[str, Any] | None) -> None:
        if recorded is not None:
            usage = msgspec.convert(recorded, etif.Usage)
            self.usage = usage if self.usage is None else add_usage(self.usage, usage)

    def _add_evaluation(self, details: dict[str, Any]) -> None:
        self.validation_evaluations += details["evaluation_stage"] == "validation"
        if details["evaluation_stage"] != "search":
            return
        self.evaluations += 1
        if (result := details["result"]) and result["is_valid"]:
            score = result["metrics"]["combined_score"]
            if self.best_score is None or score > self.best_score:
                self.best_score = score
                self.improvements.append(self.row())


def report(folder: Path, status: Status, reason: str) -> Outcome:
    """Write `convergence.csv`, and fill in all of an outcome that the trajectory gives."""
    tally = Tally.read(folder)
    columns = zip(*_before_any_spending(tally), tally.row(), strict=True)
    write_table(folder / _FILES["convergence"], dict(zip(_COLUMNS, columns, strict=True)))
    usage = None
    if (spent := tally.usage) is not None:
        usage = Usage(
            tally.model_calls, spent.prompt_tokens, spent.completion_tokens, spent.cost_usd
        )
    return Outcome(
        status=status,
        termination_reason=reason,
        actual_evaluations=tally.evaluations,
        known_evaluations_lower_bound=tally.evaluations,
        best=None if tally.best_score is None else Best([], 0.0 - tally.best_score),
        feasible_results=int(tally.best_score is not None),
        objectives=[Column("objective", "Negated score")],
        artifacts={role: name for role, name in _FILES.items() if (folder / name).is_file()},
        convergence_metrics=list(_COLUMNS[2:]),
        usage=usage,
        details={
            "validation_evaluations": tally.validation_evaluations,
            "abandoned_model_calls": tally.abandoned_calls,
        },
    )


def salvage(folder: Path) -> Outcome:
    """A killed run may have evaluated more than its trajectory shows."""
    return msgspec.structs.replace(report(folder, "interrupted", "killed"), actual_evaluations=None)


def _before_any_spending(tally: Tally) -> list[tuple[Any, ...]]:
    """The rows of improvements. Where a run has tokens or dollars, its seed cost zero of them."""
    *_, tokens, dollars = tally.row()
    zeros = (None if tokens is None else 0, None if dollars is None else 0.0)
    has_calls = tally.model_calls > 0
    return [(*row[:4], *zeros) if has_calls and not row[3] else row for row in tally.improvements]
