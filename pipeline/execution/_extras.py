"""A problem's extras, made after a search without putting its result at risk."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from evostudy.pipeline.results import Outcome, RunError
from evostudy.pipeline.storage import write_whole

_SEARCHED = ".searched"


@contextmanager
def safeguarded(outcome: Outcome, elapsed_seconds: float, folder: Path) -> Iterator[None]:
    """If the process dies in this scope, `recover_search` finds what the search reported."""
    write_whole(folder / _SEARCHED, msgspec.msgpack.encode((outcome, elapsed_seconds)))
    try:
        yield
    finally:
        (folder / _SEARCHED).unlink()


def recover_search(folder: Path) -> tuple[Outcome, float] | None:
    """The outcome and the seconds of a search whose worker died while it made the extras."""
    if not (file := folder / _SEARCHED).exists():
        return None
    searched = msgspec.msgpack.decode(file.read_bytes(), type=tuple[Outcome, float])
    file.unlink()
    return searched


def without_extras(outcome: Outcome, error: RunError) -> Outcome:
    """A failed run that still holds all that its search found."""
    message = f"the search completed, but its extras did not: {error.message}"
    return msgspec.structs.replace(
        outcome,
        status="failed",
        termination_reason="extras_error",
        error=RunError(error.error_type, message, error.traceback),
    )
