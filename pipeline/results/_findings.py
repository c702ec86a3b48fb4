"""What a check reports."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    """An error makes evidence invalid. A warning is a departure from the schema that readers can
    live with. A note is something that the schema allows, or that could not be checked.
    """

    severity: Literal["error", "warning", "note"]
    file: str
    message: str

    def __str__(self) -> str:
        return f"{self.file}: {self.message}"


def as_finding(error: Exception | str, file: str) -> Finding:
    """An error whose message may already start with the file's name."""
    return Finding("error", file, str(error).removeprefix(file).lstrip(":, "))
