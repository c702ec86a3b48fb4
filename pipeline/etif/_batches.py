"""Decodes a large document a few events at a time, and finds a repeated key on the way."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

import msgspec

from evostudy.pipeline.etif._facts import CheckedEvent, Facts
from evostudy.pipeline.etif._files import encode
from evostudy.pipeline.etif._json import colons_kept, parse
from evostudy.pipeline.etif._model import Event


class _Envelope(Event, gc=False):
    """An event whose open parts are still text."""

    details: msgspec.Raw  # type: ignore[assignment]
    extensions: msgspec.Raw  # type: ignore[assignment]


_decode_envelopes = msgspec.json.Decoder(list[_Envelope]).decode
_decode_facts = msgspec.json.Decoder(list[Facts]).decode
_decode_objects = msgspec.json.Decoder(list[dict[str, Any]]).decode


class Batches:
    """Give it every part of `document`; then it refuses what `parse` would."""

    def __init__(self, document: bytes, place: object) -> None:
        self._document, self._place = document, place
        self._colons = 0
        # The stretch of the document that is known to repeat no key.
        self._start = self._end = 0
        self._has_sought_start = False

    def add(self, part: bytes) -> None:
        with suppress(ValueError):  # Then too few are counted, and `parse` names the cause.
            self._colons += colons_kept(part, msgspec.json.decode(part))

    def decode_events(self, texts: Sequence[msgspec.Raw]) -> list[CheckedEvent]:
        """Add these events. Raises `ValueError` or `RecursionError` if one is malformed."""
        events: list[Any] = _decode_envelopes(part := encode(texts))
        details = encode([event.details for event in events])
        extensions = encode([event.extensions for event in events])
        msgspec.convert([event.recorded_at for event in events], list[datetime | None])
        # Text that comes out the same when written again repeats no key.
        unchanged = [encode(_decode_objects(text)) == text for text in (details, extensions)]
        if not (all(unchanged) and encode(events) == part and self._extend_stretch(texts)):
            self.add(part)
        for event, facts in zip(events, _decode_facts(details), strict=True):
            event.details = facts
        return events

    def refuse_repeated_keys(self) -> None:
        count = self._document.count
        if self._colons != count(b":", 0, self._start) + count(b":", self._end):
            parse(self._document, self._place)

    def _extend_stretch(self, texts: Sequence[msgspec.Raw]) -> bool:
        """Possible where events have a line each, as ours do. It spares counting their colons."""
        lines = b",\n".join(texts)
        if self._has_sought_start:
            lines = b",\n" + lines
        else:
            self._has_sought_start = True
            self._start = self._end = max(self._document.find(lines), 0)
        follows = self._document.startswith(lines, self._end)
        self._end += follows * len(lines)
        return follows
