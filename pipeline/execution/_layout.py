"""Where a cell's attempts are in the store.

    runs/<method>-<arm digest>/<kind>-<problem digest>/seed-<seed>/attempt-<number>-<launcher>/

No name from the study appears, so a renamed study, arm or problem finds its runs.
"""

import re
from collections import defaultdict
from functools import lru_cache

from evostudy.pipeline.study import Arm, Cell, digest_of

_DIGEST_CHARACTERS = 20


def arm_folder(arm: Arm) -> str:
    return f"runs/{_label(arm.method.name, arm.digest)}"


def cell_folder(cell: Cell) -> str:
    problem = _label(cell.problem.spec.kind, cell.problem.digest)
    return f"{arm_folder(cell.arm)}/{problem}/seed-{cell.seed}"


def attempt_name(number: int, launcher: str) -> str:
    """Sorts by number; the launcher's token keeps two launchers apart."""
    return f"attempt-{number:04}-{launcher}"


def skip_name(reason: str, launcher: str) -> str:
    """The record that an excluded arm was not run is attempt 0."""
    return attempt_name(0, launcher + digest_of(reason)[:6])


def is_skip(attempt: str) -> bool:
    return "/attempt-0000-" in attempt


def next_attempt_number(attempts: list[str]) -> int:
    """One more than the last of these sorted names or paths."""
    return int(attempts[-1].rsplit("-", 2)[1]) + 1 if attempts else 1


def group_by_attempt(folder: str, listing: dict[str, str]) -> dict[str, dict[str, str]]:
    """A listing of `folder` as attempt folder -> file -> mark, in order of path."""
    attempts: dict[str, dict[str, str]] = defaultdict(dict)
    for path in sorted(listing):
        if found := _ATTEMPT_FILE.fullmatch(path):
            attempts[f"{folder}/{found[1]}"][found[2]] = listing[path]
    return attempts


_ATTEMPT_FILE = re.compile(r"((?:[^/]+/){0,2}attempt-\d+-[0-9a-f]+)/(.+)")


@lru_cache(maxsize=65_536)
def _label(name: str, digest: str) -> str:
    return f"{re.sub(r'[^A-Za-z0-9_]+', '_', name)[:40]}-{digest[:_DIGEST_CHARACTERS]}"
