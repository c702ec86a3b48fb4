"""`retries.jsonl` and `progress.json`: what a run has proven so far, in case it is killed."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import msgspec

from evostudy.pipeline.methods import Budget, RunRequest
from evostudy.pipeline.problems.numeric import NumericProblem
from evostudy.pipeline.results import Best, Outcome, ResultError, encode_record, verified_payloads
from evostudy.pipeline.storage import write_whole

JOURNAL = "retries.jsonl"
PROGRESS = "progress.json"
CANCEL_REQUEST = "cancel.request"


class JournalError(ValueError):
    """A journal that its run cannot have written."""


class RetryRecord(msgspec.Struct, frozen=True):
    """A finished retry. `y` is None unless it is feasible, and `x` is empty unless it is valid."""

    retry_id: int
    run_seed: int
    spec_digest: str
    initialization: str
    x: list[float]
    y: float | None
    actual_evaluations: int
    elapsed_seconds: float
    valid: bool
    feasible: bool


class _KnownVersion(msgspec.Struct):
    schema_version: Literal[1]


def retry_cap(budget: Budget, retries: int, retry_id: int) -> int:
    """A retry's share of the evaluations. The first ones take what does not divide evenly."""
    assert budget.evaluations is not None
    share, rest = divmod(budget.evaluations, retries)
    return share + (retry_id < rest)


def append(folder: Path, record: RetryRecord) -> None:
    """Add one line."""
    with (folder / JOURNAL).open("ab") as file:
        file.write(encode_record(record))


def write_progress(
    request: RunRequest, retries: int, evaluations: int, seconds: float, complete: bool
) -> None:
    """Replace the snapshot, so that a reader never sees half of one."""
    snapshot = {
        "completed_retries": retries,
        "known_evaluations_lower_bound": evaluations,
        "accounting_complete": complete,
        "elapsed_seconds": seconds,
        "spec_digest": request.cell_id,
    }
    write_whole(request.folder / PROGRESS, msgspec.json.encode(snapshot) + b"\n")


def best_of(records: Sequence[RetryRecord]) -> Best | None:
    """The best feasible result; of equals, the earliest."""
    found = [
        Best(record.x, record.y, record.retry_id) for record in records if record.y is not None
    ]
    return min(found, key=lambda best: (best.y, best.retry_id), default=None)


def salvage(request: RunRequest, retries: int, overshoot: int) -> Outcome:
    """What the verified lines prove. A retry may exceed its cap by `overshoot` evaluations."""
    outcome = Outcome(status="interrupted", termination_reason="killed")
    outcome.runner["completed_retries"] = 0
    if not (request.folder / JOURNAL).exists():
        return outcome
    try:
        records = _replay(request, retries, overshoot)
    except JournalError as error:
        outcome.status, outcome.runner["journal_error"] = "failed", str(error)
        return outcome
    outcome.known_evaluations_lower_bound = sum(record.actual_evaluations for record in records)
    outcome.best = best_of(records)
    outcome.feasible_results = sum(record.feasible for record in records)
    outcome.artifacts["retries"] = JOURNAL
    outcome.runner["completed_retries"] = len(records)
    return outcome


def _replay(request: RunRequest, retries: int, overshoot: int) -> list[RetryRecord]:
    assert isinstance(request.problem, NumericProblem)
    box = list(zip(*request.problem.bounds(), strict=True))
    # A kill can tear only the last line, which then lacks its line break.
    *lines, _ = (request.folder / JOURNAL).read_bytes().split(b"\n")
    records: dict[int, RetryRecord] = {}
    for number, line in enumerate(lines, 1):
        try:
            record = _open_envelope(line)
            cap = retry_cap(request.budget, retries, record.retry_id) + overshoot
            inside = len(record.x) == len(box) and all(
                low <= x <= high for x, (low, high) in zip(record.x, box, strict=True)
            )
            for holds, fault in [
                (record.retry_id not in records, "repeats a retry"),
                (0 <= record.retry_id < retries, "names a retry that the run does not have"),
                (record.spec_digest == request.cell_id, "belongs to another run"),
                (0 <= record.actual_evaluations <= cap, "counts evaluations beyond the cap"),
                (inside or not record.valid, "has a point outside the bounds"),
                (record.feasible == (record.y is not None) <= record.valid, "contradicts itself"),
            ]:
                if not holds:
                    raise JournalError(fault)
        except JournalError as fault:
            raise JournalError(f"line {number} of {JOURNAL} {fault}") from None
        records[record.retry_id] = record
    return list(records.values())


def _open_envelope(line: bytes) -> RetryRecord:
    try:
        msgspec.json.decode(line, type=_KnownVersion)
        (payload,) = verified_payloads(line + b"\n", JOURNAL)
        return msgspec.json.decode(payload, type=RetryRecord)
    except ResultError:
        raise JournalError("does not match its checksum") from None
    except (msgspec.DecodeError, UnicodeError) as error:
        raise JournalError(f"is unreadable: {error}") from None
