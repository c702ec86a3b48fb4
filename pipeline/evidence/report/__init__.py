"""Every table, figure and page of a bundle, as a pure function of its record and raw runs."""

from evostudy.pipeline.evidence.report._files import PLOTTING_PACKAGES, derive_files

__all__ = ["PLOTTING_PACKAGES", "derive_files"]
