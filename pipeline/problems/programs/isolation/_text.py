"""Makes text from untrusted code fit to store and to show."""

import re

_ADDRESS = re.compile(r"\b0x[0-9a-f]{9,16}\b")
_TEMPORARY_NAME = re.compile(r"(?<=/tmp/)([\w.-]*?)[a-z0-9_]{8}(?=[./'\"\s]|$)")


def shorten(text: str, limit: int) -> str:
    """At most `limit` characters from the start and the end of `text`, all encodable."""
    if len(text) > limit:
        gap = "\n[...]\n"
        kept = (limit - len(gap)) // 2
        text = text[:kept] + gap + text[-kept:]
    return text.encode(errors="replace").decode()
