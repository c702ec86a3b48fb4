"""Reads a YAML file that a person wrote: within limits, and with its names kept as text."""

import re
from collections.abc import Container
from pathlib import Path
from typing import Any

import yaml

from evostudy.pipeline.settings._types import Refusal

MAX_SIZE = 2 << 20
"""In bytes of the file, and in characters once its aliases are expanded."""
MAX_DEPTH = 32
MAX_VALUES = 50_000

_TOO_DEEP = f"it nests deeper than the limit of {MAX_DEPTH} levels; flatten it"
_TAG = "tag:yaml.org,2002:"
_KNOWN_TAGS = {_TAG + kind for kind in ("str", "int", "float", "bool", "null", "seq", "map")}
_EXPONENT = re.compile(r"[-+]?(\d[\d_]*\.?[\d_]*|\.\d[\d_]*)[eE][-+]?\d+")
_SUSPECTS = {
    b"\t": "Replace the tabs with spaces",
    "\N{NO-BREAK SPACE}".encode(): "Replace the no-break spaces with plain ones",
    b"```": "Remove the ``` lines",
}
_GENERAL_ADVICE = "Check the indents and brackets, and quote text with ': ' or a symbol first"
_LEADING_ZEROS = re.compile(r"([-+]?)0+(\d+)")


def read_yaml(
    file: Path, texts: re.Pattern[str], keys: Container[str] | None = None, place: str = ""
) -> Any:
    """The file as plain data, or only these `keys` of it.

    What stands at a place that `texts` matches stays as it is written, even `no` or `1.10`. A place
    reads `/arms/de/problems[]` for the items of that list, and `/arms:` for the keys of `arms`.
    `place` is that of the file itself.
    """
    with file.open("rb") as stream:
        content = stream.read(MAX_SIZE + 1)
    try:
        if len(content) > MAX_SIZE:
            raise Refusal(f"it is larger than the limit of {MAX_SIZE >> 20} MiB; move data out")
        _check_limits(content)
        document = yaml.compose(content, yaml.CSafeLoader)
        if isinstance(document, yaml.MappingNode) and keys is not None:
            document.value = [pair for pair in document.value if _is_wanted(pair[0], keys)]
        return document and yaml.SafeLoader("").construct_document(_typed(document, place, texts))
    except yaml.reader.ReaderError:
        raise Refusal(
            f"{file} is not valid YAML: it holds bytes that are no UTF-8 text; save it as UTF-8"
        ) from None
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in str(error.problem):  # libyaml reads ahead of our own check.
            raise Refusal(f"{file}: {_TOO_DEEP}") from None
        # Never the line itself, which may hold an API key.
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        advice = _advice(content.splitlines()[max(0, line - 2) : line])
        raise Refusal(
            f"{file} is not valid YAML at line {line}: {error.problem}. {advice}"
        ) from None
    except (ValueError, LookupError):
        raise Refusal(
            f"{file} has a number or flag that cannot be read; put it in quotes"
        ) from None
    except Refusal as refusal:
        raise Refusal(f"{file}: {refusal}") from None


def skim_yaml(file: Path) -> bytes:
    """The start of a file for a search of its ASCII keys, however it was saved and unparsed."""
    with file.open("rb") as stream:
        head = stream.read(MAX_SIZE)
    return head.replace(b"\0", b"").replace(b"\r", b"\n").lstrip(b"\xef\xbb\xbf\xfe\xff")


def _advice(lines: list[bytes]) -> str:
    """For a syntax error in these lines. Its cause is often a character that nobody can see."""
    text = b"".join(lines)
    return next((advice for mark, advice in _SUSPECTS.items() if mark in text), _GENERAL_ADVICE)


def _check_limits(content: bytes) -> None:
    """Measures the document with its aliases expanded, before anything is built from it."""
    values = size = 0
    measured: dict[str | None, tuple[int, int, int]] = {}
    opened: list[tuple[str | None, int, int]] = []
    heights = [0]
    for event in yaml.parse(content, yaml.CSafeLoader):
        height = 0
        if isinstance(event, yaml.ScalarEvent):
            values, size = values + 1, size + len(event.value)
            measured[event.anchor] = (1, len(event.value), 0)
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values, size))
            heights.append(0)
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            (anchor, values_before, size_before), height = opened.pop(), heights.pop() + 1
            measured[anchor] = (values - values_before, size - size_before, height)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in measured:
                raise Refusal(f"*{event.anchor} needs a complete &{event.anchor} above it; add one")
            more_values, more_size, height = measured[event.anchor]
            values, size = values + more_values, size + more_size
        heights[-1] = max(heights[-1], height)
        if len(opened) + height > MAX_DEPTH:
            raise Refusal(_TOO_DEEP)
        check_extent(values, size)


def check_extent(values: int, characters: int) -> None:
    """Refuse a config that has expanded beyond the limits."""
    if values > MAX_VALUES or characters > MAX_SIZE:
        raise Refusal(
            f"it expands past the limit of {MAX_VALUES:,} keys and values or {MAX_SIZE >> 20} MiB; "
            "move data out of it, and repeat less through aliases and interpolations"
        )


def _is_wanted(key: yaml.Node, keys: Container[str]) -> bool:
    return key.tag == _TAG + "merge" or str(key.value).lower() in keys


def _typed(node: yaml.Node, place: str, texts: re.Pattern[str]) -> yaml.Node:
    """A copy, since an alias can put one node at a place for text and at one for a number."""
    if isinstance(node, yaml.ScalarNode):
        return _typed_scalar(node, is_text=bool(node.value and texts.fullmatch(place)))
    if node.tag not in _KNOWN_TAGS:
        raise _mistake(node, f"the tag {node.tag} is not supported; remove it")
    if isinstance(node, yaml.SequenceNode):
        items = [_typed(item, f"{place}[]", texts) for item in node.value]
        return yaml.SequenceNode(_TAG + "seq", items, node.start_mark)
    pairs: list[tuple[yaml.Node, yaml.Node]] = []
    seen = set()
    for key, value in node.value:
        if not isinstance(key, yaml.ScalarNode):
            raise _mistake(key, "a key should be a plain name; put it in quotes")
        if key.tag == _TAG + "merge":
            mappings = value.value if isinstance(value, yaml.SequenceNode) else [value]
            merged = [_typed(mapping, place, texts) for mapping in mappings]
            pairs.append((key, yaml.SequenceNode(_TAG + "seq", merged, value.start_mark)))
            continue
        if key.value in seen:
            raise _mistake(key, f"the key '{key.value}' is repeated; keep one of the two")
        seen.add(key.value)
        pairs.append(
            (_typed(key, f"{place}:", texts), _typed(value, f"{place}/{key.value}", texts))
        )
    return yaml.MappingNode(_TAG + "map", pairs, node.start_mark)


def _typed_scalar(node: yaml.ScalarNode, is_text: bool) -> yaml.ScalarNode:
    """PyYAML follows YAML 1.1, where `1e4` is text, `010` is 8 and `1:30` is 90."""
    tag, text = node.tag, node.value
    if is_text or tag in (_TAG + "timestamp", _TAG + "value", _TAG + "merge") or ":" in text:
        tag = _TAG + "str"
    elif tag not in _KNOWN_TAGS:
        raise _mistake(node, f"the tag {tag} is not supported; remove it")
    elif not node.style and _EXPONENT.fullmatch(text):
        tag = _TAG + "float"
    elif not node.style and (padded := _LEADING_ZEROS.fullmatch(text)):
        tag, text = _TAG + "int", padded[1] + padded[2]
    return yaml.ScalarNode(tag, text, node.start_mark)


def _mistake(node: yaml.Node, what: str) -> Refusal:
    return Refusal(f"line {node.start_mark.line + 1}: {what}")
