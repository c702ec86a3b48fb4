"""What every kind of problem gives the rest of the pipeline."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from evostudy.pipeline.results import FinalScore, Winner
from evostudy.pipeline.settings import Settings


@dataclass(frozen=True)
class FinalData:
    """Names a problem's final data without reading it."""

    keys: tuple[str, ...]
    """The data counts as opened when any of these has been claimed in the store."""
    sources: set[Path] = field(default_factory=set)
    """The user's files whose contents decide a final score."""


class Problem(Settings, frozen=True):
    """One entry under a study's `problems`. Its paths are relative to `root`.

    The launcher holds these too, so a subclass imports kernels and users' code only when asked
    to evaluate.
    """

    kind: ClassVar[str]
    version: ClassVar[int] = 1
    """Raised whenever the same settings start to give other values."""

    def expand(self) -> dict[str, "Problem"]:
        """The problems that this entry stands for, by the suffix that each adds to its name."""
        return {"": self}

    def check(self, root: Path) -> None:
        """Raise `Refusal` for a missing file or name, without running the user's code."""

    def sources(self, root: Path) -> set[Path]:
        """The user's files whose contents decide search and selection."""
        return set()

    def final_data(self, root: Path) -> FinalData | None:
        """None for a problem that has no final test."""
        return None

    def score_final(self, root: Path, winner: Winner) -> FinalScore:
        """Read the final data. Only the final test calls this, in a worker, after its claim."""
        raise NotImplementedError

    def score_search(self, root: Path, winner: Winner) -> float | None:
        """Evaluate a winner again on the search data; None if it is invalid or infeasible."""
        raise NotImplementedError
