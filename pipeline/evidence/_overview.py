"""`overview.json`: a bundle's findings in a few lines, rounded and worded as in its report."""

import msgspec

OVERVIEW = "overview.json"


class Overview(msgspec.Struct, kw_only=True):
    verdict: list[str]
    caveats: list[str]
    headings: list[str]
    rows: list[list[str]]
    """Each arm on each problem or, if that would be too many, the ranking."""
    legend: list[str]
    """What the values on each problem are."""
    solutions: list[str]
    """The best that was found on the user's own problems."""
