"""Reading JSON and JSON Lines as they are really saved."""

import codecs
import gzip
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from evostudy.pipeline.etif._errors import EtifError
from evostudy.pipeline.etif._files import encode

T = TypeVar("T")


@contextmanager
def reading(place: object) -> Iterator[None]:
    """Turn what a parser or the file system raises into an `EtifError` that says where."""
    try:
        yield
    except EtifError:
        raise
    except RecursionError:
        raise EtifError(f"{place}: values are nested too deeply") from None
    except UnicodeDecodeError as error:
        raise EtifError(f"{place} is not UTF-8 ({error.reason}); save it as UTF-8") from None
    except (ValueError, OSError, EOFError, zlib.error) as error:
        raise EtifError(f"{place}: {error}") from None


def read_text(path: Path) -> str:
    with reading(path):
        return path.read_bytes().decode("utf-8-sig")


def json_lines(path: Path) -> Iterator[tuple[int, bytes]]:
    """Each line with its number, without blank ones and a last one that a crash cut short."""
    with reading(path), gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
        lines = (line for piece in file for line in piece.splitlines(keepends=True))
        for number, line in enumerate(lines, 1):
            line = line.removeprefix(codecs.BOM_UTF8)
            if line.strip() and not is_torn(line):
                yield number, line


def is_torn(line: bytes) -> bool:
    """Whether this is the start of a row without its end, or the zeros that a power cut leaves."""
    if line.endswith(b"\n") or b"\r" in line or not line.startswith((b"{", b"\0")):
        return False
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return True
    return False


def parse(text: bytes | str, place: object) -> Any:
    """JSON as Python's own encoder writes it: bare NaN and infinities become None."""
    with reading(place):
        try:
            return msgspec.json.decode(text)
        except msgspec.DecodeError:
            return msgspec.json.decode(encode(json.loads(text)))


def convert(value: Any, kind: type[T], place: object) -> T:
    with reading(place):
        return msgspec.convert(value, kind)
