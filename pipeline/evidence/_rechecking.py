"""Rechecks a bundle: every checksum, every run, and every derived file made again."""

import tempfile
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

from evostudy.pipeline.etif import EtifError
from evostudy.pipeline.evidence._bundle import (
    BUNDLE_MANIFEST,
    DERIVATION_VERSION,
    RUNS_ARCHIVE,
    Bundle,
    bundle_id,
    hash_file,
)
from evostudy.pipeline.evidence._deriving import derive
from evostudy.pipeline.evidence._plan import PLAN, check_plan
from evostudy.pipeline.evidence._record import RECORD
from evostudy.pipeline.results import MANIFEST, Finding, ResultError, Run, as_finding, check_run
from evostudy.pipeline.storage import LocalStore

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
    if bundle_id(record, plan) != manifest.id:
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
    with tempfile.TemporaryDirectory(prefix="evostudy-") as scratch:
        derive(record, bundle.packed_runs, Path(scratch), not other_plotting, inspect)
        derived = LocalStore(Path(scratch)).list("")
        findings += [
            Finding("error", path, "is not what the raw runs give")
            for path in sorted(derived)
            if not _is_reproduced(bundle, path, Path(scratch, path))
        ]
    if not other_plotting:
        unexplained = sorted(manifest.files.keys() - derived.keys() - set(_SOURCES))
        findings += [
            Finding("error", path, "does not follow from the runs") for path in unexplained
        ]
    return findings


def _is_reproduced(bundle: Bundle, path: str, derived: Path) -> bool:
    if hash_file(derived) == bundle.manifest.files.get(path):
        return True
    if path.endswith(".parquet") and path in bundle.manifest.files:
        # A Parquet file names the version that wrote it, so its rows decide.
        from pyarrow import parquet

        return bool(parquet.read_table(derived).equals(parquet.read_table(bundle.file(path))))
    return False


def _other_plotting_versions(packages: dict[str, str]) -> str:
    from evostudy.pipeline.evidence.report import PLOTTING_PACKAGES

    others = [name for name in PLOTTING_PACKAGES if packages.get(name) != version(name)]
    return ", ".join(f"{name} {packages.get(name)}" for name in others)
