"""Checksummed journals, such as `retries.jsonl` and `archive.jsonl`."""

import hashlib
from collections.abc import Iterator

import msgspec

from evostudy.pipeline.results._manifest import ResultError


class _Envelope(msgspec.Struct):
    schema_version: int
    checksum: str
    payload_json: str


def encode_record(payload: object, schema_version: int = 1) -> bytes:
    """One line of a journal."""
    text = msgspec.json.encode(payload)
    envelope = _Envelope(schema_version, hashlib.sha256(text).hexdigest(), text.decode())
    return msgspec.json.encode(envelope) + b"\n"


def is_checksummed(content: bytes) -> bool:
    return b'"payload_json"' in content.lstrip().partition(b"\n")[0]


def verified_payloads(content: bytes, name: str) -> Iterator[str]:
    """Each record's JSON. Only a last line without its line end may be torn."""
    lines = content.removeprefix(b"\xef\xbb\xbf").split(b"\n")
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            envelope = msgspec.json.decode(line, type=_Envelope)
        except msgspec.DecodeError as error:
            if number == len(lines):
                return
            raise ResultError(f"{name}: line {number} is no record: {error}") from None
        if hashlib.sha256(envelope.payload_json.encode()).hexdigest() != envelope.checksum:
            raise ResultError(f"{name}: line {number} does not match its checksum")
        yield envelope.payload_json
