"""Result schema v1: a run's manifest and tables, and how to check them."""

from evostudy.pipeline.results._outcome import (
    Best,
    Column,
    FinalScore,
    Outcome,
    RunError,
    Status,
    Usage,
    Winner,
)
from evostudy.pipeline.results._tables import encode_table, write_table

__all__ = [
    "Best",
    "Column",
    "FinalScore",
    "Outcome",
    "RunError",
    "Status",
    "Usage",
    "Winner",
    "encode_table",
    "write_table",
]
