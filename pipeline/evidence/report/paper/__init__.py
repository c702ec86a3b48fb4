"""The tables for a paper, as Markdown and as LaTeX."""

from evostudy.pipeline.evidence.report.paper._compact import compact_tables
from evostudy.pipeline.evidence.report.paper._main import main_table
from evostudy.pipeline.evidence.report.paper._typesetting import as_latex, as_markdown

__all__ = ["as_latex", "as_markdown", "compact_tables", "main_table"]
