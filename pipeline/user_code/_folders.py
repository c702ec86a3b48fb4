"""Lists the user's folders, through symbolic links and within a limit."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from evostudy.pipeline.settings import Refusal

MAX_ENTRIES = 200_000


def files_under(path: Path) -> set[Path]:
    """A file, or all files in a folder except hidden ones and bytecode."""
    path = Path(os.path.normpath(path.absolute()))
    if path.is_file():
        return {path}
    if not path.is_dir():
        raise Refusal(f"{path} does not exist; paths start at the study file's folder")
    entries = walk(path, lambda entry: entry.name.startswith((".", "__pycache__")))
    return {Path(entry.path) for entry in entries if entry.is_file()}


def walk(top: Path, skips: Callable[[os.DirEntry[str]], bool]) -> list[os.DirEntry[str]]:
    """All files and folders under `top`. One that several links lead to is entered once."""
    found: list[os.DirEntry[str]] = []
    pending, entered = [str(top)], set()
    while pending:
        status = os.stat(folder := pending.pop())  # noqa: PTH116 - a `Path` would double the time
        if (status.st_dev, status.st_ino) in entered:
            continue
        entered.add((status.st_dev, status.st_ino))
        subfolders = []
        for entry in _entries(folder):
            if skips(entry):
                continue
            found.append(entry)
            if entry.is_dir():
                subfolders.append(entry.path)
            if len(found) > MAX_ENTRIES:
                raise Refusal(
                    f"{top} holds more than the limit of {MAX_ENTRIES:,} files and folders; "
                    "move out what decides no result, or pack small files into an archive"
                )
        pending += sorted(subfolders)
    return found


def _entries(folder: str) -> Iterator[os.DirEntry[str]]:
    """Without links that lead nowhere, or in a circle."""
    with os.scandir(folder) as entries:
        yield from (entry for entry in entries if not entry.is_symlink() or Path(entry).exists())
