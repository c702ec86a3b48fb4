"""Reading ETIF v0.1."""

from pathlib import Path
from typing import Any

from msgspec import Struct

from evostudy.pipeline.etif._files import locate_artifact
from evostudy.pipeline.etif._json import convert, reading
from evostudy.pipeline.etif._model import AgentSession, Artifact, Name, Natural, Run
from evostudy.pipeline.etif._recording import Recording
from evostudy.pipeline.etif._secrets import Redactor, read_config
from evostudy.pipeline.etif.legacy._galapagos import Step, project_steps
from evostudy.pipeline.etif.legacy._projection import projected_sections, typed

V01_VERSION = "ETIF-v0.1"
UNKNOWN = "unknown"
"""What we write where v0.1 demands a name that was never recorded."""


class _Genome(Struct):
    id: Name
    content: dict[str, Any]
    parent_id: Name | None = None
    parent_ids: list[Name] | None = None
    generation: Natural | None = None
    island: int | None = None
    cell: list[int] | None = None
    scores: dict[str, Any] = {}
    fitness: float | None = None
    valid: bool | None = None
    metadata: dict[str, Any] = {}


class _Evaluation(Struct):
    metrics: dict[str, Any] = {}
    combined_score: float | None = None
    valid: bool = True
    text_feedback: str | None = None


class _Event(Struct):
    type: Name
    detail: dict[str, Any] = {}


class _Step(Struct):
    iteration: Natural
    timestamp: str | None = None
    genome: _Genome | None = None
    evaluation: _Evaluation | None = None
    event: _Event | None = None
    new_best: bool | None = None
    admission: dict[str, Any] | None = None
    selection: dict[str, Any] | None = None
    proposal: dict[str, Any] | None = None


class _Scaffold(Struct):
    """Its `effective_config` holds API keys, so it is not read into anything that we write."""

    name: str
    model: str | None = None
    seed: int | None = None


class _Document(Struct):
    scaffold: _Scaffold
    task: dict[str, Any]
    steps: list[_Step] = []
    run_id: str | None = None
    snapshots: Any = None
    final_metrics: Any = None
    agent_session_id: str | None = None
    agent_trace_format: str | None = None
    agent_trace_refs: Any = None


def read_v01(file: Path, root: dict[str, Any]) -> Recording:
    folder = file.parent
    with reading(file):
        redact = Redactor(root.get("scaffold"), read_config(folder))
    document = typed(root, _Document, redact, file)
    with reading(file):
        steps = [_as_row(step, folder, redact) for step in document.steps]
    scaffold, task = document.scaffold, document.task.get("name")
    identity = {
        "run_id": document.run_id,
        "scaffold": None if scaffold.name == UNKNOWN else scaffold.name,
        "task": None if task == UNKNOWN else task,
        "model": scaffold.model,
        "seed": scaffold.seed,
    }
    kept = _present(document, "task", "snapshots", "final_metrics", "agent_trace_refs")
    sections = projected_sections(convert(identity, Run, file), V01_VERSION, galapagos=kept)
    if document.agent_session_id or document.agent_trace_format:
        sections["agent_sessions"] = [
            AgentSession(
                session_id=document.agent_session_id,
                native_trace_format=document.agent_trace_format,
            )
        ]
    return Recording(folder, lambda: project_steps(steps), sections)


def _as_row(step: _Step, folder: Path, redact: Redactor) -> Step:
    genome, evaluation = step.genome, step.evaluation
    if genome is None:
        event = step.event.type if step.event else None
        extra = step.event.detail if step.event else {}
        return Step(step.iteration, event=event, timestamp=step.timestamp, extra=extra)
    scores = genome.scores
    if evaluation is not None:
        scores = _present(evaluation, "combined_score") | scores | evaluation.metrics
    return Step(
        step.iteration,
        genome.id,
        parent_id=genome.parent_id,
        parent_ids=genome.parent_ids or [],
        content=None if genome.metadata.get("content_unknown") else redact(_text(genome, folder)),
        scores=scores,
        fitness=genome.fitness,
        valid=evaluation.valid if evaluation else genome.valid,
        new_best=step.new_best,
        feedback=evaluation.text_feedback if evaluation else None,
        generation=genome.generation,
        timestamp=step.timestamp,
        attributes=_present(genome, "island", "cell", "metadata"),
        extra=_present(step, "admission", "selection", "proposal"),
    )


def _text(genome: _Genome, folder: Path) -> str:
    if isinstance(inline := genome.content.get("inline"), str):
        return inline
    artifact = convert(genome.content, Artifact, f"the content of {genome.id}")
    return locate_artifact(folder, artifact).read_bytes().decode()


def _present(record: Struct, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(record, name)) not in (None, {})}
