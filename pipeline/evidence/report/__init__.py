"""Every table, figure and page of a bundle, as a pure function of its record and raw runs.

`analysis` works out the numbers. The other packages present them: `wording` as text, `paper` as
typeset tables, `drawing` as figures and `page` as `report.html`. `derive_files` names every file.
"""

from evostudy.pipeline.evidence.report._files import PLOTTING_PACKAGES, derive_files
from evostudy.pipeline.evidence.report.analysis import Comparison, compare_runs
from evostudy.pipeline.evidence.report.drawing import redraw_figures

__all__ = ["PLOTTING_PACKAGES", "Comparison", "compare_runs", "derive_files", "redraw_figures"]
