"""Figures, each drawn from one table and a short description and from nothing else.

A bundle stores both, so `redraw_figures` gives the same bytes as the first drawing. Matplotlib is
imported only to draw.
"""

from evostudy.pipeline.evidence.report.drawing._charts import (
    Archive,
    Chart,
    Columns,
    Curves,
    Fronts,
    Layered,
    Ranking,
    Spec,
    Winners,
)
from evostudy.pipeline.evidence.report.drawing._figures import (
    chart_data_files,
    redraw_figures,
)
from evostudy.pipeline.evidence.report.drawing._palette import COLOURS, Look, assign_looks
from evostudy.pipeline.evidence.report.drawing._studio import Studio

__all__ = [
    "COLOURS",
    "Archive",
    "Chart",
    "Columns",
    "Curves",
    "Fronts",
    "Layered",
    "Look",
    "Ranking",
    "Spec",
    "Studio",
    "Winners",
    "assign_looks",
    "chart_data_files",
    "redraw_figures",
]
