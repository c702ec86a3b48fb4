"""Charts as files of a bundle."""

from pathlib import Path
from typing import Literal

import msgspec
import pyarrow as pa
from pyarrow import csv

from evostudy.pipeline.evidence.report._csv import csv_of, without_apostrophes
from evostudy.pipeline.evidence.report.drawing._charts import Chart, Spec
from evostudy.pipeline.evidence.report.drawing._palette import assign_looks
from evostudy.pipeline.results import read_folder, require_inside

_INDEX = "figures/index.json"
_TEXT_COLUMNS = {"arm": pa.string(), "part": pa.string()}


class _Index(msgspec.Struct, kw_only=True):
    schema: Literal["evostudy.figures/1"] = "evostudy.figures/1"
    arms: list[str]
    """Their order decides their colours."""
    figures: list[Spec]


def chart_data_files(charts: list[Chart], arms: list[str]) -> dict[str, bytes]:
    """All that is needed to draw the charts again."""
    index = _Index(arms=arms, figures=[chart.spec for chart in charts])
    tables = {f"figures/{spec.name}.csv": csv_of(data) for spec, data in charts}
    return {_INDEX: msgspec.json.format(msgspec.json.encode(index), indent=1) + b"\n", **tables}


def draw_charts(charts: list[Chart], arms: list[str]) -> dict[str, bytes]:
    """The SVG files, by their paths in the bundle."""
    from evostudy.pipeline.evidence.report.drawing._render import render

    looks = assign_looks(arms)
    return {f"figures/{chart.spec.name}.svg": render(chart, looks) for chart in charts}


def redraw_figures(bundle: Path) -> dict[str, bytes]:
    """Draw a local bundle's figures from the CSV files beside them."""
    read = read_folder(bundle)
    index = msgspec.json.decode(read(_INDEX), type=_Index)
    options = csv.ConvertOptions(column_types=_TEXT_COLUMNS, null_values=[""])
    charts = []
    for spec in index.figures:
        content = pa.BufferReader(read(require_inside(f"figures/{spec.name}.csv")))
        table = csv.read_csv(content, None, csv.ParseOptions(newlines_in_values=True), options)
        charts.append(Chart(spec, without_apostrophes(table)))
    return draw_charts(charts, index.arms)
