"""What the searches found: each arm's best point or program."""

from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from evostudy.pipeline.evidence.report.analysis._contest import OBJECTIVE, Contest
from evostudy.pipeline.results import Winner


class SolutionRow(NamedTuple):
    """The winner of an arm's best run."""

    arm: str
    problem: str
    seed: int
    train: float
    validation: float | None
    final: float | None
    solution: str
    """A program's source, or a point as JSON: an object if its coordinates have names."""


def solution_rows(contest: Contest) -> Iterator[SolutionRow]:
    """The best first. A benchmark with a known optimum has none, nor has a front or an archive."""
    is_benchmark = contest.optimum is not None and contest.problem.kind != "function"
    if is_benchmark or contest.metric != OBJECTIVE:
        return
    best = [min(runs, key=lambda run: run.selection_value) for runs in contest.entrants.values()]
    names = contest.problem.settings.get("decisions") or []
    for trial in sorted(best, key=lambda run: run.selection_value):
        cell, winner = trial.cell, trial.manifest.winner
        if trial.completed and winner and (text := _as_text(winner, names)):
            values = winner.train, winner.validation, cell.final.value if cell.final else None
            yield SolutionRow(cell.arm, cell.problem, cell.seed, *values, text)


def _as_text(winner: Winner, names: list[str]) -> str | None:
    if winner.x is None:
        return winner.program
    point = dict(zip(names, winner.x, strict=True)) if len(names) == len(winner.x) else winner.x
    return msgspec.json.format(msgspec.json.encode(point), indent=0).decode()
