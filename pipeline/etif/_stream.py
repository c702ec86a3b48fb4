"""Reading the raw stream."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from evostudy.pipeline.etif._facts import name_of
from evostudy.pipeline.etif._files import STREAM_FILE, encode
from evostudy.pipeline.etif._json import convert, json_lines, parse
from evostudy.pipeline.etif._model import EventRow

_decode_row = msgspec.json.Decoder(EventRow).decode


def read_rows(path: Path) -> Iterator[EventRow]:
    """The rows of a raw stream, or of a run folder's, one at a time, less a torn last line."""
    path = path / STREAM_FILE if path.is_dir() else path
    for number, line in json_lines(path):
        if (row := _as_we_write_it(line)) is None:
            place = f"{path}, line {number}"
            row = convert(parse(line, place), EventRow, f"{name_of(line, place)} [envelope]")
        yield row


def _as_we_write_it(line: bytes) -> EventRow | None:
    """The quick way. Any other spelling may hide a repeated key."""
    try:
        row = _decode_row(line)
        return row if line.startswith(encode(row)) else None
    except (ValueError, RecursionError):
        return None
