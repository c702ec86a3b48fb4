"""Typed settings: how a piece of a study file becomes an object, once.

`yaml_files` reads the files themselves. It is imported apart, as few commands need PyYAML.
"""

from evostudy.pipeline.settings._parsing import describe_unknown, parse_settings
from evostudy.pipeline.settings._types import (
    NULLS,
    Count,
    Positive,
    Probability,
    Refusal,
    Settings,
    deciding_fields,
    require_package,
)

__all__ = [
    "NULLS",
    "Count",
    "Positive",
    "Probability",
    "Refusal",
    "Settings",
    "deciding_fields",
    "describe_unknown",
    "parse_settings",
    "require_package",
]
