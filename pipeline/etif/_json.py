"""Reading JSON and JSON Lines as they are really saved."""

import codecs
import gzip
import json
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from evostudy.pipeline.etif._errors import EtifError
from evostudy.pipeline.etif._files import encode

MAX_DOCUMENT_BYTES = 2 << 30
MAX_LINE_BYTES = 64 << 20

_TOO_DEEP = "values are nested too deeply; keep to 200 levels"
_NOT_FINITE = (b"NaN", b"Infinity")
_REMEDIES = {
    r"Expected `str.*`, got `(int|float|bool)`": "put it in double quotes",
    r"Expected `int.*`, got `(str|float)`": "write a whole number in plain digits",
    r"Expected `float.*`, got `str`": "write a number without quotes, or null",
    r"Expected `object`, got `array`$": "write one object a line, with no brackets around them",
}


@contextmanager
def limited_nesting(place: object) -> Iterator[None]:
    """Parsing, redacting and encoding all recurse, so any of them may be the first to give up."""
    try:
        yield
    except RecursionError:
        raise EtifError(f"{place}: {_TOO_DEEP}") from None


@contextmanager
def reading(place: object) -> Iterator[None]:
    """Turn what a parser or the file system raises into an `EtifError` that says where."""
    try:
        with limited_nesting(place):
            yield
    except EtifError:
        raise
    except (ValueError, OSError, EOFError, zlib.error) as error:
        raise EtifError(f"{place}: {explain(error)}") from None


def explain(error: Exception, text: bytes = b"") -> str:
    """A parser's complaint about `text`, with what to do. It quotes no value, for fear of keys."""
    if isinstance(error, RecursionError):
        return _TOO_DEEP
    if isinstance(error, UnicodeDecodeError):
        return f"it is not UTF-8 ({error.reason}); save it as UTF-8"
    if isinstance(error, json.JSONDecodeError):
        if not error.doc.strip():
            return "it is empty; copy or export it again"
        line = f"line {error.lineno}, " if "\n" in error.doc.rstrip() else ""
        return _not_json(f"{error.msg}, {line}column {error.colno}")
    complaint = str(error)
    if malformed := re.fullmatch(r"JSON is malformed: (.* \(byte (\d+)\))", complaint):
        if text.startswith(_NOT_FINITE, int(malformed[2])):
            return f"JSON has no NaN or Infinity (byte {malformed[2]}); write null"
        return _not_json(malformed[1])
    remedies = (remedy for sign, remedy in _REMEDIES.items() if re.match(sign, complaint))
    return "; ".join([complaint, *remedies])


def _not_json(fault: str) -> str:
    return f"it is not JSON: {fault}; remove any comment, fence, trailing comma or _ in a number"


def read_text(path: Path, max_bytes: int = MAX_DOCUMENT_BYTES) -> str:
    with reading(path):
        return read_bytes(path, max_bytes).decode()


def read_bytes(path: Path, max_bytes: int = MAX_DOCUMENT_BYTES) -> bytes:
    with reading(path):
        if path.stat().st_size > max_bytes:
            raise ValueError(
                f"it is over the limit of {max_bytes >> 20:,} MiB; "
                "only JSON Lines, such as a run's event stream, may have any length"
            )
        return path.read_bytes().removeprefix(codecs.BOM_UTF8)


def json_lines(path: Path) -> Iterator[tuple[int, bytes]]:
    """Each line with its number, without blank ones and a last one that a crash cut short."""
    with reading(path), gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
        number = 0
        for piece in iter(partial(file.readline, MAX_LINE_BYTES + 1), b""):
            if len(piece) > MAX_LINE_BYTES:
                raise ValueError(
                    f"line {number + 1} is over the limit of {MAX_LINE_BYTES >> 20} MiB; "
                    "give each row a line of its own, and move large values to artifacts"
                )
            for line in piece.splitlines(keepends=True):
                number, line = number + 1, line.removeprefix(codecs.BOM_UTF8)
                if line.strip() and not is_torn(line):
                    yield number, line


def is_torn(line: bytes) -> bool:
    """Whether this is the start of a row without its end, or the zeros that a power cut leaves."""
    if line.endswith(b"\n") or b"\r" in line or not line.startswith((b"{", b"\0")):
        return False
    if not line.rstrip().endswith(b"}"):
        return True
    try:
        json.loads(line.decode(errors="replace"))
    except json.JSONDecodeError as error:
        # Any other fault is a mistake in a whole row, which must not vanish in silence.
        return error.pos == len(error.doc) or error.msg.startswith("Unterminated") or b"\0" in line
    except (ValueError, RecursionError):
        pass
    return False


def parse(content: bytes, place: object) -> Any:
    """JSON as Python's own encoder writes it: bare NaN and infinities become None."""
    with reading(place):
        with suppress(msgspec.DecodeError):
            value = msgspec.json.decode(content)
            if colons_kept(content, value) == content.count(b":"):
                return value
        checked = json.loads(content.decode(), object_pairs_hook=_without_repeats)
        return msgspec.json.decode(encode(checked))


def colons_kept(text: bytes, value: object) -> int:
    """At most how many of the colons in `text` its `value` has. A repeated key loses one.

    msgspec keeps the last of repeated keys in silence. Counting spares us the slower parser.
    """
    return encode(value).count(b":") - text.count(b"\\u003")  # That may be a colon, escaped.


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        owner = f" in {fields['event_id']}" if "event_id" in fields else ""
        raise ValueError(f"the key {key!r} is repeated{owner}; keep one")
    return fields


def convert[T](value: Any, kind: type[T], place: object, *, strict: bool = True) -> T:
    with reading(place):
        return msgspec.convert(value, kind, strict=strict)
