"""One attempt at a run: from a method and a problem to a sealed folder."""

import errno
import os
import platform
import signal
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import msgspec

from evostudy.pipeline.execution._extras import recover_search, safeguarded, without_extras
from evostudy.pipeline.execution._worker import Worker, WorkerDied, set_deadline
from evostudy.pipeline.methods import Method, RunRequest
from evostudy.pipeline.redaction import redact
from evostudy.pipeline.results import (
    MANIFEST,
    SCHEMA_VERSION,
    FinishedRun,
    Outcome,
    RunError,
    Status,
    encode_manifest,
    with_extras,
)
from evostudy.pipeline.storage import LocalStore, hash_file, write_whole
from evostudy.pipeline.user_code import as_made, changed_files, fresh_user_code, noted_inputs

SET_UP_SECONDS = 300
"""What a run with a wall-time limit may take beyond it, to import and compile."""

_INPUT_NOTES = ".inputs"
_RECORDED_PACKAGES = ("evostudy", "numpy", "numba", "scipy", "fcmaes-rust", "ioh", "openai")


@dataclass(frozen=True)
class Attempt:
    method: Method
    request: RunRequest
    producer: str
    """The manifest's `tutorial`."""
    command: str
    runner: dict[str, Any]
    """What the manifest's `runner` says about the request."""
    sources: dict[str, str] = field(default_factory=dict)
    """The hashes that the user's files had when the run was planned."""
    passing_files: frozenset[str] = frozenset()
    """Files in the folder that may still change, and so get no checksum."""
    root_is_copy: bool = False
    """Whether the root began with the sources alone, so that runs made whatever else is there."""


def supervise(
    attempt: Attempt,
    worker: Worker,
    was_cancelled: Callable[[], bool],
    tick: Callable[[], None] | None = None,
) -> None:
    """Run an attempt in a worker, and leave a true manifest however that ends."""
    started = time.perf_counter()
    try:
        worker.call(_run_in_worker, attempt, tick=tick)
    except WorkerDied as death:
        if (attempt.request.folder / MANIFEST).exists():
            return
        status: Status
        if death.missed_deadline:
            status, reason, message = "timed_out", "wall_seconds", "killed at its deadline"
        elif was_cancelled():
            status, reason, message = "cancelled", "cancelled", "stopped on request"
        elif -death.exit_code in (signal.SIGKILL, signal.SIGTERM):
            status, reason, message = (
                "interrupted",
                "killed",
                f"{death}, perhaps for lack of memory",
            )
        else:
            status, reason, message = "failed", "crashed", str(death)
        error = RunError("WorkerDied", message, death.last_words or None)
        if searched := recover_search(attempt.request.folder):
            outcome, seconds = without_extras(searched[0], error), searched[1]
            if status in ("cancelled", "interrupted"):
                outcome.status, outcome.termination_reason = status, reason
        else:
            outcome = salvaged(attempt, status, reason, error)
            seconds = time.perf_counter() - started
        seal(attempt, outcome, seconds)


def salvaged(attempt: Attempt, status: Status, reason: str, error: RunError | None) -> Outcome:
    """The outcome of a run that did not return: only what its journal proves."""
    proven = attempt.method.salvage(attempt.request)
    return msgspec.structs.replace(
        proven,
        status="failed" if "journal_error" in proven.runner else status,
        termination_reason=reason,
        error=error,
        actual_evaluations=None,
        winner=None,
    )


def seal(
    attempt: Attempt,
    outcome: Outcome,
    elapsed_seconds: float | None,
    inputs: dict[str, str] | None = None,
) -> None:
    """Write `run.json`, after which the folder's files never change."""
    request = attempt.request
    reported = msgspec.structs.asdict(outcome)
    if outcome.error:
        reported["error"] = redact(msgspec.to_builtins(outcome.error))
    if inputs is None:
        inputs = noted_inputs(request.root, request.folder / _INPUT_NOTES)
    if attempt.root_is_copy:
        inputs = as_made(inputs, except_for=attempt.sources)
    details, runner = reported.pop("details"), reported.pop("runner")
    lower_bound = reported.pop("known_evaluations_lower_bound")
    counted = outcome.actual_evaluations
    fields = {
        "schema_version": SCHEMA_VERSION,
        "tutorial": attempt.producer,
        "command": attempt.command,
        "seed": request.seed,
        "requested_evaluations": request.budget.evaluations,
        "elapsed_seconds": elapsed_seconds,
        **reported,
        **details,
        "checksums": _checksums(request.folder, attempt.passing_files),
        "runner": {
            **runner,
            **attempt.runner,
            "termination_reason": outcome.termination_reason,
            "accounting_complete": counted is not None,
            "known_evaluations_lower_bound": lower_bound if counted is None else counted,
            "inputs": inputs,
            "build": _build(),
        },
    }
    del fields["termination_reason"]
    write_whole(request.folder / MANIFEST, encode_manifest(fields))


def describe_error(error: BaseException) -> RunError:
    """An exception as text that any file can hold."""
    message, trace = (
        redact(text.encode(errors="backslashreplace").decode())
        for text in (str(error), "".join(traceback.format_exception(error)))
    )
    return RunError(type(error).__name__, message[:2_000], trace[-20_000:])


def _run_in_worker(attempt: Attempt) -> None:
    request = attempt.request
    notes = None
    if (wall := request.budget.wall_seconds) is not None:
        notes = request.folder / _INPUT_NOTES  # A run that is killed at its deadline stands.
        set_deadline(wall + SET_UP_SECONDS)
        limit = wall + request.budget.grace_seconds
        request = replace(
            request,
            start_clock=partial(set_deadline, limit),
            stop_clock=partial(set_deadline, None),
        )
    os.chdir(request.root)
    started = time.perf_counter()
    with fresh_user_code(request.root, request.seed, notes) as inputs:
        try:
            outcome = _check_sources(attempt) or attempt.method.run(request)
        except BaseException as error:  # An objective may call `sys.exit`.
            if _is_disk_full(error):
                raise
            outcome = salvaged(attempt, "failed", "error", describe_error(error))
        finally:
            set_deadline(None)
        elapsed = time.perf_counter() - started
        if outcome.status == "completed" and request.problem.has_extras:
            with safeguarded(outcome, elapsed, request.folder):
                outcome = _add_extras(attempt, outcome)
    seal(attempt, _check_sources(attempt) or outcome, elapsed, inputs)


def _add_extras(attempt: Attempt, outcome: Outcome) -> Outcome:
    """Where the search had a time limit, the extras get as long again, and time to compile."""
    request = attempt.request
    if (wall := request.budget.wall_seconds) is not None:
        set_deadline(wall + SET_UP_SECONDS)
    try:
        run = FinishedRun(attempt.method.name, request.seed, outcome, request.folder)
        tables, figures = request.problem.make_extras(request.root, run)
        return with_extras(outcome, request.folder, tables, figures)
    except BaseException as error:
        if _is_disk_full(error):
            raise
        return without_extras(outcome, describe_error(error))
    finally:
        set_deadline(None)


def _is_disk_full(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def _check_sources(attempt: Attempt) -> Outcome | None:
    """An interruption, if the files no longer are what the cell's identity says."""
    changed = changed_files(attempt.request.root, attempt.sources)
    if not changed:
        return None
    error = RunError("SourceChanged", f"{changed[0]} changed while the study ran; run it again")
    return salvaged(attempt, "interrupted", "source_changed", error)


def _checksums(folder: Path, left_out: frozenset[str]) -> dict[str, str]:
    paths = sorted(LocalStore(folder).list("").keys() - left_out)
    return {path: hash_file(folder / path) for path in paths if "/." not in f"/{path}"}


@cache
def _build() -> dict[str, Any]:
    from importlib.metadata import version

    return {
        "runner": "evostudy",
        "python": platform.python_version(),
        "platform": f"{platform.system()} {platform.machine()}",
        "packages": {name: version(name) for name in _RECORDED_PACKAGES},
    }
