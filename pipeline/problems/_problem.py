"""What every kind of problem gives the rest of the pipeline."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self

from evostudy.pipeline.results import FinalScore, FinishedRun, Winner
from evostudy.pipeline.settings import Settings
from evostudy.pipeline.user_code import definition_digest, hash_files


@dataclass(frozen=True)
class FinalData:
    """Names a problem's final data, without evaluating anything on it."""

    keys: tuple[str, ...]
    """The data counts as opened when any of these has been claimed in the store."""
    sources: set[Path] = field(default_factory=set)
    """The user's files whose contents decide a final score."""
    aliases: tuple[str, ...] = ()
    """The keys that this data would have if its files were not declared."""

    @classmethod
    def of_function(
        cls, root: Path, reference: str, name: str, files: set[Path], sources: set[Path]
    ) -> Self:
        """Keyed by the declared `files`, or else by the function that reads the data."""
        # Two keys, so that neither editing nor renaming the function makes its data look new.
        function = (f"function {name}", *filter(None, [definition_digest(root, reference)]))
        contents = tuple(sorted(set(hash_files(root, files).values())))
        return cls(contents, sources, function) if contents else cls(function, sources)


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

    @property
    def coordinates(self) -> int | None:
        """How many numbers a solution has; None if it is no vector."""
        return None

    def check(self, root: Path) -> None:
        """Raise `Refusal` for a missing file or name, without running the user's code."""

    def check_ready(self, root: Path) -> None:
        """Raise `Refusal` for a missing package. Runs only when there is work to do."""

    def sources(self, root: Path) -> set[Path]:
        """The user's files whose contents decide search and selection."""
        return set()

    @property
    def has_extras(self) -> bool:
        """Whether `make_extras` follows each completed run."""
        return False

    def make_extras(self, root: Path, run: FinishedRun) -> tuple[dict[str, Any], list[Any]]:
        """Tables and figures, as `with_extras` takes them. Runs outside budget and timing."""
        raise NotImplementedError

    def final_data(self, root: Path) -> FinalData | None:
        """None for a problem that has no final test."""
        return None

    def score_final(self, root: Path, winner: Winner) -> FinalScore:
        """Read the final data. Only the final test calls this, in a worker, after its claim."""
        raise NotImplementedError

    def score_search(self, root: Path, winner: Winner) -> float | None:
        """Evaluate a winner again on the search data; None if it is invalid or infeasible."""
        raise NotImplementedError
