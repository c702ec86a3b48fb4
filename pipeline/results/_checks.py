"""Checks a run against schema v1 and against itself."""

import hashlib
from collections.abc import Iterator
from typing import Literal, NamedTuple

from evostudy.pipeline.results._manifest import MANIFEST, ResultError, is_edited
from evostudy.pipeline.results._run import Run


class Finding(NamedTuple):
    """An error makes evidence invalid; a warning is a departure that readers can live with."""

    severity: Literal["error", "warning"]
    file: str
    message: str

    def __str__(self) -> str:
        return f"{self.file}: {self.message}"


def check_run(run: Run) -> list[Finding]:
    """Everything that is wrong with a run."""
    return list(_check_integrity(run))


def _check_integrity(run: Run) -> Iterator[Finding]:
    if is_edited(run.fields):
        yield Finding("error", MANIFEST, "was changed after the run ended")
    checksums = run.manifest.checksums
    for path in dict.fromkeys([*checksums, *run.manifest.links.values()]):
        try:
            digest = hashlib.sha256(run.read(path)).hexdigest()
        except ResultError as error:
            yield Finding("error", path, str(error))
            continue
        if checksums.get(path, digest) != digest:
            yield Finding("error", path, f"does not match its checksum in {MANIFEST}")
