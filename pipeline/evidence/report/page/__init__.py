"""`report.html`: one file, with no script and nothing to fetch."""

from evostudy.pipeline.evidence.report.page._render import render_page

__all__ = ["render_page"]
