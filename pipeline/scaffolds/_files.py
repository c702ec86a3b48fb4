"""The files that restate parts of a run for people: its config, checkpoints and winner."""

import hashlib
from pathlib import Path

import msgspec
import yaml

from evostudy.pipeline.etif import Provenance
from evostudy.pipeline.methods import RunRequest
from evostudy.pipeline.problems.programs import Task
from evostudy.pipeline.redaction import redact
from evostudy.pipeline.results import Winner
from evostudy.pipeline.scaffolds._scaffold import Scaffold
from evostudy.pipeline.scaffolds._search import Search
from evostudy.pipeline.user_code import hash_files


def write_config(scaffold: Scaffold, request: RunRequest, task: Task) -> Provenance:
    """Write `config.yaml`, and return the digests of all that defines the run."""
    config = {
        "method": scaffold.label,
        "version": scaffold.version,
        "settings": scaffold,
        "problem": {"kind": request.problem.kind, **msgspec.to_builtins(request.problem)},
        "seed": request.seed,
        "budget": request.budget,
    }
    text = yaml.safe_dump(redact(msgspec.to_builtins(config)), sort_keys=False).encode()
    (request.folder / "config.yaml").write_bytes(text)
    return Provenance(
        config_sha256=hashlib.sha256(text).hexdigest(),
        task_sha256=hashlib.sha256(msgspec.json.encode(task.digests, order="sorted")).hexdigest(),
        card_sha256=task.digests.get("card"),
        component_sha256=task.digests | hash_files(request.root, scaffold.sources(request.root)),
    )


def write_checkpoint(search: Search, iterations: int) -> None:
    """A view of the run after `iterations` steps. Resuming does not depend on it."""
    writer, population = search.journal.writer, search.population
    path = f"checkpoints/checkpoint_{iterations}"
    folder = writer.folder / path
    folder.mkdir(parents=True, exist_ok=True)
    members = [
        {"candidate_id": program.id, "score": program.score, "location": location}
        for program, location in population.locations.items()
    ]
    (folder / "population.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(members))
    state = {
        "version": 1,
        "iterations": iterations,
        "events": writer.event_count,
        "evaluations": search.spending.evaluations,
        "model_calls": search.spending.model_calls,
        "best_candidate_id": population.best.id if population else None,
    }
    (folder / "state.json").write_bytes(msgspec.json.encode(state))
    writer.snapshot_tools(folder)
    writer.emit("checkpoint", "save", iteration=iterations, details={"path": path})


def write_winner(folder: Path, winner: Winner, task: Task) -> str:
    """Returns the program's path within the run's folder."""
    path = f"best/program{task.suffix}"
    (folder / "best").mkdir(exist_ok=True)
    (folder / path).write_bytes((winner.program or "").encode())
    scores = {
        "candidate_id": winner.candidate_id,
        "search_score": 0.0 - winner.train,
        "validation_score": None if winner.validation is None else 0.0 - winner.validation,
    }
    (folder / "best/scores.json").write_bytes(msgspec.json.encode(scores))
    return path
