"""A run: its retries in waves, then the selection of a winner and the run's files."""

import math

from evostudy.native.calls import now
from evostudy.native.meter import Stop
from evostudy.pipeline.methods import RunRequest
from evostudy.pipeline.optimizers import _journal
from evostudy.pipeline.optimizers._findings import Findings
from evostudy.pipeline.optimizers._optimizer import Optimizer
from evostudy.pipeline.optimizers._retry import RetryPlan
from evostudy.pipeline.problems.numeric import NumericProblem
from evostudy.pipeline.problems.numeric.loaded import LoadedProblem
from evostudy.pipeline.results import Outcome


def run_optimizer(optimizer: Optimizer, request: RunRequest) -> Outcome:
    """The whole of `Optimizer.run`."""
    assert isinstance(request.problem, NumericProblem)
    problem = request.problem.load(request.root)
    optimizer.prepare(request.root)
    request.start_clock()  # A probe can hang like any other call.
    problem = problem.probed()
    findings, reason = _run_waves(optimizer, request, problem)
    if problem.compiled and (doubt := problem.compiled.audit(problem, findings.reported_points())):
        # Only a function without side effects is compiled, so starting over leaves no trace.
        problem = problem.interpreted(doubt)
        findings, reason = _run_waves(optimizer, request, problem)
    outcome = findings.outcome(request.folder, reason)
    outcome.details["parameters"] = optimizer.resolved(len(problem.lower))
    outcome.workers = optimizer.workers
    if _keeps_journal(optimizer):
        outcome.artifacts["retries"] = _journal.JOURNAL
        _write_progress(request, findings, complete=True)
    return outcome


def _run_waves(
    optimizer: Optimizer, request: RunRequest, problem: LoadedProblem
) -> tuple[Findings, str]:
    """Search until a limit is reached; the second result names it."""
    request.start_clock()
    findings = Findings(problem)
    deadline = findings.began + (request.budget.wall_seconds or math.inf)
    plan = RetryPlan(
        optimizer, request.root, request.seed, request.budget, request.cell_id, deadline
    )
    journaled = _keeps_journal(optimizer)
    if journaled:
        (request.folder / _journal.JOURNAL).write_bytes(b"")
    wave_size = optimizer.retry_wave_size or optimizer.workers
    for first in range(0, optimizer.retries, wave_size):
        if journaled and (request.folder / _journal.CANCEL_REQUEST).exists():
            return findings, "cancelled"
        if first and now() >= deadline:
            return findings, "wall_seconds"
        for retry_id in range(first, min(first + wave_size, optimizer.retries)):
            retry = plan.run(problem, retry_id)
            findings.add(retry)
            if journaled:
                _journal.append(request.folder, retry.record)
        if journaled:
            _write_progress(request, findings, complete=False)
        for stop in (Stop.TARGET, Stop.WALL_SECONDS):
            if stop in findings.stops:
                return findings, stop.name.lower()
    return findings, "optimizer_stopped" if Stop.RUNNING in findings.stops else "evaluations"


def _keeps_journal(optimizer: Optimizer) -> bool:
    return optimizer.journal or optimizer.retries > 1


def _write_progress(request: RunRequest, findings: Findings, complete: bool) -> None:
    seconds = now() - findings.began
    _journal.write_progress(request, findings.retries, findings.evaluations, seconds, complete)
