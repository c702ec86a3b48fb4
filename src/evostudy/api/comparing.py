"""Comparing runs and bundles, ours or others'."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from evostudy.api.reading import Options, is_bundle, load_runs_under
from evostudy.pipeline.evidence import load_bundle
from evostudy.pipeline.evidence.report import compare_runs
from evostudy.pipeline.results import NATIVE_WORKER, Run
from evostudy.pipeline.study import digest_of

_NOT_ESTABLISHED = (
    "{count} runs do not define their objective and data, so it is not established that they are "
    "scientifically compatible. They are only described: nothing is ranked, scaled or transformed."
)


@dataclass(frozen=True)
class Comparison:
    """Every run described, and the tables of a bundle for those whose problems are defined."""

    runs: pa.Table
    warnings: list[str]
    summary: pa.Table | None = None
    ranking: pa.Table | None = None
    pairwise: pa.Table | None = None


class _Named(NamedTuple):
    """An arm or a problem. Two are the same only if their definitions are."""

    name: str
    digest: str


def compare(locations: Iterable[str | Path], storage_options: Options = None) -> Comparison:
    """Compare runs, bundles, and folders with runs at any depth."""
    found = [entry for location in locations for entry in _runs_at(location, storage_options)]
    undefined = 0
    # Attempts at one cell are no independent samples: the last that completed stands for it.
    by_cell: dict[str | None, tuple[_Named, _Named, Run]] = {}
    for run, names in sorted(found, key=lambda entry: entry[0].manifest.status == "completed"):
        if (definitions := _definitions(run, *names)) is None:
            undefined += 1
        elif run.manifest.status != "skipped":
            by_cell[run.manifest.runner.spec_digest] = (*definitions, run)
    described = pa.Table.from_pylist([_describe(run) for run, _ in found])
    warnings = [_NOT_ESTABLISHED.format(count=undefined)] if undefined else []
    if not by_cell:
        return Comparison(described, warnings)
    arms = _labels(arm for arm, _, _ in by_cell.values())
    problems = _labels(problem for _, problem, _ in by_cell.values())
    tables = compare_runs(
        (arms[a.digest], problems[p.digest], run) for a, p, run in by_cell.values()
    )
    if not tables.pairwise.num_rows:
        warnings.append(
            "No two arms share a problem with the same definition, so none were tested."
        )
    return Comparison(described, warnings, *tables)


def _runs_at(location: str | Path, options: Options) -> Iterator[tuple[Run, tuple[str, ...]]]:
    if not is_bundle(location, options):
        yield from ((run, ()) for run in load_runs_under(location, options))
        return
    bundle = load_bundle(location, options)
    for cell in bundle.record.cells:
        if cell.run and not bundle.record.arms[cell.arm].excluded:
            yield bundle.packed_runs.open(cell.run), (cell.arm, cell.problem)


def _definitions(run: Run, *names: str) -> tuple[_Named, _Named] | None:
    runner = run.manifest.runner
    if not (runner.spec_digest and runner.problem and runner.optimizer):
        return None
    if run.manifest.tutorial == NATIVE_WORKER:
        more = run.fields["runner"]
        method = [runner.optimizer, more.get("budget")]
        task = [runner.problem, more.get("constraints") or None, more.get("data")]
        return (
            _Named(str(runner.optimizer.get("kind")), digest_of(method)),
            _Named(str(runner.problem.get("id")), digest_of(task)),
        )
    if runner.problem_digest is None:
        return None
    arm, problem = names or (str(runner.optimizer.get("name")), str(runner.problem.get("name")))
    arm_digest = digest_of(runner.optimizer | {"name": None})
    return _Named(arm, arm_digest), _Named(problem, runner.problem_digest)


def _labels(members: Iterable[_Named]) -> dict[str, str]:
    """A label for each definition. One name with several definitions gets their digests."""
    names = {member.digest: member.name for member in members}
    uses = Counter(names.values())
    return {d: name if uses[name] == 1 else f"{name} ({d[:6]})" for d, name in names.items()}


def _describe(run: Run) -> dict[str, Any]:
    manifest = run.manifest
    return {
        "run": run.location,
        "tutorial": manifest.tutorial,
        "formulation": manifest.formulation,
        "status": manifest.status,
        "seed": None if manifest.seed is None else str(manifest.seed),  # It may need 64 bits.
        "requested_evaluations": manifest.requested_evaluations,
        "actual_evaluations": manifest.actual_evaluations,
        "elapsed_seconds": manifest.elapsed_seconds,
        "best": manifest.best.y if manifest.best else None,
        "last_best_quality": _last_quality(run),
    }


def _last_quality(run: Run) -> float | None:
    """As the producer wrote it. Its sign and scale are the producer's own."""
    for role in run.manifest.links if run.manifest.best is None else ():
        if (
            role.endswith("convergence")
            and "best_quality" in (table := run.table(role)).column_names
        ):
            last = table["best_quality"][-1].as_py() if table.num_rows else None
            return float(last) if isinstance(last, int | float) and math.isfinite(last) else None
    return None
