"""Finds the receipts that earlier attempts at a cell left behind."""

from pathlib import Path

from evostudy.pipeline.methods import RunRequest
from evostudy.pipeline.scaffolds import RECEIPTS_FILE


def attempt_to_continue(request: RunRequest) -> Path | None:
    """The unfinished attempt with the most receipts.

    Each attempt first copies those of the one before, but it may be killed while it does.
    """
    files = [file for folder in request.unfinished if (file := folder / RECEIPTS_FILE).is_file()]
    return max(files, key=lambda file: file.stat().st_size).parent if files else None
