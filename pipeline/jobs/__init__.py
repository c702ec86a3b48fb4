"""Single native jobs (`fcmaes.job/0.1`), on the same runner as a study's cells.

A job is a folder: `submitted.json` and `resolved.json` hold the request, `job.json` its passing
state, and `run.json` its result.
"""

from evostudy.pipeline.jobs._folder import Job, JobState, list_jobs, open_job, submit_job
from evostudy.pipeline.jobs._running import cancel_job, repair_job, run_job, start_job, wait_for_job

__all__ = [
    "Job",
    "JobState",
    "cancel_job",
    "list_jobs",
    "open_job",
    "repair_job",
    "run_job",
    "start_job",
    "submit_job",
    "wait_for_job",
]
