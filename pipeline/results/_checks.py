"""Checks a run against schema v1 and against itself."""

import hashlib
import math
import re
from collections.abc import Iterator

from evostudy.pipeline.results._extras import figure_marks
from evostudy.pipeline.results._findings import Finding, as_finding
from evostudy.pipeline.results._journal import is_checksummed, verified_payloads
from evostudy.pipeline.results._manifest import MANIFEST, Manifest, ResultError, is_edited
from evostudy.pipeline.results._run import Run
from evostudy.pipeline.results._tables import decode_table

_REQUIRED = ("tutorial", "formulation", "seed", "workers", "requested_evaluations", "artifacts")
_EXPECTED = ("status", "command", "elapsed_seconds", "objectives", "descriptors")
_CHUNK_BYTES = 1 << 16
_COUNTS = ("requested_evaluations", "actual_evaluations", "feasible_results", "elapsed_seconds")


def check_run(run: Run) -> list[Finding]:
    """Everything that is wrong or unusual about a run."""
    findings = [
        *(Finding("error", MANIFEST, fault) for fault in _contradictions(run)),
        *(Finding("warning", MANIFEST, fault) for fault in _departures(run)),
        *(Finding("note", MANIFEST, remark) for remark in _remarks(run)),
    ]
    links = run.manifest.links
    for path in dict.fromkeys([*run.manifest.checksums, *links.values()]):
        try:
            findings += _check_file(run, path, [role for role in links if links[role] == path])
        except ResultError as error:
            findings.append(as_finding(error, path))
    for figure in run.manifest.extras.figures if run.manifest.extras else ():
        try:
            figure_marks(figure, run.table)
        except ResultError as error:
            findings.append(Finding("error", MANIFEST, str(error)))
    return findings


def _contradictions(run: Run) -> Iterator[str]:
    manifest, runner = run.manifest, run.manifest.runner
    actual = manifest.actual_evaluations
    if is_edited(run.fields):
        yield "was changed after the run ended; restore the original"
    for key in _COUNTS:
        if (count := getattr(manifest, key)) is not None and not 0 <= count < math.inf:
            yield f"{key} is {count}"
    if manifest.status == "skipped" and (actual or manifest.artifacts or manifest.best):
        yield "is skipped, which means never executed, but has evaluations, artifacts or a result"
    if runner.accounting_complete is False and actual is not None:
        yield "has actual_evaluations, although its accounting is not complete"
    if actual is not None and (runner.known_evaluations_lower_bound or 0) > actual:
        yield "has fewer actual_evaluations than its own lower bound"
    yield from _best_contradictions(manifest, run)


def _best_contradictions(manifest: Manifest, run: Run) -> Iterator[str]:
    if manifest.formulation != "single_objective" or "best" not in run.fields:
        return
    count = manifest.feasible_results
    if count is not None and bool(count) != bool(manifest.best):
        yield f"has {count} feasible_results, but {'no' if count else 'also a'} best"
    if manifest.best and (manifest.best.y is None or not -math.inf < manifest.best.y < 1e99):
        yield f"best.y is {manifest.best.y}, which is no valid result"


def _departures(run: Run) -> Iterator[str]:
    manifest = run.manifest
    if missing := [key for key in (*_REQUIRED, "actual_evaluations") if key not in run.fields]:
        yield f"lacks {', '.join(missing)}"
    if manifest.workers is not None and manifest.workers < 1:
        yield f"workers is {manifest.workers}, not the number that was in effect"
    if manifest.status == "skipped" and not manifest.reason:
        yield "is skipped without a reason"
    if manifest.status == "skipped" and manifest.actual_evaluations == 0:
        yield "is skipped, so actual_evaluations should be null"
    if unbounded := [d.column for d in manifest.descriptors if d.bounds is None]:
        yield f"gives no bounds for {', '.join(unbounded)}"
    if any(not isinstance(link, str) for link in manifest.artifacts.values()):
        yield "links artifacts as objects, where the schema has paths"


def _remarks(run: Run) -> Iterator[str]:
    if missing := [key for key in _EXPECTED if key not in run.fields]:
        assumed = "; it is read as completed" if "status" in missing else ""
        yield f"has no {', '.join(missing)}{assumed}"
    if not re.fullmatch(r"[\w.-]*", run.manifest.reason or "") and run.manifest.status == "skipped":
        yield "its reason is prose, where a program would want one word"


def _check_file(run: Run, path: str, roles: list[str]) -> Iterator[Finding]:
    expected = run.manifest.checksums.get(path)
    with run.open(path) as file:
        digest = hashlib.sha256(start := file.read(_CHUNK_BYTES))
        while expected is not None and (chunk := file.read(_CHUNK_BYTES)):
            digest.update(chunk)
    if expected is not None and digest.hexdigest() != expected:
        raise ResultError(f"does not match its checksum in {MANIFEST}; restore the original")
    is_table = path.endswith(".csv") and bool(start.strip())
    if not roles or not (is_table or (path.endswith(".jsonl") and is_checksummed(start))):
        return
    content = start if len(start) < _CHUNK_BYTES else run.read(path)
    if is_table:
        from evostudy.pipeline.results._table_checks import check_table

        for severity, message in check_table(run.manifest, roles[0], decode_table(content, path)):
            yield Finding(severity, path, message)
    else:
        for _ in verified_payloads(content, path):
            pass
