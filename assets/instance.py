"""The Dagster instance that the command line and the UI share. It holds history, never results."""

import os
import time
from pathlib import Path

import dagster as dg
from filelock import FileLock, Timeout

from evostudy.assets.names import STUDY_TAG
from evostudy.pipeline.settings import Refusal
from evostudy.pipeline.storage import state_folder, write_whole

_CONFIG = b"""\
telemetry:
  enabled: false
nux:
  enabled: false
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
run_queue:
  dequeue_interval_seconds: 1
"""
_START_SECONDS = 120


def dagster_home() -> Path:
    """`DAGSTER_HOME` if set, or else our own. One with no config gets ours, without telemetry."""
    home = (
        Path(os.environ.get("DAGSTER_HOME") or state_folder() / "dagster").expanduser().absolute()
    )
    # Dagster puts the path into a glob and a database URL as it is.
    if set(str(home)) & set("?*["):
        raise Refusal(
            f"Dagster cannot use the folder {home}; set DAGSTER_HOME to one without ? * or ["
        )
    if not (home / "dagster.yaml").exists():
        home.mkdir(parents=True, exist_ok=True)
        write_whole(home / "dagster.yaml", _CONFIG)
    return home


def open_instance() -> dg.DagsterInstance:
    home = dagster_home()
    # Two launchers that create the databases at once would trip over each other's tables.
    with FileLock(home / "evostudy.lock"):
        instance = dg.DagsterInstance.from_config(str(home))
        instance.run_storage, instance.event_log_storage  # noqa: B018 - created on first use
    return instance


def presence_lock(run_id: str) -> FileLock:
    """Held while a run executes. A killed run still reads 'started', but has lost its lock."""
    return FileLock(state_folder() / "launchers" / f"{run_id}.lock", timeout=0, thread_local=False)


def has_live_run(instance: dg.DagsterInstance, study: str) -> bool:
    """Whether a run of the study is queued or executing. A killed one is marked as failed."""
    status = dg.DagsterRunStatus
    unfinished = [
        status.QUEUED,
        status.NOT_STARTED,
        status.STARTING,
        status.STARTED,
        status.CANCELING,
    ]
    records = instance.get_run_records(dg.RunsFilter(statuses=unfinished, tags={STUDY_TAG: study}))
    for record in records:
        run, lock = record.dagster_run, presence_lock(record.dagster_run.run_id)
        is_starting = time.time() - record.update_timestamp.timestamp() < _START_SECONDS
        if run.status == status.QUEUED or (is_starting and not Path(lock.lock_file).exists()):
            return True
        try:
            with lock:
                instance.report_run_failed(run, "The process of this run is gone.")
        except Timeout:
            return True
        Path(lock.lock_file).unlink(missing_ok=True)
    return False
