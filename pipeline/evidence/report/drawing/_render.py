"""From a chart to the same SVG bytes in every process."""

import io
import re
import warnings

import matplotlib.style
import numpy as np
import pyarrow as pa
from matplotlib.figure import Figure

from evostudy.pipeline.evidence.report.drawing import _charts
from evostudy.pipeline.evidence.report.drawing._canvas import STYLE
from evostudy.pipeline.evidence.report.drawing._curves import draw_curves
from evostudy.pipeline.evidence.report.drawing._dots import draw_ranking, draw_winners
from evostudy.pipeline.evidence.report.drawing._layers import draw_layers
from evostudy.pipeline.evidence.report.drawing._palette import Look
from evostudy.pipeline.evidence.report.drawing._spaces import draw_archive, draw_fronts

_PATH_DATA = re.compile(rb' d="[^"]*"')
_INDENT = re.compile(rb"\n +")
_BEYOND_TENTHS = re.compile(rb"(?<=\.\d)\d+")


def render(chart: _charts.Chart, looks: dict[str, Look]) -> bytes:
    sink = io.BytesIO()
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        # The bundled font shows a placeholder for a character that it lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = _draw(chart.spec, _columns(chart.data), looks)
        figure.savefig(sink, format="svg", metadata={"Date": None, "Creator": None})
    return _INDENT.sub(b"\n", _PATH_DATA.sub(_shorten, sink.getvalue()))


def _draw(spec: _charts.Spec, data: _charts.Columns, looks: dict[str, Look]) -> Figure:
    match spec:
        case _charts.Curves():
            return draw_curves(spec, data, looks)
        case _charts.Ranking():
            return draw_ranking(spec, data, looks)
        case _charts.Winners():
            return draw_winners(spec, data, looks)
        case _charts.Fronts():
            return draw_fronts(spec, data, looks)
        case _charts.Layered():
            return draw_layers(spec, data)
        case _charts.Archive():
            return draw_archive(spec, data)


def _columns(table: pa.Table) -> _charts.Columns:
    """Numbers become floats, since a CSV file does not say whether they were integers."""
    return {
        name: np.array(column.to_pylist(), dtype=str)
        if column.type == pa.string()
        else column.cast(pa.float64(), safe=False).to_numpy()
        for name, column in zip(table.column_names, table.columns, strict=True)
    }


def _shorten(path: re.Match[bytes]) -> bytes:
    """Digits past a tenth of a point are invisible, and a third of the file."""
    return b" " + b" ".join(_BEYOND_TENTHS.sub(b"", path[0]).split())
