"""CSV tables at full precision."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evostudy.pipeline.results._manifest import ResultError

if TYPE_CHECKING:
    import pyarrow as pa


def encode_table(columns: Mapping[str, Any]) -> bytes:
    """CSV bytes for equally long lists or arrays. Floats round-trip; None is an empty cell."""
    import pyarrow as pa
    from pyarrow import csv

    sink = pa.BufferOutputStream()
    csv.write_csv(pa.table(dict(columns)), sink, csv.WriteOptions(quoting_header="none"))
    return bytes(sink.getvalue())


def write_table(path: Path, columns: Mapping[str, Any]) -> None:
    """Write one of a run's CSV artifacts."""
    path.write_bytes(encode_table(columns))


def decode_table(content: bytes, name: str) -> "pa.Table":
    """An Arrow table from CSV bytes; `name` is for messages. Empty cells are null."""
    import pyarrow as pa
    from pyarrow import csv

    try:
        return csv.read_csv(
            pa.BufferReader(content),
            csv.ReadOptions(use_threads=len(content) > 1 << 20),
            convert_options=csv.ConvertOptions(null_values=[""]),
        )
    except pa.ArrowInvalid as error:
        raise ResultError(f"{name} is not a readable CSV file: {error}") from None
