"""Runs cells in worker processes, and knows which runs the store already has."""

from evostudy.pipeline.execution._attempt import Attempt, describe_error, salvaged, seal, supervise
from evostudy.pipeline.execution._launch import Launch
from evostudy.pipeline.execution._survey import CellState, StoredRun
from evostudy.pipeline.execution._worker import Worker, WorkerDied

__all__ = [
    "Attempt",
    "CellState",
    "Launch",
    "StoredRun",
    "Worker",
    "WorkerDied",
    "describe_error",
    "salvaged",
    "seal",
    "supervise",
]
