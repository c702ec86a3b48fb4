"""Reading the `trajectory.jsonl` of Galapagos 0.4."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from evostudy.pipeline.etif._files import CHECKPOINTS_FOLDER
from evostudy.pipeline.etif._json import convert
from evostudy.pipeline.etif._model import EventRow, Name, Natural, Run
from evostudy.pipeline.etif._recording import Recording
from evostudy.pipeline.etif._secrets import CONFIG_FILE, Redactor, read_config
from evostudy.pipeline.etif._timeline import EventFields
from evostudy.pipeline.etif.legacy._projection import (
    Projection,
    projected_sections,
    typed_file,
    typed_lines,
)

_SKIP_REASONS = ("no_diff", "too_long")


class Step(Struct):
    """A program, or an iteration that ended in `event` without one."""

    iteration: Natural
    id: Name | None = None
    event: Name | None = None
    parent_id: Name | None = None
    content: str | None = None
    scores: dict[str, Any] = {}
    fitness: float | None = None
    valid: bool | None = None
    new_best: bool | None = None
    feedback: str | None = None
    # Only ETIF v0.1 has the rest.
    parent_ids: list[Name] = []
    generation: Natural | None = None
    timestamp: str | None = None
    attributes: dict[str, Any] = {}
    extra: dict[str, Any] = {}

    def __post_init__(self) -> None:
        if self.id is None and self.event is None:
            raise ValueError("a row needs an `id` or an `event`")


class _Proposer(Struct):
    model_name: str | None = None


class _Config(Struct):
    seed: int | None = None
    proposer: _Proposer | None = None


class _State(Struct):
    iteration: int = 0
    scaffold: str | None = None
    task: str | None = None
    cost_usd: float | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


def read_galapagos_run(file: Path) -> Recording:
    """A `trajectory.jsonl`, named from the config and the latest checkpoint beside it."""
    folder = file.parent
    raw_config = read_config(folder)
    redact = Redactor(raw_config)
    config = convert(raw_config, _Config, folder / CONFIG_FILE, strict=False)
    states = (
        typed_file(saved, _State, redact)
        for saved in sorted(folder.glob(f"{CHECKPOINTS_FOLDER}/checkpoint_*/state.json"))
    )
    state = max(states, key=lambda state: state.iteration, default=None)
    run = Run(seed=config.seed, model=config.proposer.model_name if config.proposer else None)
    if state is not None:
        run.scaffold, run.task = state.scaffold, state.task
    sections = projected_sections(run, "trajectory.jsonl", galapagos={"last_checkpoint": state})
    return Recording(folder, lambda: project_steps(typed_lines(file, Step, redact)), sections)


def project_steps(steps: Iterable[Step]) -> Iterator[EventRow]:
    timeline = Projection()
    for step in steps:
        if step.id is None:
            yield _event_without_program(timeline, step)
            continue
        parents = step.parent_ids or ([step.parent_id] if step.parent_id else [])
        for parent in parents:
            if not timeline.knows(parent):
                yield timeline.proposal(
                    "snapshot", parent, None, [], None, {"origin": "unrecorded"}
                )
        is_seed = not parents and step.iteration == 0
        proposal = timeline.proposal(
            "initialize" if is_seed else "generate",
            step.id,
            step.content,
            parents,
            0 if is_seed else step.generation,
            step.attributes,
            iteration=step.iteration,
            recorded_at=step.timestamp,
            extensions={
                "galapagos": {"fitness": step.fitness, "new_best": step.new_best} | step.extra
            },
        )
        yield proposal
        if step.scores or step.valid is not None:
            yield timeline.evaluation(
                proposal, step.scores, step.valid, text_feedback=step.feedback
            )


def _event_without_program(timeline: Projection, step: Step) -> EventRow:
    common: EventFields = {
        "iteration": step.iteration,
        "recorded_at": step.timestamp,
        "extensions": {"galapagos": step.extra} if step.extra else {},
    }
    details = {"evaluation_stage": "search", "result": None, "reason": step.event}
    if step.event == "invalid":
        common["details"] = details | {"result": {"is_valid": False, "metrics": {}}}
    elif step.event in _SKIP_REASONS:
        common |= {"details": details, "status": "skipped"}
    else:
        # v0.1 leaves its event types open, so all that is known of another is its name.
        common["details"] = {"reason": step.event}
        return timeline.event("run", "note", **common)
    return timeline.event("evaluation", "evaluate", **common)
