"""`jobs`. Every command prints JSON."""

from argparse import Namespace
from pathlib import Path

from evostudy.cli._output import print_json, print_note
from evostudy.pipeline import jobs


def run(arguments: Namespace) -> int:
    job = jobs.submit_job(Path(arguments.folder), Path(arguments.file))
    jobs.run_job(job)
    return _show_end(job)


def submit(arguments: Namespace) -> int:
    job = jobs.submit_job(Path(arguments.folder), Path(arguments.file))
    jobs.start_job(job)
    return _show(job)


def list_all(arguments: Namespace) -> int:
    described = [job.describe() for job in jobs.list_jobs(Path(arguments.folder))]
    print_json({"jobs": [{k: v for k, v in job.items() if k != "result"} for job in described]})
    return 0


def get(arguments: Namespace) -> int:
    return _show(_named(arguments))


def wait(arguments: Namespace) -> int:
    job = _named(arguments)
    if not jobs.wait_for_job(job, arguments.timeout):
        print_note(f"The job has not ended within {arguments.timeout} seconds.")
    return _show_end(job)


def cancel(arguments: Namespace) -> int:
    job = _named(arguments)
    jobs.cancel_job(job, arguments.now)
    jobs.wait_for_job(job, 10 if arguments.now else 0.5)
    return _show(job)


def repair(arguments: Namespace) -> int:
    job = _named(arguments)
    if not jobs.repair_job(job):
        print_note("The job is still under way, so there is nothing to repair.")
    return _show(job)


def _named(arguments: Namespace) -> jobs.Job:
    return jobs.open_job(Path(arguments.folder), arguments.job)


def _show(job: jobs.Job) -> int:
    print_json(job.describe())
    return 0


def _show_end(job: jobs.Job) -> int:
    _show(job)
    return 0 if job.state.state == "completed" else 1
