"""Figures that a run describes as plain data, so that drawing them executes none of its code."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Literal

import msgspec

if TYPE_CHECKING:
    import pyarrow as pa

MAX_TABLES = 32
MAX_FIGURES = 8
MAX_MARKS = 20_000
"""The rows that a figure may draw as lines, points and arrows."""
MAX_HEATMAP_CELLS = 250_000
MAX_SERIES = 14

Name = Annotated[str, msgspec.Meta(pattern=r"\A[a-z][a-z0-9_]{0,47}\Z")]
"""Safe as the name of a file on any system."""

_FURTHER_COLUMNS = {"lines": (), "points": (), "heatmap": ("value",), "arrows": ("u", "v")}


class Layer(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """One way to show a table. All fields but `kind`, `table` and `label` name its columns."""

    kind: Literal["lines", "points", "heatmap", "arrows"]
    table: str
    x: str
    y: str
    by: str | None = None
    """Splits lines or points into series."""
    value: str | None = None
    """The colour of a heat map's cell."""
    u: str | None = None
    v: str | None = None
    """The two components of an arrow."""
    label: str | None = None

    def __post_init__(self) -> None:
        for field in ("value", "u", "v"):
            is_needed = field in _FURTHER_COLUMNS[self.kind]
            if is_needed != (getattr(self, field) is not None):
                verb = "needs" if is_needed else "takes no"
                raise ValueError(f"a layer of kind '{self.kind}' {verb} '{field}'")
        if self.by is not None and _FURTHER_COLUMNS[self.kind]:
            raise ValueError(f"a layer of kind '{self.kind}' takes no 'by'")


class Figure(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """Layers on one pair of axes."""

    name: Name
    layers: Annotated[list[Layer], msgspec.Meta(min_length=1, max_length=8)]
    title: str | None = None
    x_label: str | None = None
    y_label: str | None = None
    equal_scales: bool = False
    """Whether a unit is as long on both axes."""
    log_y: bool = False

    def __post_init__(self) -> None:
        kinds = [layer.kind for layer in self.layers]
        if kinds.count("heatmap") > 1:
            raise ValueError("a figure has at most one heat map")
        if self.log_y and (self.equal_scales or {"heatmap", "arrows"} & {*kinds}):
            raise ValueError("'log_y' goes only with lines and points, and not with 'equal_scales'")

    def marks(self, read_table: Callable[[str], "pa.Table"]) -> "pa.Table":
        """All that is drawn: `layer`, `part` (the series), `x`, `y`, and any `value`, `u` and `v`.

        Raises `ValueError` if the tables do not hold it, or hold too much.
        """
        import pyarrow as pa

        blocks = [_marks_of(layer, read_table(layer.table)) for layer in self.layers]
        drawn = [b for b, layer in zip(blocks, self.layers, strict=True) if layer.kind != "heatmap"]
        if (count := sum(map(len, drawn))) > MAX_MARKS:
            raise ValueError(f"it draws {count:,} rows, over the limit of {MAX_MARKS:,}")
        if (count := sum(len(block["part"].unique()) for block in drawn)) > MAX_SERIES:
            raise ValueError(f"it has {count:,} series, over the limit of {MAX_SERIES}")
        numbered = [
            block.add_column(0, "layer", pa.repeat(number, len(block)))
            for number, block in enumerate(blocks)
        ]
        return pa.concat_tables(numbered, promote_options="default")


class Extras(msgspec.Struct):
    """What a run offers a bundle beyond the schema's own tables."""

    tables: Annotated[dict[Name, list[str]], msgspec.Meta(max_length=MAX_TABLES)] = {}
    """The text columns of each, by its role among the artifacts."""
    figures: Annotated[list[Figure], msgspec.Meta(max_length=MAX_FIGURES)] = []


def _marks_of(layer: Layer, table: "pa.Table") -> "pa.Table":
    import pyarrow as pa

    def column(name: str, kind: "pa.DataType") -> "pa.ChunkedArray":
        if name not in table.column_names:
            known = ", ".join(table.column_names)
            raise ValueError(f"the table '{layer.table}' has no column '{name}'; it has: {known}")
        try:
            return table[name].cast(kind, safe=False)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            raise ValueError(f"the column '{name}' of '{layer.table}' holds no numbers") from None

    parts = column(layer.by, pa.string()).fill_null("") if layer.by else pa.repeat("", len(table))
    fields = ("x", "y", *_FURTHER_COLUMNS[layer.kind])
    marks = pa.table({"part": parts} | {f: column(getattr(layer, f), pa.float64()) for f in fields})
    if layer.kind == "heatmap":
        cells = max(len(marks), len(marks["x"].unique()) * len(marks["y"].unique()))
        if cells > MAX_HEATMAP_CELLS:
            raise ValueError(
                f"its heat map has {cells:,} cells, over the limit of {MAX_HEATMAP_CELLS:,}; "
                "its rows should lie on a grid"
            )
    return marks
