"""Reads a study file, within limits, and keeps its names as text."""

import re
from pathlib import Path

import yaml

from evostudy.pipeline.settings import Refusal

MAX_FILE_BYTES = 2 << 20
MAX_DEPTH = 32

_TEXT = "tag:yaml.org,2002:str"
_MERGE = "tag:yaml.org,2002:merge"
# YAML would read `no`, `null` or `2024` at these places as something other than a name.
_NAME_PLACES = re.compile(r"/name|/analysis/comparisons|/arms/[^/]*/(problems|model/name)")


def read_study_text(file: Path) -> str:
    """The file's YAML again, with every key and name in quotes."""
    with file.open("rb") as stream:
        content = stream.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise Refusal(f"{file} is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
    try:
        _check_depth(content, file)
        document = yaml.compose(content, yaml.CSafeLoader)
    except yaml.YAMLError as error:
        cause = " ".join(str(error).replace('in "<byte string>", ', "at ").split())
        raise Refusal(f"{file} is not valid YAML: {cause}") from None
    if not isinstance(document, yaml.MappingNode):
        raise Refusal(f"{file} should hold keys such as name, seeds, problems and arms")
    _keep_names(document, file, set())
    return str(yaml.serialize(document, Dumper=yaml.CSafeDumper, allow_unicode=True))


def _check_depth(content: bytes, file: Path) -> None:
    depth = 0
    for event in yaml.parse(content, yaml.CSafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise Refusal(f"{file} nests deeper than the limit of {MAX_DEPTH} levels")


def _keep_names(node: yaml.Node, file: Path, visited: set[int], place: str = "") -> None:
    if isinstance(node, yaml.ScalarNode):
        if node.value and _NAME_PLACES.fullmatch(place):
            _quote(node)
        return
    if id(node) in visited:  # An alias.
        return
    visited.add(id(node))
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _keep_names(item, file, visited, place)
        return
    seen: set[str] = set()
    for key, value in node.value:
        line = key.start_mark.line + 1
        if not isinstance(key, yaml.ScalarNode):
            raise Refusal(f"{file}, line {line}: a key should be a plain name")
        if key.tag != _MERGE:
            if key.value in seen:
                raise Refusal(f"{file}, line {line}: the key '{key.value}' is repeated")
            seen.add(key.value)
            _quote(key)
        _keep_names(value, file, visited, f"{place}/{key.value}")


def _quote(node: yaml.ScalarNode) -> None:
    node.tag, node.style = _TEXT, '"'
