"""Writing ETIF v0.1, which has a step per program and no place for most events."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import IO, Any

from evostudy.pipeline.etif._conventions import SEARCH_STAGES
from evostudy.pipeline.etif._files import encode
from evostudy.pipeline.etif._model import (
    Candidate,
    EventRow,
    Run,
    Summary,
    Usage,
    first_candidate,
)
from evostudy.pipeline.etif._recording import Recording
from evostudy.pipeline.etif.legacy._v01_reader import UNKNOWN, V01_VERSION

_ROLES = ("population", "selection_policy", "prompt_builder", "proposer", "evaluator", "memory")


@dataclass(slots=True)
class _Fate:
    """What later events say of a program. Its step must hold it."""

    metrics: dict[str, float] | None = None
    valid: bool = False
    feedback: str | None = None
    new_best: bool = False
    admitted: bool | None = None


def write_v01(recording: Recording, run: Run, summary: Summary, output: IO[bytes]) -> None:
    """Write the solutions of a recording that has passed its audit."""
    fates, components = _survey(recording, summary.event_count)
    usage = summary.usage or Usage()
    best = fates.get(summary.best_candidate_id or "")
    head = {
        "schema_version": V01_VERSION,
        "run_id": run.run_id,
        "scaffold": _known(
            name=run.scaffold or UNKNOWN, components=components, model=run.model, seed=run.seed
        ),
        "task": {"name": run.task or UNKNOWN, "metric": "combined_score", "direction": "maximize"},
        "final_metrics": _known(
            evaluations=summary.evaluation_stage_counts.get("search", 0),
            best_id=summary.best_candidate_id,
            best_score=summary.best_score,
            best_metrics=best.metrics if best else None,
            total_cost_usd=usage.cost_usd,
            total_prompt_tokens=usage.prompt_tokens,
            total_completion_tokens=usage.completion_tokens,
        ),
    }
    output.write(encode(_known(**head)).removesuffix(b"}") + b',"steps":[')
    steps = _steps(recording, summary.event_count, fates, components["evaluator"])
    for number, step in enumerate(steps, 1):
        output.write((b",\n" if number > 1 else b"\n") + encode({"step_id": number} | step))
    output.write(b"\n]}\n")


def _survey(recording: Recording, count: int) -> tuple[dict[str, _Fate], dict[str, str]]:
    fates: dict[str, _Fate] = {}
    components = dict.fromkeys(_ROLES, UNKNOWN)
    best = float("-inf")
    for row in islice(recording.rows(), count):
        if row.component and row.component.name and row.component.role in components:
            components[row.component.role] = row.component.name
        for candidate in row.new_candidates:
            if candidate.candidate_type == "solution":
                fates[candidate.candidate_id] = _Fate()
        fate = fates.get(first_candidate(row.inputs) or "")
        if fate is None or row.status != "completed":
            continue
        if row.event_type == "population" and row.action in ("admit", "reject"):
            fate.admitted = row.action == "admit" and row.details.get("decision") != "rejected"
        elif _is_search_evaluation(row) and (result := row.details.get("result")):
            metrics = result.get("metrics") or {}
            fate.metrics = {k: float(v) for k, v in metrics.items() if isinstance(v, int | float)}
            fate.valid = result.get("is_valid") is not False
            feedback = result.get("text_feedback")
            fate.feedback = str(feedback) if feedback else None
            if fate.valid and (score := fate.metrics.get("combined_score", best)) > best:
                fate.new_best, best = True, score
    return fates, components


def _steps(
    recording: Recording, count: int, fates: dict[str, _Fate], evaluator: str
) -> Iterator[dict[str, Any]]:
    iteration = 0
    for row in islice(recording.rows(), count):
        iteration = iteration if row.iteration is None else row.iteration
        when = _known(iteration=iteration, timestamp=row.recorded_at)
        for candidate in row.new_candidates:
            if candidate.candidate_id in fates:
                kind = "seed" if row.action == "initialize" else "candidate"
                yield when | {"kind": kind} | _program(candidate, fates, evaluator)
        if _is_search_evaluation(row) and (row.status != "completed" or not row.inputs):
            event = {"type": str(row.details.get("reason") or row.status)}
            yield when | {"kind": "event", "event": event}


def _program(candidate: Candidate, fates: dict[str, _Fate], evaluator: str) -> dict[str, Any]:
    fate, content = fates[candidate.candidate_id], candidate.content
    parents = [parent for parent in candidate.parent_ids if parent in fates]
    text = (
        content if isinstance(content, str) else "" if content is None else encode(content).decode()
    )
    score = (fate.metrics or {}).get("combined_score")
    genome = _known(
        id=candidate.candidate_id,
        parent_id=parents[0] if parents else None,
        parent_ids=parents if len(parents) > 1 else None,
        generation=candidate.generation,
        content={"inline": text, "size_bytes": len(text.encode())},
        scores=fate.metrics,
        fitness=score,
        valid=None if fate.metrics is None else fate.valid,
        metadata={"content_unknown": True} if content is None else None,
    )
    step = {"genome": genome, "new_best": fate.new_best}
    if fate.metrics is not None:
        step["evaluation"] = _known(
            evaluator=evaluator,
            metrics=fate.metrics,
            combined_score=score,
            valid=fate.valid,
            text_feedback=fate.feedback,
        )
    if fate.admitted is not None:
        step["admission"] = {"admitted": fate.admitted, "new_best": fate.new_best}
    return step


def _is_search_evaluation(row: EventRow) -> bool:
    return row.event_type == "evaluation" and row.details.get("evaluation_stage") in SEARCH_STAGES


def _known(**fields: Any) -> dict[str, Any]:
    """v0.1 leaves out what is null."""
    return {name: value for name, value in fields.items() if value is not None}
