"""Append-only JSON Lines, plain or checksummed as `retries.jsonl` and `archive.jsonl` are."""

import codecs
import hashlib
from collections.abc import Collection, Iterator

import msgspec

from evostudy.pipeline.results._manifest import ResultError

_VERSIONS = (1, 2)
"""Of the envelope: that of `retries.jsonl`, and that of `archive.jsonl`."""


class _Envelope(msgspec.Struct):
    schema_version: int
    checksum: str
    payload_json: str


def encode_record(payload: object, schema_version: int = 1) -> bytes:
    """One line of a checksummed journal."""
    text = msgspec.json.encode(payload)
    envelope = _Envelope(schema_version, hashlib.sha256(text).hexdigest(), text.decode())
    return msgspec.json.encode(envelope) + b"\n"


def is_checksummed(start: bytes) -> bool:
    """Judged by a journal's first bytes."""
    return b'"payload_json"' in start.lstrip().partition(b"\n")[0]


def numbered_records[T](content: bytes, name: str, kind: type[T]) -> Iterator[tuple[int, T]]:
    """Each line's number and record. Only a last line without its line end may be torn."""
    decode = msgspec.json.Decoder(kind).decode
    lines = content.removeprefix(codecs.BOM_UTF8).splitlines(keepends=True)
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            record = decode(line)
        except (ValueError, RecursionError) as error:
            if not (line.endswith((b"\n", b"\r")) or isinstance(error, msgspec.ValidationError)):
                return
            raise ResultError(f"{name}: line {number} is no record: {error}") from None
        yield number, record


def verified_payloads(
    content: bytes, name: str, versions: Collection[int] = _VERSIONS
) -> Iterator[str]:
    """The JSON of each record in a checksummed journal, whose envelopes have one of `versions`."""
    for number, envelope in numbered_records(content, name, _Envelope):
        if envelope.schema_version not in versions:
            raise ResultError(
                f"{name}: line {number} has the unknown schema_version {envelope.schema_version}; "
                "upgrade evostudy if a later release wrote it"
            )
        if hashlib.sha256(envelope.payload_json.encode()).hexdigest() != envelope.checksum:
            raise ResultError(f"{name}: line {number} does not match its checksum")
        yield envelope.payload_json
