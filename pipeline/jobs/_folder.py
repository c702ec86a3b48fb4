"""A job's folder and its `job.json`."""

import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import msgspec
import psutil
from filelock import FileLock

from evostudy.pipeline.jobs._request import MAX_FILE_BYTES, JobRequest, resolve_request
from evostudy.pipeline.optimizers import PROGRESS
from evostudy.pipeline.results import (
    MANIFEST,
    ResultError,
    Run,
    Status,
    open_run,
    parse_json,
    read_folder,
)
from evostudy.pipeline.settings import Refusal
from evostudy.pipeline.storage import LocalStore

STATE = "job.json"

_RESOLVED = "resolved.json"


class JobState(msgspec.Struct, omit_defaults=True):
    """Times are seconds since 1970. Once the job has ended, `state` is its run's status."""

    id: str
    state: Literal["submitted", "starting", "waiting", "running"] | Status
    submitted_at: float
    started_at: float | None = None
    queue_seconds: float | None = None
    finished_at: float | None = None
    worker: tuple[int, float] | None = None
    """Its process id and start time, which together never name another process."""


@dataclass(frozen=True)
class Job:
    folder: Path

    @cached_property
    def request(self) -> JobRequest:
        return self._read(_RESOLVED, JobRequest)

    @property
    def state(self) -> JobState:
        return self._read(STATE, JobState)

    @property
    def has_result(self) -> bool:
        return (self.folder / MANIFEST).exists()

    def result(self) -> Run:
        try:
            return open_run(str(self.folder), read_folder(self.folder))
        except ResultError as error:
            raise ResultError(f"{self.folder}/{error}") from None

    def update(self, **changes: Any) -> None:
        """For the holder of `supervision`."""
        changed = msgspec.structs.replace(self.state, **changes)
        LocalStore(self.folder).write(STATE, msgspec.json.encode(changed))

    def supervision(self) -> FileLock:
        """Held by the one process that may change the job. The system frees it if that dies."""
        return FileLock(self.folder / ".supervisor.lock", timeout=0)

    def living_worker(self) -> psutil.Process | None:
        if worker := self.state.worker:
            with suppress(psutil.Error):
                process = psutil.Process(worker[0])
                is_same = abs(process.create_time() - worker[1]) < 2
                if is_same and process.status() != psutil.STATUS_ZOMBIE:
                    return process
        return None

    def describe(self) -> dict[str, Any]:
        """The state, with the progress and the result if there are any."""
        has_progress = (self.folder / PROGRESS).exists()
        return {
            **msgspec.to_builtins(self.state),
            "request_key": self.request.request_key,
            "path": str(self.folder),
            "progress": self._read(PROGRESS, dict) if has_progress else None,
            "result": self.result().fields if self.has_result else None,
        }

    def _read[T](self, name: str, kind: type[T]) -> T:
        try:
            return msgspec.convert(parse_json(read_folder(self.folder)(name)), kind)
        except ValueError as error:
            advice = (
                "run: evostudy jobs repair"
                if name == PROGRESS
                else "restore it, or move its folder"
            )
            raise ResultError(f"{self.folder / name} is damaged ({error}); {advice}") from None


def submit_job(jobs_folder: Path, file: Path) -> Job:
    """Record a job without starting it. The same key and experiment give the existing job."""
    with file.open("rb") as stream:
        content = stream.read(MAX_FILE_BYTES + 1)
    request = resolve_request(content)
    files = LocalStore(jobs_folder / request.job_id)
    files.create(_RESOLVED, msgspec.json.encode(request))
    job = Job(files.folder)
    if job.request != request:
        raise Refusal(
            f"the request_key '{request.request_key}' already names a different job, "
            f"{request.job_id}; give this one a new key"
        )
    files.create("submitted.json", content)
    files.create(STATE, msgspec.json.encode(JobState(request.job_id, "submitted", time.time())))
    return job


def list_jobs(jobs_folder: Path) -> list[Job]:
    """Oldest first."""
    jobs = [Job(file.parent.absolute()) for file in jobs_folder.glob(f"*/{STATE}")]
    return sorted(jobs, key=lambda job: job.state.submitted_at)


def open_job(jobs_folder: Path, name: str) -> Job:
    """A job by its request key, its id or the start of its id."""
    jobs = list_jobs(jobs_folder)
    found = [job for job in jobs if job.request.request_key == name] or [
        job for job in jobs if name and job.folder.name.startswith(name)
    ]
    if len(found) != 1:
        raise Refusal(f"{len(found)} jobs in {jobs_folder} match '{name}'; see: evostudy jobs list")
    return found[0]
