"""The derived files of a bundle."""

import io
from collections.abc import Callable
from contextlib import closing
from importlib.resources import files as package_files

import msgspec
from pyarrow import parquet

from evostudy.pipeline.evidence._overview import OVERVIEW
from evostudy.pipeline.evidence._record import StudyRecord
from evostudy.pipeline.evidence.report._csv import csv_of, table_of
from evostudy.pipeline.evidence.report._iohprofiler import IohArchive
from evostudy.pipeline.evidence.report.analysis import Analysis, RunRow
from evostudy.pipeline.evidence.report.drawing import Studio, chart_data_files
from evostudy.pipeline.evidence.report.page import render_page
from evostudy.pipeline.evidence.report.paper import (
    as_latex,
    as_markdown,
    compact_tables,
    main_table,
)
from evostudy.pipeline.evidence.report.wording import overview_of
from evostudy.pipeline.results import Run

PLOTTING_PACKAGES = ("matplotlib", "numpy", "pillow", "jinja2")
"""The distributions whose versions decide the bytes of the figures and of the page."""


def derive_files(
    record: StudyRecord, open_run: Callable[[str], Run], figures: bool = True
) -> dict[str, bytes]:
    """Every derived file, by its path in the bundle. `open_run` is called once for each cell.

    Without `figures`, the SVG files and the page that embeds them are left out.
    """
    with Studio(expected_charts=len(record.problems) if figures else 0) as studio:
        exported = io.BytesIO()
        with closing(IohArchive(exported, list(record.arms))) as archive:
            analysis = Analysis(record, open_run, archive.add)
        files = _data_files(analysis) | {"iohprofiler.zip": exported.getvalue()}
        if figures:
            files |= studio.draw(analysis.charts, list(record.arms))
            files["report.html"] = render_page(analysis, files)
    return files


def _data_files(analysis: Analysis) -> dict[str, bytes]:
    columnar = io.BytesIO()
    runs = table_of(RunRow, analysis.runs)
    parquet.write_table(runs, columnar)
    typeset = {"main": [main_table(analysis)], "compact": list(compact_tables(analysis))}
    return {
        "runs.csv": csv_of(runs),
        "runs.parquet": columnar.getvalue(),
        **{f"tables/{name}.csv": csv_of(table) for name, table in analysis.tables().items()},
        **{f"tables/{name}.md": as_markdown(tables) for name, tables in typeset.items()},
        **{f"tables/{name}.tex": as_latex(tables) for name, tables in typeset.items()},
        OVERVIEW: msgspec.json.format(msgspec.json.encode(overview_of(analysis)), indent=1),
        "plot_results.py": (package_files(__package__) / "plot_results.py.txt")
        .read_text()
        .encode(),
        **chart_data_files(analysis.charts, list(analysis.record.arms)),
    }
