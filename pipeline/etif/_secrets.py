"""Keeping the keys in another program's configuration out of what we write."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from evostudy.pipeline.etif._errors import EtifError
from evostudy.pipeline.etif._json import read_text, reading
from evostudy.pipeline.etif._model import Event

CONFIG_FILE = "config.yaml"
MAX_CONFIG_BYTES = 1 << 20
REDACTED = "[redacted]"
_SECRET_NAME = re.compile(
    r"(api|access|secret|private)[_-]?keys?$|token$|secret$|password$|authorization$", re.IGNORECASE
)
_URL_SECRET = re.compile(
    r"://[^/@\s:]*:([^/@\s]+)@|[?&][\w-]*(?:key|token)=([^&\s]+)", re.IGNORECASE
)
_SHORTEST_SECRET = 8
"""Placeholders such as `none` are also ordinary words, which must survive in programs."""


def read_config(folder: Path) -> dict[str, Any]:
    """The `config.yaml` in `folder`, or nothing."""
    import yaml

    file = folder / CONFIG_FILE
    if not file.is_file():
        return {}
    text = read_text(file, MAX_CONFIG_BYTES)
    try:
        config = yaml.safe_load(text)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        # PyYAML's own message quotes the line, which may hold a key.
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}" if mark else ""
        raise EtifError(f"{file} is not plain YAML{where}. Repair or remove it.") from None
    return config if isinstance(config, dict) else {}


class Redactor:
    """Removes values with a secret's name, and the secrets of `configs` wherever they appear."""

    def __init__(self, *configs: Any) -> None:
        found = {
            secret for secret in _secrets(configs, False, set()) if len(secret) >= _SHORTEST_SECRET
        }
        self._secrets = sorted(found, key=lambda secret: (-len(secret), secret))

    def __call__(self, value: Any) -> Any:
        if isinstance(value, str):
            for secret in self._secrets:
                value = value.replace(secret, REDACTED)
            return value
        if isinstance(value, list):
            return [self(item) for item in value]
        if isinstance(value, dict):
            return {
                key: REDACTED if isinstance(item, str) and _SECRET_NAME.search(key) else self(item)
                for key, item in value.items()
            }
        return value


def without_named_secrets[E: Event](row: E) -> E:
    """Redact the two places where a producer may have copied its configuration into an event."""
    if row.event_type == "run":
        row.details, row.extensions = self_redacted(row.details), self_redacted(row.extensions)
    elif row.event_type == "model_call" and row.details.get("parameters"):
        row.details["parameters"] = self_redacted(row.details["parameters"])
    return row


def self_redacted(value: Any) -> Any:
    """`value` without the secrets that it names itself."""
    with reading("a configuration"):
        return Redactor(value)(value)


def _secrets(value: Any, named_secret: bool, seen: set[tuple[int, bool]]) -> Iterator[str]:
    if isinstance(value, str):
        if named_secret:
            yield from (value, value.removeprefix("Bearer "))
        for match in _URL_SECRET.finditer(value):
            yield match[1] or match[2]
    # YAML aliases can repeat a node, or put one inside itself.
    elif isinstance(value, dict | list | tuple) and (id(value), named_secret) not in seen:
        seen.add((id(value), named_secret))
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _secrets(item, named_secret or bool(_SECRET_NAME.search(str(key))), seen)
