"""Rechecks a bundle: every checksum, every run, and every derived file made again."""

import math
import tempfile
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

from evostudy.pipeline.etif import EtifError
from evostudy.pipeline.evidence._bundle import (
    DERIVATION_VERSION,
    RUNS_ARCHIVE,
    Bundle,
    bundle_id,
)
from evostudy.pipeline.evidence._deriving import derive, describe_machine
from evostudy.pipeline.evidence._plan import PLAN, check_plan
from evostudy.pipeline.evidence._record import RECORD
from evostudy.pipeline.results import (
    BUNDLE_MANIFEST,
    MANIFEST,
    Finding,
    ResultError,
    Run,
    as_finding,
    check_run,
    decode_table,
)
from evostudy.pipeline.storage import LocalStore, hash_file

_ROUNDING = 1e-12
_SOURCES = (RECORD, RUNS_ARCHIVE, PLAN)


def recheck_bundle(bundle: Bundle) -> list[Finding]:
    """Everything that is wrong with a bundle, and a note for what could not be checked."""
    findings = list(_check_files(bundle))
    if any(finding.severity == "error" and finding.file in _SOURCES for finding in findings):
        return findings
    try:
        findings += _check_record(bundle)
        findings += _check_derived(bundle)
    except (ResultError, EtifError) as error:
        findings.append(Finding("error", RUNS_ARCHIVE, str(error)))
    return findings


def _check_files(bundle: Bundle) -> Iterator[Finding]:
    for path in dict.fromkeys([RECORD, RUNS_ARCHIVE, *bundle.manifest.files]):
        try:
            bundle.file(path)
        except ResultError as error:
            yield as_finding(error, path)
    for path in sorted(bundle.store.list("").keys() - {*bundle.manifest.files, BUNDLE_MANIFEST}):
        yield Finding("warning", path, "is no part of the bundle, and was not checked")


def _check_record(bundle: Bundle) -> Iterator[Finding]:
    manifest, record = bundle.manifest, bundle.record
    plan = bundle.file(PLAN).read_bytes() if PLAN in manifest.files else None
    if bundle_id(bundle.file(RECORD).read_bytes(), plan) != manifest.id:
        yield Finding("error", RECORD, f"does not give the id that {BUNDLE_MANIFEST} states")
    yield from (Finding("error", PLAN, fault) for fault in check_plan(plan, record))


def _check_derived(bundle: Bundle) -> list[Finding]:
    manifest, record = bundle.manifest, bundle.record
    cells = {cell.run: cell for cell in record.cells if cell.run}
    findings: list[Finding] = []

    def inspect(path: str, run: Run) -> None:
        found = [finding for finding in check_run(run) if finding.severity != "note"]
        cell = cells[path]
        if (run.manifest_sha256, run.manifest.runner.spec_digest) != (
            cell.manifest_sha256,
            cell.id,
        ):
            found.append(Finding("error", MANIFEST, f"is not the run that {RECORD} names"))
        findings.extend(f._replace(file=f"{run.location}/{f.file}") for f in found)

    if manifest.derivation_version != DERIVATION_VERSION:
        for path in cells:
            inspect(path, bundle.packed_runs.open(path))
        built_by = f"evostudy {manifest.packages.get('evostudy')}"
        message = f"tables and figures were not recomputed; that needs {built_by}, which made them"
        return [*findings, Finding("note", BUNDLE_MANIFEST, message)]
    other_plotting = _other_plotting_versions(manifest.packages)
    if other_plotting:
        message = f"the figures were skipped, as they were drawn with {other_plotting}"
        findings.append(Finding("note", "figures", message))
    is_exact = describe_machine() == (manifest.packages, manifest.processor)
    with tempfile.TemporaryDirectory(prefix="evostudy-") as scratch:
        derive(record, bundle.packed_runs, Path(scratch), not other_plotting, inspect)
        derived = LocalStore(Path(scratch)).list("")
        findings += [
            Finding("error", path, "is not what the raw runs give")
            for path in sorted(derived)
            if not _is_reproduced(bundle, path, Path(scratch, path), is_exact)
        ]
    if not other_plotting:
        unexplained = sorted(manifest.files.keys() - derived.keys() - set(_SOURCES))
        findings += [
            Finding("error", path, "does not follow from the runs") for path in unexplained
        ]
    return findings


def _is_reproduced(bundle: Bundle, path: str, derived: Path, is_exact: bool) -> bool:
    """With other packages or another processor, a table's numbers may differ by rounding."""
    if hash_file(derived) == bundle.manifest.files.get(path):
        return True
    if is_exact or not path.endswith((".csv", ".parquet")):
        return False
    try:
        ours, theirs = (_read_columns(file, path) for file in (derived, bundle.file(path)))
    except ResultError:
        return False
    return ours.keys() == theirs.keys() and all(
        len(column) == len(theirs[name]) and all(map(_is_close, column, theirs[name]))
        for name, column in ours.items()
    )


def _read_columns(file: Path, path: str) -> dict[str, list[object]]:
    from pyarrow import parquet

    is_csv = path.endswith(".csv")
    table = decode_table(file.read_bytes(), path) if is_csv else parquet.read_table(file)
    return dict(table.to_pydict())


def _is_close(first: object, second: object) -> bool:
    if isinstance(first, float) and isinstance(second, float):
        return math.isclose(first, second, rel_tol=_ROUNDING) or repr(first) == repr(second)
    return first == second


def _other_plotting_versions(packages: dict[str, str]) -> str:
    from evostudy.pipeline.evidence.report import PLOTTING_PACKAGES

    others = [name for name in PLOTTING_PACKAGES if packages.get(name) != version(name)]
    return ", ".join(f"{name} {packages.get(name)}" for name in others)
