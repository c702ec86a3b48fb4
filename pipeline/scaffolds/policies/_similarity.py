"""How alike two source texts are, without any model."""

import re
from collections.abc import Set

_TOKEN = re.compile(r"\w+|[^\w\s]")


def tokens(source: str) -> list[str]:
    return _TOKEN.findall(source)


def jaccard_distance(first: Set[str], second: Set[str]) -> float:
    """From 0 for equal sets to 1 for sets with nothing in common."""
    shared = len(first & second)
    union = len(first) + len(second) - shared
    return 1 - shared / union if union else 0.0
