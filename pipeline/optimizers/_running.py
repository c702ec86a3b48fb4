"""A run: its retries in waves, then the selection of a winner and the run's files."""

import math

from evostudy.native.calls import now
from evostudy.native.meter import Stop
from evostudy.pipeline.methods import RunRequest
from evostudy.pipeline.optimizers import _journal
from evostudy.pipeline.optimizers._candidates import check_size
from evostudy.pipeline.optimizers._crew import Crew
from evostudy.pipeline.optimizers._crew_member import Brief
from evostudy.pipeline.optimizers._findings import Findings
from evostudy.pipeline.optimizers._optimizer import Optimizer
from evostudy.pipeline.optimizers.retry import RetryPlan
from evostudy.pipeline.problems.numeric import NumericProblem
from evostudy.pipeline.problems.numeric.loaded import LoadedProblem
from evostudy.pipeline.results import Outcome
from evostudy.pipeline.user_code import note_search


def run_optimizer(optimizer: Optimizer, request: RunRequest) -> Outcome:
    """The whole of `Optimizer.run`."""
    assert isinstance(request.problem, NumericProblem)
    problem = optimizer.adapt(request.problem.load(request.root), request.root)
    check_size(problem, request.budget)
    optimizer.prepare(request.root)
    findings, reason = _search(optimizer, request, problem)
    problem = findings.problem
    if problem.compiled and (doubt := problem.compiled.audit(problem, findings.reported_points())):
        # Only a function without side effects is compiled, so starting over leaves no trace.
        findings, reason = _search(optimizer, request, problem.interpreted(doubt))
    if _keeps_journal(optimizer):
        _write_progress(request, findings, complete=True)
    outcome = findings.outcome(request.folder, reason)
    outcome.details["parameters"] = optimizer.resolved(len(problem.lower))
    if _keeps_journal(optimizer):
        outcome.artifacts["retries"] = _journal.JOURNAL
    return outcome


def _search(
    optimizer: Optimizer, request: RunRequest, problem: LoadedProblem
) -> tuple[Findings, str]:
    """Search until a limit is reached; the second result names it."""
    assert isinstance(request.problem, NumericProblem)
    with Crew(Brief(request.problem, optimizer, request.root, request.seed)) as crew:
        problem = problem.probed(request.start_clock)  # A probe can hang like any other call.
        request.start_clock()
        findings = Findings(problem)
        reason = _run_waves(optimizer, request, crew, findings)
    request.start_clock()  # What follows is outside the budget, and must not cost the result.
    note_search(findings.evaluations)
    findings.workers, findings.notes = crew.size, crew.details
    return findings, reason


def _run_waves(optimizer: Optimizer, request: RunRequest, crew: Crew, findings: Findings) -> str:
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
            return "cancelled"
        wave = range(first, min(first + wave_size, optimizer.retries))
        for retry in crew.run_retries(findings.problem, plan, wave):
            findings.add(retry)
            if journaled:
                _journal.append(request.folder, retry.record)
        if journaled:
            _write_progress(request, findings, complete=False)
        if Stop.TARGET in findings.stops:
            return "target"
        if Stop.WALL_SECONDS in findings.stops or findings.retries < wave.stop:
            return "wall_seconds"
    return "optimizer_stopped" if Stop.RUNNING in findings.stops else "evaluations"


def _keeps_journal(optimizer: Optimizer) -> bool:
    return optimizer.journal or optimizer.retries > 1


def _write_progress(request: RunRequest, findings: Findings, complete: bool) -> None:
    seconds = now() - findings.began
    _journal.write_progress(request, findings.retries, findings.evaluations, seconds, complete)
