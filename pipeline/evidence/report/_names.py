"""File names for things that users have named."""

import re
from itertools import count

_MAX_LENGTH = 80


class FileNames:
    """Hands out plain names that differ even on a file system that ignores case."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def claim(self, text: str) -> str:
        plain = re.sub(r"[^A-Za-z0-9_-]+", "_", text)[:_MAX_LENGTH]
        options = (plain if number == 1 else f"{plain}-{number}" for number in count(1))
        name = next(option for option in options if option.lower() not in self._taken)
        self._taken.add(name.lower())
        return name
