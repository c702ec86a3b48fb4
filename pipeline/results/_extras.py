"""Adds further tables and figures to a run, and reads them back."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from evostudy.pipeline.results._figures import Extras, Figure
from evostudy.pipeline.results._manifest import ResultError
from evostudy.pipeline.results._outcome import Outcome, Winner
from evostudy.pipeline.results._tables import decode_table, write_table

if TYPE_CHECKING:
    import pyarrow as pa

SCHEMA_TABLES = ("convergence", "pareto", "qd_archive")
CELL_COLUMNS = ("arm", "problem", "seed")
"""What a bundle puts in front of a table's own columns."""
MAX_TABLE_CELLS = 10_000_000

_COLUMN = re.compile(r"[A-Za-z0-9_]{1,64}")


@dataclass(frozen=True)
class FinishedRun:
    """What an `extras` function sees: a run after search and selection."""

    method: str
    seed: int
    _outcome: Outcome
    _folder: Path

    @property
    def formulation(self) -> str:
        """`single_objective`, `mo` or `qd`."""
        return self._outcome.formulation

    @property
    def winner(self) -> Winner | None:
        """A copy; None if the run found nothing feasible."""
        return msgspec.convert(msgspec.to_builtins(self._outcome.winner), Winner | None)

    def table(self, role: str) -> dict[str, Any]:
        """One of the run's own tables, as NumPy columns. An empty cell is NaN."""
        table = _read(self._outcome, self._folder, role)
        return {
            name: column.cast("float64" if column.type == "null" else column.type).to_numpy().copy()
            for name, column in zip(table.column_names, table.columns, strict=True)
        }


def with_extras(
    outcome: Outcome,
    folder: Path,
    tables: Mapping[str, Any],
    figures: Sequence[Figure | Mapping[str, Any]] = (),
) -> Outcome:
    """Write each table as `NAME.csv`, and return the outcome that links them and the figures.

    A table is a mapping of columns or a list of rows. Raises `ResultError` for a bad one.
    """
    known = outcome.extras or Extras()
    typed = {name: _as_table(name, table) for name, table in tables.items()}
    texts = {name: [c.name for c in t.schema if c.type == "string"] for name, t in typed.items()}
    offered = {"tables": known.tables | texts, "figures": [*known.figures, *figures]}
    try:
        extras = msgspec.convert(offered, Extras)
    except msgspec.ValidationError as error:
        raise ResultError(f"the extras are not valid: {error}") from None
    for name, table in typed.items():
        if name in (*SCHEMA_TABLES, *outcome.artifacts) or (folder / f"{name}.csv").exists():
            raise ResultError(f"the table name '{name}' is taken by a run's own artifact")
        write_table(folder / f"{name}.csv", {c: table[c] for c in table.column_names})
    artifacts = outcome.artifacts | {name: f"{name}.csv" for name in typed}
    extended = msgspec.structs.replace(outcome, artifacts=artifacts, extras=extras)
    for figure in extras.figures:
        figure_marks(figure, partial(_read, extended, folder))
    return extended


def figure_marks(figure: Figure, read_table: Callable[[str], "pa.Table"]) -> "pa.Table":
    """`Figure.marks`, raising a `ResultError` that names the figure."""
    try:
        return figure.marks(read_table)
    except ValueError as error:
        raise ResultError(f"the figure '{figure.name}' cannot be drawn: {error}") from None


def _read(outcome: Outcome, folder: Path, role: str) -> "pa.Table":
    tables = {name: path for name, path in outcome.artifacts.items() if path.endswith(".csv")}
    if role not in tables:
        raise ResultError(f"the run has no table '{role}'; it has: {', '.join(tables)}")
    texts = (outcome.extras or Extras()).tables.get(role, ())
    return decode_table((folder / tables[role]).read_bytes(), tables[role], texts)


def _as_table(name: str, given: Any) -> "pa.Table":
    import pyarrow as pa

    try:
        if isinstance(given, list | tuple):
            given = {key: [row.get(key) for row in given] for key in _keys_of(given)}
        table = pa.table({key: _as_column(key, given[key]) for key in given})
        if not table.num_columns:
            raise ValueError("it has no columns")
        if table.num_rows * table.num_columns > MAX_TABLE_CELLS:
            raise ValueError(f"it has more than {MAX_TABLE_CELLS:,} cells")
    except (TypeError, ValueError, OverflowError, pa.ArrowException) as error:
        raise ResultError(f"the table {name!r:.80} cannot be written: {error}") from None
    return table


def _keys_of(rows: Sequence[Any]) -> list[Any]:
    if not all(isinstance(row, Mapping) for row in rows):
        raise TypeError("each of its rows should be a dict")
    return list({key: None for row in rows for key in row})


def _as_column(name: Any, values: Any) -> "pa.Array":
    """Truth values become 1 and 0, and NaN an empty cell."""
    import pyarrow as pa
    from pyarrow import compute

    if not isinstance(name, str) or not _COLUMN.fullmatch(name):
        raise ValueError(f"name the column {name!r:.80} with 1 to 64 letters, digits or _")
    if name in CELL_COLUMNS:
        raise ValueError(f"a bundle adds the column '{name}' itself; leave it out or rename it")
    if isinstance(values, str) or not hasattr(values, "__len__"):
        raise TypeError(f"the column '{name}' should be a list or an array")
    column = pa.array(values, from_pandas=True)
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        if compute.any(compute.match_substring_regex(column, r"[\r\n]")).as_py():
            raise ValueError(f"a text in the column '{name}' has a line break")
        return column.cast(pa.string())
    if pa.types.is_floating(column.type) or pa.types.is_null(column.type):
        return column.cast(pa.float64())
    if pa.types.is_integer(column.type) or pa.types.is_boolean(column.type):
        return column.cast(pa.int64())
    raise TypeError(f"the column '{name}' should hold numbers or text, not {column.type}")
