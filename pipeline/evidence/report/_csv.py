"""Rows as typed tables, and tables as CSV files that are safe to open in a spreadsheet."""

from collections.abc import Sequence
from typing import Any, get_args, get_type_hints

import pyarrow as pa
from pyarrow import compute

from evostudy.pipeline.evidence.statistics import Estimate
from evostudy.pipeline.results import encode_table

_ARROW_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
_FORMULA_START = r"('*[=+\-@\t\r])"


def table_of(row_type: type[tuple[Any, ...]], rows: Sequence[tuple[Any, ...]]) -> pa.Table:
    """A column for each field of a named tuple, and three for an `Estimate`. NaN becomes null."""
    columns = {}
    for index, (name, hint) in enumerate(get_type_hints(row_type).items()):
        values = [row[index] for row in rows]
        if hint is Estimate:
            for part, suffix in enumerate(("", "_low", "_high")):
                columns[name + suffix] = _array([value[part] for value in values], float)
        else:
            columns[name] = _array(values, (*get_args(hint), hint)[0])
    return pa.table(columns)


def csv_of(table: pa.Table) -> bytes:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    return encode_table(_replace_in_text(table, f"^{_FORMULA_START}", r"'\1"))


def without_apostrophes(table: pa.Table) -> pa.Table:
    """The text as it was before `csv_of`."""
    return pa.table(_replace_in_text(table, f"^'{_FORMULA_START}", r"\1"))


def _array(values: list[Any], kind: type) -> pa.Array:
    return pa.array(values, _ARROW_TYPES[kind], from_pandas=True)


def _replace_in_text(table: pa.Table, pattern: str, replacement: str) -> dict[str, pa.Array]:
    return {
        name: compute.replace_substring_regex(column, pattern, replacement, max_replacements=1)
        if column.type == pa.string()
        else column
        for name, column in zip(table.column_names, table.columns, strict=True)
    }
