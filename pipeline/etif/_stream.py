"""Reading the raw stream."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from ._errors import EtifError
from ._files import STREAM_FILE
from ._model import EventRow

_decode_row = msgspec.json.Decoder(EventRow).decode


def read_rows(path: Path) -> Iterator[EventRow]:
    """The rows of a raw stream, or of a run folder's, one at a time. A torn last line is left out."""
    path = path / STREAM_FILE if path.is_dir() else path
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                yield _decode_row(line)
            except msgspec.DecodeError as error:
                if line.endswith(b"\n"):
                    raise EtifError(f"{path}, line {number}: {error}") from None
