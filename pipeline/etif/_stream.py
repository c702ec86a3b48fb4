"""Reading the raw stream."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from evostudy.pipeline.etif._facts import name_of
from evostudy.pipeline.etif._files import STREAM_FILE
from evostudy.pipeline.etif._json import convert, json_lines, parse
from evostudy.pipeline.etif._model import EventRow

_decode_row = msgspec.json.Decoder(EventRow).decode


def read_rows(path: Path) -> Iterator[EventRow]:
    """The rows of a raw stream, or of a run folder's, one at a time, less a torn last line."""
    path = path / STREAM_FILE if path.is_dir() else path
    for number, line in json_lines(path):
        try:
            row = _decode_row(line)
        except (ValueError, RecursionError):
            place = f"{path}, line {number}"
            row = convert(parse(line, place), EventRow, f"{name_of(line, place)} [envelope]")
        yield row
