"""Finds the receipts that earlier attempts at a cell left behind."""

from itertools import takewhile
from pathlib import Path

from evostudy.pipeline.methods import RunRequest
from evostudy.pipeline.results import MANIFEST, open_run, read_folder
from evostudy.pipeline.scaffolds._receipts import RECEIPTS_FILE
from evostudy.pipeline.user_code import hash_files


def attempt_to_continue(request: RunRequest) -> Path | None:
    """The unfinished attempt with the most receipts.

    Each attempt first copies those of the one before, but it may be killed while it does.
    """
    if (previous := request.previous) is None:
        return None
    older = sorted((f for f in previous.parent.iterdir() if f.name < previous.name), reverse=True)
    unfinished = [previous, *takewhile(lambda folder: _is_open(folder, request.root), older)]
    files = [folder / RECEIPTS_FILE for folder in unfinished if (folder / RECEIPTS_FILE).is_file()]
    return max(files, key=lambda file: file.stat().st_size).parent if files else None


def _is_open(folder: Path, root: Path) -> bool:
    """False if the attempt has a result, or if a file that it read has changed since."""
    if not (folder / MANIFEST).is_file():
        return True
    manifest = open_run(str(folder), read_folder(folder)).manifest
    inputs = manifest.runner.inputs
    is_fresh = hash_files(root, [root / path for path in inputs]) == inputs
    return is_fresh and manifest.status not in ("completed", "timed_out")
