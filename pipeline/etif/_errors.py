"""Everything that this package raises for bad input."""

from collections.abc import Callable

Report = Callable[[str, str, str], None]
"""Takes an event's id, the name of the rule that it breaks, and how."""


def describe_problem(place: str, rule: str, finding: str) -> str:
    return f"{place} [{rule}]: {finding}"


class EtifError(ValueError):
    """A trajectory cannot be read, written or converted. The message says why."""


class InvalidTrajectory(EtifError):
    """A trajectory breaks rules of the format, each listed in `problems`."""

    def __init__(self, problems: list[str]) -> None:
        super().__init__(problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(self.problems)


class UnsupportedSchema(EtifError):
    """A version of the format that cannot be read or written."""
