"""CSV tables at full precision."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any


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
