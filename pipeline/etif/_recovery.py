"""Making a killed run's files fit to continue."""

import mmap
import shutil
from pathlib import Path

import msgspec

from evostudy.pipeline.etif._files import (
    ARTIFACTS_FOLDER,
    CHECKPOINTS_FOLDER,
    STREAM_FILE,
    TOOL_LEDGER_FILE,
    copy_whole,
    encode,
    replacing,
)
from evostudy.pipeline.etif._json import is_torn
from evostudy.pipeline.etif._model import EventRow
from evostudy.pipeline.etif._stream import read_rows

ORPHANS_FILE = "tool_calling_orphans.jsonl"


def continue_from(previous: Path, folder: Path) -> None:
    """Copy the record of an earlier attempt. The stream comes last, so it proves a whole copy."""
    for name in (ARTIFACTS_FOLDER, CHECKPOINTS_FOLDER):
        if (previous / name).is_dir():
            shutil.copytree(
                previous / name,
                folder / name,
                ignore=shutil.ignore_patterns("*.partial"),
                copy_function=shutil.copyfile,
                dirs_exist_ok=True,
            )
    for name in (ORPHANS_FILE, TOOL_LEDGER_FILE, STREAM_FILE):
        if (previous / name).is_file():
            copy_whole(previous / name, folder / name)


def mend_last_line(stream: Path) -> None:
    """Drop a torn last line, or end one that lacks only its line break."""
    if not stream.stat().st_size:
        return
    with stream.open("r+b") as file:
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as view:
            start = view.rfind(b"\n") + 1
        file.seek(start)
        if is_torn(last := file.read()):
            file.truncate(start)
        elif last:
            file.write(b"\n")


def reconcile_ledgers(folder: Path) -> None:
    """Make the root ledger and each checkpoint's snapshot agree with the stream, by event id.

    A call that only a ledger knows, as after a power cut, has lost its place in the timeline. It is
    set aside in `ORPHANS_FILE`.
    """
    calls: dict[str, bytes] = {}
    calls_at_save: dict[str, int] = {}
    for row in read_rows(folder / STREAM_FILE):
        if row.is_tool_call:
            calls[row.event_id] = encode(row) + b"\n"
        elif (row.event_type, row.action) == ("checkpoint", "save"):
            calls_at_save[str(row.details.get("path"))] = len(calls)
    lines = list(calls.values())
    position = {event_id: count for count, event_id in enumerate(calls, 1)}
    set_aside = set(_ledger_lines(folder / ORPHANS_FILE).values())

    for owner in [folder, *sorted(folder.glob(f"{CHECKPOINTS_FOLDER}/checkpoint_*/"))]:
        ledger = owner / TOOL_LEDGER_FILE
        held = _ledger_lines(ledger)
        for event_id, line in held.items():
            if event_id not in calls and line not in set_aside:
                set_aside.add(line)
                with (folder / ORPHANS_FILE).open("ab") as orphans:
                    orphans.write(line)
        reached = max((position.get(event_id, 0) for event_id in held), default=0)
        saved = calls_at_save.get(owner.relative_to(folder).as_posix(), reached)
        due = b"".join(lines if owner == folder else lines[:saved])
        if not ledger.is_file() or ledger.read_bytes() != due:
            with replacing(ledger) as file:
                file.write(due)


def _ledger_lines(ledger: Path) -> dict[str, bytes]:
    """The readable rows by event id. Damage is no error here, since the stream has the truth."""
    lines = ledger.read_bytes().splitlines() if ledger.is_file() else []
    return {row.event_id: line + b"\n" for line in lines if (row := _parsed(line))}


def _parsed(line: bytes) -> EventRow | None:
    try:
        return msgspec.json.decode(line, type=EventRow)
    except (ValueError, RecursionError):
        return None
