"""Keeps credentials out of whatever is recorded."""

import os
import re
from functools import reduce
from typing import Any

from evostudy.pipeline.storage import without_credentials

_SECRET_KEY = re.compile(
    r"((api|access|private)[_-]?key|authorization|secret|password|token|credentials?)$", re.I
)
_SECRET_VARIABLE = re.compile(r"(KEY|KEY_ID|SECRET|TOKEN|PASSWORD)$", re.I)
_SHORTEST_SECRET = 8


def redact(value: Any) -> Any:
    """Plain data without the text under keys such as `api_key`, or a secret variable's value."""
    secrets = [
        text
        for name, text in os.environ.items()
        if _SECRET_VARIABLE.search(name) and len(text) >= _SHORTEST_SECRET
    ]

    def masked(item: Any, key: object = "") -> Any:
        if isinstance(item, dict):
            return {name: masked(member, name) for name, member in item.items()}
        if isinstance(item, list | tuple):
            return [masked(member) for member in item]
        if not isinstance(item, str):
            return item
        if _SECRET_KEY.search(str(key)):
            return "***"
        return without_credentials(
            reduce(lambda s, secret: s.replace(secret, "***"), secrets, item)
        )

    return masked(value)


def is_secret_override(override: str) -> bool:
    """Whether an override might carry a credential, and so must not be recorded."""
    keys = re.findall(r"([\w.]+)\s*[=:]", override)
    is_option = keys[:1] != ["storage.options.endpoint_url"] and re.match(
        r"\+*storage\W.*options", override
    )
    return bool(is_option) or any(map(_SECRET_KEY.search, keys)) or redact(override) != override
