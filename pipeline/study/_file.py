"""The keys of a study file."""

import os
import re
import unicodedata
import zoneinfo
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Annotated, Any, Literal

import msgspec

from evostudy.pipeline.settings import NULLS, Positive, Refusal, Settings

MAX_CELLS = 1_000_000
MAX_ARMS = 1_000
MAX_PROBLEMS = 100_000
MAX_NAME_LENGTH = 80
_MAX_FOLDER_BYTES = 255

Mode = Literal["fill", "extend", "replicate"]
Seed = Annotated[int, msgspec.Meta(ge=0, le=2**53)]
SeedCount = Annotated[int, msgspec.Meta(ge=1, le=MAX_CELLS)]


class Storage(Settings, frozen=True):
    """Where runs, the final-test ledger and bundles are kept."""

    url: Annotated[str, msgspec.Meta(min_length=1)] = "evostudy-results"
    options: dict[str, Any] = {}

    def __post_init__(self) -> None:
        if self.url in NULLS:
            raise ValueError(
                f"'url: {self.url}' is no value; remove it, or write {self.url}/ for that folder"
            )


class Execution(Settings, frozen=True):
    """Where cells run. None of this changes a result."""

    workers: Annotated[int, msgspec.Meta(ge=1, le=10_000)] | None = None
    """Cells at a time. The default is one per core, or per thread of a cluster."""
    backend: Literal["local", "dask"] = "local"
    address: str | None = None
    """The Dask scheduler."""

    def __post_init__(self) -> None:
        if (self.backend == "dask") != (self.address is not None):
            raise ValueError("'backend: dask' and 'address' go together; give both or neither")


class Analysis(Settings, frozen=True):
    """What the comparison is about, fixed before any result is seen."""

    targets: dict[str, list[float]] = {}
    """By problem: the objective values, or a program's scores, that count as success."""
    comparisons: list[tuple[str, str]] = []
    """The pairs of arms to test. The default is all pairs."""
    alpha: Annotated[float, msgspec.Meta(gt=0, lt=1)] = 0.05


class Schedule(Settings, frozen=True):
    """Reruns by Dagster's daemon."""

    cron: str
    time_zone: str = "UTC"
    mode: Mode = "fill"

    def __post_init__(self) -> None:
        try:
            zoneinfo.ZoneInfo(self.time_zone)
        except (KeyError, ValueError, OSError):
            raise ValueError(f"'{self.time_zone}' is no time zone, such as Europe/Berlin") from None


class StudyFile(Settings, frozen=True, kw_only=True):
    """The whole file. Each problem and arm is checked against its own kind or method later."""

    name: str
    description: str = ""
    seeds: SeedCount | list[Seed]
    """A list, or a count: 10 means 1 to 10."""
    budget: dict[str, Any] = {}
    problems: dict[str, dict[str, Any]]
    arms: dict[str, dict[str, Any]]
    excluded_arms: dict[str, Annotated[str, msgspec.Meta(min_length=1)]] = {}
    """Arm: reason. Such an arm is not run, ranked or tested on final data."""
    final_test: Literal["manual", "auto"] = "manual"
    """`auto` opens it once no cell is missing or failed; `manual` waits for `finalize`."""
    analysis: Analysis = Analysis()
    max_dollars: Positive | None = None
    """A cap on all that this study ever spends on models, over all reruns."""
    extend_by: SeedCount | None = None
    """How many seeds the `extend` mode adds. The default is as many as `seeds` has."""
    schedule: Schedule | None = None
    storage: Storage = Storage()
    execution: Execution = Execution()

    def __post_init__(self) -> None:
        for section in ("seeds", "problems", "arms"):
            if not getattr(self, section):
                raise ValueError(f"'{section}' is empty; give at least one")
        if len(self.arms) > MAX_ARMS:
            raise ValueError(f"'arms' has more than the limit of {MAX_ARMS:,}; split the study")
        for arm, reason in self.excluded_arms.items():
            if reason in NULLS:
                raise ValueError(
                    f"'excluded_arms' gives no reason for '{arm}'; give one or, to include the "
                    f"arm, remove its key, as with '~excluded_arms.{arm}'"
                )
        listed = Counter(self.seeds if isinstance(self.seeds, list) else [])
        if repeated := [seed for seed, count in listed.items() if count > 1]:
            raise ValueError(f"'seeds' repeats {repeated[0]}, which is the same run; remove one")

    @property
    def seed_list(self) -> Sequence[int]:
        return range(1, self.seeds + 1) if isinstance(self.seeds, int) else self.seeds


def check_cell_count(count: int) -> None:
    if count > MAX_CELLS:
        raise Refusal(
            f"the study has at least {count:,} cells, and the limit is {MAX_CELLS:,}; "
            "use fewer seeds, or split it into studies that share a store"
        )


def check_folder_name(name: str) -> None:
    """A study's name becomes a folder's."""
    try:
        size = len(os.fsencode(name))
    except UnicodeEncodeError:
        raise Refusal(f"this locale cannot spell the name '{name}'; set PYTHONUTF8=1") from None
    if size > _MAX_FOLDER_BYTES:
        raise Refusal(f"the name '{name}' takes over {_MAX_FOLDER_BYTES} bytes; shorten it")


def check_names(noun: str, names: Iterable[str]) -> None:
    """Refuse names that are unsafe in a path, or that a file system would confuse."""
    seen: dict[str, str] = {}
    for name in names:
        composed = unicodedata.normalize("NFC", name)
        if not re.fullmatch(r"[\w(][\w .,+()-]*(?<![ .])", composed) or len(name) > MAX_NAME_LENGTH:
            raise Refusal(
                f"'{name}' cannot name {noun}: use up to {MAX_NAME_LENGTH} letters, digits, spaces "
                "and _.,+-(), starting with a letter, digit or ( and not ending with a dot or space"
            )
        if (twin := seen.setdefault(composed.casefold(), name)) != name:
            raise Refusal(f"'{twin}' and '{name}' differ only in case or encoding; rename one")
