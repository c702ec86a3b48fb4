"""Keeps credentials out of whatever is recorded about a study."""

import re
from typing import Any

from evostudy.pipeline.storage import without_credentials

_SECRET_KEY = re.compile(r"(api_?key|access_?key|secret|password|token|credentials?)$", re.I)


def redact(value: Any) -> Any:
    """Plain data with the text under keys such as `api_key` masked."""
    if isinstance(value, dict):
        return {
            key: "***" if isinstance(item, str) and _SECRET_KEY.search(key) else redact(item)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [redact(item) for item in value]
    return without_credentials(value) if isinstance(value, str) else value


def is_secret_override(override: str) -> bool:
    """Whether an override might carry a credential, and so must not be recorded."""
    keys = re.findall(r"([\w.]+)\s*[=:]", override)
    return (
        any(_SECRET_KEY.search(key) or "options" in key.split(".") for key in keys)
        or without_credentials(override) != override
    )
