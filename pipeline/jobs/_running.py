"""Runs, cancels and repairs jobs."""

import hashlib
import os
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import msgspec
import psutil
from filelock import FileLock, Timeout

from evostudy import native
from evostudy.pipeline.cores import usable_cores
from evostudy.pipeline.execution import Attempt, Worker, salvaged, seal, supervise
from evostudy.pipeline.jobs._folder import STATE, Job
from evostudy.pipeline.methods import RunRequest
from evostudy.pipeline.optimizers import CANCEL_REQUEST, PROGRESS
from evostudy.pipeline.results import MANIFEST, NATIVE_WORKER, Outcome, RunError
from evostudy.pipeline.storage import LocalStore, write_whole

_PROGRESS_KEYS = (
    "completed_retries",
    "known_evaluations_lower_bound",
    "accounting_complete",
    "spec_digest",
)
_POLL_SECONDS = 0.1
_START_SECONDS = 60


def run_job(job: Job) -> None:
    """Run a job to its end here, or wait for whoever is running it."""
    # Others take the lock for a moment when they look at the job.
    with suppress(Timeout), job.supervision().acquire(timeout=2):
        if not job.has_result and job.state.started_at is None:
            _supervise(job)
    wait_for_job(job)


def start_job(job: Job) -> None:
    """Run a job in a process of its own, which outlives this one."""
    with suppress(Timeout), job.supervision():
        if job.state.state != "submitted":
            return
        job.update(state="starting")
    code = f"from {__name__} import Job, Path, run_job, sys; run_job(Job(Path(sys.argv[1])))"
    with (job.folder / ".supervisor.log").open("ab") as log:
        subprocess.Popen(
            [sys.executable, "-P", "-c", code, str(job.folder)],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )


def wait_for_job(job: Job, seconds: float | None = None) -> bool:
    """Whether the job ended in time. One whose processes are gone is repaired."""
    deadline = None if seconds is None else time.monotonic() + seconds
    while not repair_job(job):
        if deadline is not None and time.monotonic() >= deadline:
            return False
        time.sleep(_POLL_SECONDS)
    return True


def cancel_job(job: Job, now: bool) -> None:
    """Stop after the current wave of retries, with exact counts; or `now`, without them."""
    if job.has_result:
        return
    write_whole(job.folder / CANCEL_REQUEST, b"now" if now else b"graceful")
    if now and (worker := job.living_worker()):
        with suppress(ProcessLookupError):
            os.killpg(worker.pid, signal.SIGKILL)


def repair_job(job: Job) -> bool:
    """Close the record of a job that has lost its launcher. False while it is still under way."""
    with suppress(Timeout), job.supervision():
        state = job.state
        if state.finished_at is not None:
            _rebuild_progress(job)
            return True
        is_starting = state.state in ("submitted", "starting") and not _is_cancelled(job)
        if job.living_worker() or (
            is_starting and time.time() < state.submitted_at + _START_SECONDS
        ):
            return False
        if not job.has_result:
            _seal_without_worker(job)
        _finish(job)
        return True
    return False


def _supervise(job: Job) -> None:
    job.update(state="waiting")
    with _free_cores(job) as has_cores:
        if not has_cores:
            _seal_without_worker(job)
            return _finish(job)
        # It outlives us, so that a job's result does not depend on a terminal staying open.
        with closing(Worker(outlives_launcher=True)) as worker:
            started = time.time()
            job.update(
                state="running",
                started_at=started,
                queue_seconds=started - job.state.submitted_at,
                worker=(worker.pid, psutil.Process(worker.pid).create_time()),
            )

            def kill_if_asked() -> None:
                if _is_cancelled(job, now=True):
                    worker.kill()

            try:
                supervise(_attempt(job), worker, lambda: _is_cancelled(job), kill_if_asked)
            except KeyboardInterrupt:
                cancel_job(job, now=True)
                worker.close()
                if not job.has_result:
                    _seal_without_worker(job)
                _finish(job)
                raise
    return _finish(job)


@contextmanager
def _free_cores(job: Job) -> Iterator[bool]:
    """Waits until other jobs of this folder leave enough cores. False if cancelled meanwhile."""
    cores = [
        FileLock(job.folder.parent / f".core-{n}.lock", timeout=0) for n in range(usable_cores())
    ]
    wanted = min(job.request.execution.workers, len(cores))
    while not _is_cancelled(job):
        with ExitStack() as held:
            for core in cores:
                if sum(core.is_locked for core in cores) < wanted:
                    with suppress(Timeout):
                        held.enter_context(core)
            if sum(core.is_locked for core in cores) == wanted:
                yield True
                return
        time.sleep(_POLL_SECONDS)
    yield False


def _seal_without_worker(job: Job) -> None:
    attempt = _attempt(job)
    if not _is_cancelled(job):
        error = RunError("LauncherLost", "the job's launcher and worker ended without a result")
        seal(attempt, salvaged(attempt, "interrupted", "launcher_lost", error), None)
    elif job.state.started_at is None:
        outcome = Outcome(status="cancelled", termination_reason="cancelled", actual_evaluations=0)
        seal(attempt, msgspec.structs.replace(outcome, runner={"completed_retries": 0}), 0.0)
    else:
        seal(attempt, salvaged(attempt, "cancelled", "cancelled", None), None)


def _finish(job: Job) -> None:
    _rebuild_progress(job)
    ended = (job.folder / MANIFEST).stat().st_mtime
    job.update(state=job.result().manifest.status, finished_at=ended, worker=None)


def _rebuild_progress(job: Job) -> None:
    """A kill can leave the snapshot behind the journal, or claiming a count that was lost."""
    result = job.result()
    snapshot = {key: result.fields["runner"].get(key) for key in _PROGRESS_KEYS}
    snapshot["elapsed_seconds"] = result.manifest.elapsed_seconds
    content, files = msgspec.json.encode(snapshot) + b"\n", LocalStore(job.folder)
    if files.read_if_present(PROGRESS) != content:
        files.write(PROGRESS, content)


def _is_cancelled(job: Job, now: bool = False) -> bool:
    request = job.folder / CANCEL_REQUEST
    return request.exists() and (not now or request.read_bytes() == b"now")


def _attempt(job: Job) -> Attempt:
    request = job.request
    spec = request.spec
    return Attempt(
        method=request.as_method(),
        request=RunRequest(
            problem=request.as_problem(),
            seed=request.execution.seed,
            budget=request.as_budget(),
            root=job.folder,
            folder=job.folder,
            cell_id=request.spec_digest,
        ),
        producer=NATIVE_WORKER,
        command=shlex.join(["evostudy", "jobs", "run", "submitted.json"]),
        runner={
            "profile": "fcmaes.runner/0.1",
            "spec_digest": request.spec_digest,
            "worker_digest": _kernels_digest(),
            "attempt_id": request.job_id,
            **{key: spec[key] for key in ("problem", "optimizer", "budget", "execution")},
            "constraints": [],
            "data": None,
            "initialization": "uniform",
        },
        passing_files=frozenset({STATE, PROGRESS, CANCEL_REQUEST}),
    )


def _kernels_digest() -> str:
    """Stands for the worker's binary: the source that the kernels are compiled from."""
    sources = sorted(Path(native.__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
