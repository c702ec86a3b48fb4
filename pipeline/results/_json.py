"""Reading a JSON file that a person may have written or edited."""

import json
import re
from collections import Counter
from contextlib import suppress
from typing import Any

import msgspec

MAX_NESTING = 100

_SMALL_BYTES = 1 << 16
_TOO_DEEP = f"is nested more than {MAX_NESTING} levels deep; flatten it"
_ADVICE = {
    r"_\d": "write numbers without _",
    r"//|/\*|#": "remove the comment",
    r"```": "remove the Markdown fence",
    r",?\s*[}\]]": "remove the comma before this bracket, or add the missing value",
    r"\Z": "the file ends too early, so restore or complete it",
    r"True|False|None": "write true, false or null",
    r"['\u201c\u2018]|[^\W\d]": 'put text in "straight double quotes"',
}
"""By what stands at the place of a syntax error."""
_SPELLINGS = {
    "str": "write a text in double quotes",
    "int": "write a whole number in plain digits",
    "float": "write a number in plain digits",
    "bool": "write true or false",
    "array": "write a list in square brackets",
}


def format_json(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=1) + b"\n"


def parse_json(content: bytes) -> Any:
    """Raises `ValueError` with a cause and a remedy, to follow the file's name."""
    try:
        value = _decode(content)
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    except UnicodeDecodeError:
        raise ValueError("is not UTF-8; save it as UTF-8") from None
    except json.JSONDecodeError as error:
        rest = error.doc[error.pos : error.pos + 100]
        advice = next(
            (text for sign, text in _ADVICE.items() if re.match(sign, rest)), "correct it"
        )
        place = f"line {error.lineno}, column {error.colno}"
        raise ValueError(f"is not valid JSON at {place} ({error.msg}); {advice}") from None
    if content.count(b"[") + content.count(b"{") > MAX_NESTING and _is_too_deep(value):
        raise ValueError(_TOO_DEEP)
    return value


def with_remedy(complaint: str) -> str:
    """msgspec's complaint about a value's type, with how to write that type in JSON."""
    expected = re.search(r"Expected `(\w+)[^`]*`, got", complaint)
    remedy = _SPELLINGS.get(expected[1]) if expected else None
    return f"{complaint}; {remedy}" if remedy else complaint


def _decode(content: bytes) -> Any:
    # What we wrote ourselves repeats no key, and so is spared the decoder that checks for that.
    with suppress(msgspec.DecodeError, UnicodeError):
        if (
            len(content) < _SMALL_BYTES
            and format_json(value := msgspec.json.decode(content)) == content
        ):
            return value
    return json.loads(content, object_pairs_hook=_without_repeats)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"repeats the key {key!r}; keep one")
    return fields


def _is_too_deep(value: Any) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_NESTING):
        members = (outer.values() if isinstance(outer, dict) else outer for outer in level)
        level = [item for items in members for item in items if isinstance(item, dict | list)]
    return bool(level)
