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
    if (previous := request.previous) is None:
        return None
    older = sorted((f for f in previous.parent.iterdir() if f.name < previous.name), reverse=True)
    for folder in [previous, *older]:
        if not (folder / STREAM_FILE).is_file():
            continue
        rows = read_rows(folder)
        if (first := next(rows, None)) is None:
            continue
        if folder != previous and first.details.get("run_id") != request.cell_id:
            continue
        return None if any(row.details.get("resumable") is False for row in rows) else folder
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
