"""CSV tables at full precision, also after a spreadsheet has saved them again."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evostudy.pipeline.results._manifest import ResultError

if TYPE_CHECKING:
    import pyarrow as pa

_SEPARATORS = (b",", b";", b"\t")
_MARKED_NUMBER = re.compile(rb'(?:^|[;\t])"?(-?\d+([.,])\d+(?:[eE][-+]?\d+)?)"?(?=[;\t\r]|$)', re.M)
_THOUSANDS = re.compile(rb"-?[1-9]\d{0,2}[.,]\d{3}")
_THREADED_BYTES = 1 << 20


def encode_table(columns: Mapping[str, Any]) -> bytes:
    """CSV bytes for equally long lists or arrays. Floats round-trip; None is an empty cell."""
    import pyarrow as pa
    from pyarrow import csv

    sink = pa.BufferOutputStream()
    table = pa.table({name: _wrapped(values) for name, values in columns.items()})
    csv.write_csv(table, sink, csv.WriteOptions(quoting_header="none"))
    return bytes(sink.getvalue())


def _wrapped(values: Any) -> Any:
    """Arrow's own conversion imports pandas if it can, which takes longer than most searches."""
    import numpy as np
    import pyarrow as pa

    if type(values) is not np.ndarray or values.ndim != 1 or values.dtype not in (float, int):
        return values
    buffers = [None, pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def write_table(path: Path, columns: Mapping[str, Any]) -> None:
    """Write one of a run's CSV artifacts."""
    path.write_bytes(encode_table(columns))


def decode_table(content: bytes, name: str, text_columns: Iterable[str] = ()) -> "pa.Table":
    """An Arrow table from CSV bytes; `name` is for messages. Empty cells are null."""
    import pyarrow as pa
    from pyarrow import csv

    header = content[:65_536].lstrip().partition(b"\n")[0]
    separator = max(_SEPARATORS, key=header.count)
    conversion = csv.ConvertOptions(
        null_values=[""],
        column_types=dict.fromkeys(text_columns, pa.string()),
        decimal_point="." if separator == b"," else _decimal_point(content, name),
    )
    try:
        table = csv.read_csv(
            pa.BufferReader(content if content.endswith(b"\n") else content + b"\n"),
            csv.ReadOptions(use_threads=len(content) > _THREADED_BYTES),
            csv.ParseOptions(
                delimiter=separator.decode(),
                invalid_row_handler=lambda row: "error" if row.text.strip() else "skip",
            ),
            conversion,
        )
        names = [column.strip() for column in table.column_names]
    except (pa.ArrowInvalid, UnicodeDecodeError) as error:
        cause = "it is not UTF-8" if b"\0" in header or isinstance(error, UnicodeError) else error
        raise ResultError(f"{name}: is not a CSV file with one header line: {cause}") from None
    return _without_blanks(
        table if names == table.column_names else table.rename_columns(names), name
    )


def _decimal_point(content: bytes, name: str) -> str:
    """Where the separator is no comma, either mark may be the decimal point."""
    doubtful = None
    for number in _MARKED_NUMBER.finditer(content):
        if not _THOUSANDS.fullmatch(number[1]):
            return number[2].decode()
        doubtful = doubtful or number[1].decode()
    if doubtful:
        raise ResultError(
            f"{name}: '{doubtful}' could have decimals or thousands; "
            "save the file with commas between its columns"
        )
    return "."


def _without_blanks(table: "pa.Table", name: str) -> "pa.Table":
    """Drops the unnamed columns and the rows of bare separators that spreadsheets add."""
    names = table.column_names
    if "" in names:
        table = table.select([index for index, column in enumerate(names) if column])
        names = table.column_names
    if len(set(names)) < len(names):
        repeated = next(column for column in names if names.count(column) > 1)
        raise ResultError(f"{name}: the column '{repeated}' is repeated")
    columns = table.columns
    if columns and all(column.null_count or column.type == "string" for column in columns):
        import numpy as np
        from pyarrow import compute

        filled = [
            compute.not_equal(column, "") if column.type == "string" else column.is_valid()
            for column in columns
        ]
        table = table.filter(np.any([mask.to_numpy() for mask in filled], axis=0))
    return table
