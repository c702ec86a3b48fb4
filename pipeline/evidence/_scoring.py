"""Scores frozen winners on final data, each once, and keeps the scores in the store."""

import os
from concurrent.futures import Future, as_completed
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from evostudy.pipeline.evidence._plan import Draft
from evostudy.pipeline.execution import CellState, Launch, WorkerDied, describe_error
from evostudy.pipeline.problems import Problem
from evostudy.pipeline.results import FinalScore, ResultError, Winner
from evostudy.pipeline.user_code import changed_files, fresh_user_code

_ALL = "all.json"


class StoredScore(msgspec.Struct):
    score: FinalScore
    scored_at: str
    inputs: dict[str, str] = {}
    """SHA-256 of each file that the scoring read."""
    broke_down: bool = False
    """The scoring itself raised or died, so `finalize` may try this winner again."""


Scores = dict[str, StoredScore]
"""By cell id."""


def stored_scores(launch: Launch, ticket: str) -> Scores | None:
    """A problem's scores, once every winner has one."""
    path = f"final/scores/{ticket}/{_ALL}"
    return launch.store.read_records([path], Scores)[path] if launch.store.exists(path) else None


def changed_input(launch: Launch, scores: Scores) -> str | None:
    """A file that the scoring read and that has changed since."""
    read = {path: digest for stored in scores.values() for path, digest in stored.inputs.items()}
    return min(changed_files(launch.study.root, read), default=None)


def score_winners(launch: Launch, draft: Draft, problem: str, ticket: str) -> None:
    """Score the winners of a problem that have no score yet."""
    folder = f"final/scores/{ticket}"
    done = [f"{folder}/{name}" for name in launch.store.list(folder) if name != _ALL]
    scores = {Path(p).stem: s for p, s in launch.store.read_records(done, StoredScore).items()}
    frozen = {w.source_run: w for w in draft.plan.arms if w.problem == problem}
    due = {
        state.cell.id: state
        for state in launch.states()
        if state.cell.problem.name == problem and state.cell.id not in scores
        if state.run and state.run.path in frozen
    }
    launch.fetch(state.run for state in due.values() if state.run)
    code = draft.plan.data_hashes[problem].final_code
    pending = {
        _submit(launch, state, frozen[state.run.path].source_manifest_sha256, code): cell_id
        for cell_id, state in due.items()
        if state.run
    }
    for future in as_completed(pending):
        cell_id = pending[future]
        try:
            scores[cell_id] = future.result()
        except WorkerDied as death:
            scores[cell_id] = _breakdown(death)
        if not scores[cell_id].broke_down:
            launch.store.create(f"{folder}/{cell_id}.json", msgspec.json.encode(scores[cell_id]))
    launch.store.write(f"{folder}/{_ALL}", msgspec.json.encode(scores))


def _submit(
    launch: Launch, state: CellState, frozen_sha256: str, final_code: dict[str, str]
) -> "Future[StoredScore]":
    assert state.run is not None
    run, problem = launch.open(state.run), state.cell.problem
    if run.manifest_sha256 != frozen_sha256:
        raise ResultError(f"{run.location} changed after the plan was frozen")
    sources = problem.sources | final_code
    return launch.pool.call(sources, _score, problem.spec, run.manifest.winner, state.cell.seed)


def _score(root: Path, problem: Problem, winner: Winner, seed: int) -> StoredScore:
    os.chdir(root)
    try:
        with fresh_user_code(root, seed) as inputs:
            score = problem.score_final(root, winner)
    except BaseException as error:  # The user's function may call `sys.exit`.
        return _breakdown(error)
    return StoredScore(score, _now(), inputs)


def _breakdown(error: BaseException) -> StoredScore:
    described = describe_error(error)
    cause = f"{described.error_type}: {described.message}"
    return StoredScore(FinalScore(None, error=cause), _now(), broke_down=True)


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
