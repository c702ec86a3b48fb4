"""Executes a study's job in this process, into the history that the UI shows."""

from typing import Literal

import dagster as dg

from evostudy.assets.instance import open_instance
from evostudy.assets.jobs import combine, study_definitions
from evostudy.assets.names import finalize_job_name, job_name, stage_key
from evostudy.assets.resources import LAUNCHER, Launcher
from evostudy.pipeline.evidence import require_valid
from evostudy.pipeline.execution import Launch

Goal = Literal["run", "finalize", "bundle"]


def execute(launch: Launch, launcher: Launcher, goal: Goal) -> None:
    """Raises whatever made the job fail."""
    study = launch.study
    launcher.launches[study.name] = launch
    definitions = combine([study_definitions(study)], launcher)
    job = definitions.resolve_job_def(
        finalize_job_name(study) if goal == "finalize" else job_name(study)
    )
    config = {
        "overrides": study.public_overrides,
        "mode": launcher.mode,
        "reopen": launcher.reopen or "",
    }
    try:
        with open_instance() as instance:
            job.execute_in_process(
                {
                    "resources": {LAUNCHER: {"config": config}},
                    "loggers": {"console": {"config": {"log_level": "CRITICAL"}}},
                },
                instance=instance,
                asset_selection=[stage_key(study, "bundle")] if goal == "bundle" else None,
            )
    except dg.DagsterExecutionInterruptedError:
        raise KeyboardInterrupt from None
    except (dg.Failure, dg.DagsterError):
        if launcher.error:
            raise launcher.error from None
        require_valid(launch, launch.states())  # Says why a blocking check failed.
        raise
