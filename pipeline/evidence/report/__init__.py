"""Every table, figure and page of a bundle, as a pure function of its record and raw runs.

A run is read into a `Trial`, and the trials on one problem form a `Contest`, which fixes the common
budget, the metric and the targets. Its `Findings` are rows and charts; the `Analysis` adds the
comparisons across problems. `drawing`, `page`, the paper tables and the overview only present what
they are given.
"""

from evostudy.pipeline.evidence.report._files import PLOTTING_PACKAGES, derive_files
from evostudy.pipeline.evidence.report._loose import Comparison, compare_runs
from evostudy.pipeline.evidence.report.drawing import redraw_figures

__all__ = ["PLOTTING_PACKAGES", "Comparison", "compare_runs", "derive_files", "redraw_figures"]
