"""Finds what earlier attempts at a cell left behind."""

from dataclasses import dataclass
from pathlib import Path

from evostudy.pipeline.etif import STREAM_FILE, read_rows
from evostudy.pipeline.methods import RunRequest
from evostudy.pipeline.scaffolds._journal import recorded_evaluation
from evostudy.pipeline.scaffolds._receipts import Receipts
from evostudy.pipeline.scaffolds._report import Tally


@dataclass(frozen=True)
class Progress:
    """How far the record goes."""

    elapsed_seconds: float
    stopped_after_commits: int | None


def attempt_to_continue(request: RunRequest) -> Path | None:
    """The latest attempt with a trajectory, unless that one is a dead end.

    An attempt copies the trajectory last and all at once. One that was killed before then has
    nothing that its predecessor lacks.
    """
    for folder in reversed(request.unfinished):
        if (folder / STREAM_FILE).is_file() and next(read_rows(folder), None):
            is_dead_end = any(row.details.get("resumable") is False for row in read_rows(folder))
            return None if is_dead_end else folder
    return None


def restore(folder: Path, receipts: Receipts) -> Progress:
    """Give `receipts` every verdict in the trajectory of `folder`."""
    tally, commits = Tally(), None
    for row in read_rows(folder):
        tally.add(row)
        if row.event_type == "evaluation" and (ours := row.extensions.get("evostudy")):
            receipts.restore(ours["receipt"], recorded_evaluation(row))
        elif (row.event_type, row.action) == ("run", "stop"):
            commits = row.details["commits"]
    return Progress(tally.elapsed_seconds, commits)
