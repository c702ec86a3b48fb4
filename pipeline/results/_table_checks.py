"""What the schema says about convergence, Pareto and archive tables."""

import re
from collections.abc import Iterator
from typing import Literal

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evostudy.pipeline.results._manifest import Manifest, ResultError

Faults = Iterator[tuple[Literal["error", "warning"], str]]

_NUMBER = re.compile(r"(-?\d+([.,]\d+)?([eE][-+]?\d+)?|-?inf|nan)?", re.ASCII | re.IGNORECASE)
_AXES = ["evaluations", "elapsed_seconds"]
_ROUTE_SEARCH_COLUMNS = [
    *("accepted_candidates", "best_l0", "best_l1"),
    *("l1_promotions", "niches", "cumulative_worker_seconds"),
]
_STANDARD_METRICS = {
    *("best_quality", "feasible_population", "pareto_population"),
    *("coverage", "qd_score", "invalid_fraction"),
}
_PARETO_COLUMNS = ("point_id", "feasible", "selected", "objective_*", "decision_*")
_ARCHIVE_COLUMNS = ("niche_id", "quality_train", "visit_count", "descriptor_*", "decision_*")


def check_table(manifest: Manifest, role: str, table: pa.Table) -> Faults:
    """Producers name roles freely, such as `mo_pareto`, so a role's last word decides."""
    if manifest.extras and role in manifest.extras.tables:
        return
    if role.endswith("convergence"):
        yield from _check_convergence(manifest, table)
    elif role.endswith("pareto"):
        yield from _check_columns(table, _PARETO_COLUMNS)
        declared = [objective.column for objective in manifest.objectives]
        yield from _check_columns(table, tuple(declared))
        for column in _starting(table, "objective_"):
            numbers(table, column)
    elif role.endswith("archive") and "niche_id" in table.column_names:
        yield from _check_columns(table, _ARCHIVE_COLUMNS)
        yield from _check_elites(manifest, table)
    if "feasible" in table.column_names:
        yield from _check_constraints(table, numbers(table, "feasible") == 1, "is marked feasible")


def numbers(table: pa.Table, column: str) -> NDArray[np.float64]:
    """A column as floats: true is 1, and an empty cell is NaN."""
    values = table[column]
    kinds = pa.types.is_floating, pa.types.is_integer, pa.types.is_boolean, pa.types.is_null
    if not any(is_kind(values.type) for is_kind in kinds):
        texts = [str(value) for value in values.to_pylist()]
        odd = next((text for text in texts if not _NUMBER.fullmatch(text)), max(texts, key=len))
        raise ResultError(f"the column '{column}' should hold plain numbers, but has '{odd:.40}'")
    return np.asarray(
        values if values.type == pa.float64() else values.cast(pa.float64(), safe=False)
    )


def _check_convergence(manifest: Manifest, table: pa.Table) -> Faults:
    names = table.column_names
    is_route_search = names[:1] == _ROUTE_SEARCH_COLUMNS[:1]
    if names[:2] != _AXES and not is_route_search:
        yield "warning", f"starts with {','.join(names[:2])}, not with {','.join(_AXES)}"
        return
    standard = _ROUTE_SEARCH_COLUMNS if is_route_search else _STANDARD_METRICS
    declared = {*_AXES, *standard, *manifest.convergence_metrics}
    if undeclared := [name for name in names if name not in declared]:
        yield "warning", f"has {', '.join(undeclared)}, which convergence_metrics does not name"
    if is_route_search or not table.num_rows:
        return
    evaluations = numbers(table, "evaluations")
    quality = numbers(table, "best_quality") if "best_quality" in names else None
    if not (evaluations[1:] >= evaluations[:-1]).all():
        yield "warning", "its evaluations do not rise from row to row"
    actual = manifest.actual_evaluations
    if actual is not None and evaluations[-1] > actual:
        yield "warning", f"goes on to {evaluations[-1]:.0f} evaluations, past the actual {actual}"
    is_ours = manifest.checksums and manifest.formulation == "single_objective"
    if is_ours and manifest.best and quality is not None and quality[-1] != manifest.best.y:
        yield "error", f"ends at {float(quality[-1])!r}, but best.y is {manifest.best.y!r}"


def _check_elites(manifest: Manifest, table: pa.Table) -> Faults:
    niches = numbers(table, "niche_id")
    if len(np.unique(niches)) < len(niches):
        yield "error", "has a niche with more than one elite"
    if "quality_train" in table.column_names:
        yield from _first_row(
            ~np.isfinite(numbers(table, "quality_train")), "is an elite with no finite quality"
        )
    yield from _check_constraints(table, np.ones(len(niches), bool), "is an elite")
    shape = (manifest.qd or {}).get("grid_shape")
    for column, size in zip(
        ("grid_x", "grid_y"), shape if isinstance(shape, list) else [], strict=False
    ):
        if column in table.column_names and isinstance(size, int):
            index = numbers(table, column)
            yield from _first_row(
                (index < 0) | (index >= size), f"has a {column} outside qd.grid_shape"
            )


def _check_constraints(table: pa.Table, claimed: NDArray[np.bool_], claim: str) -> Faults:
    for column in _starting(table, "constraint_"):
        # A held-out constraint may fail for a point that is feasible on the search data.
        if not column.endswith("_validation"):
            yield from _first_row(
                claimed & (numbers(table, column) > 0), f"{claim}, but {column} is positive"
            )


def _check_columns(table: pa.Table, wanted: tuple[str, ...]) -> Faults:
    missing = [
        name
        for name in wanted
        if not (_starting(table, name[:-1]) if name.endswith("*") else name in table.column_names)
    ]
    if missing:
        yield "warning", f"has no column {', '.join(missing)}"


def _first_row(faulty: NDArray[np.bool_], message: str) -> Faults:
    if faulty.any():
        yield "error", f"data row {faulty.argmax() + 1} {message}"


def _starting(table: pa.Table, prefix: str) -> list[str]:
    return [name for name in table.column_names if name.startswith(prefix)]
