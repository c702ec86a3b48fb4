"""`study.json`: all that a bundle knows beyond its raw runs.

Every table, figure and page of a bundle is a pure function of this record and those runs.
"""

from typing import Any, Literal

import msgspec

from evostudy.pipeline.results import FinalScore

RECORD = "study.json"

FinalState = Literal["no_final_data", "unopened", "withheld", "done"]


class ArmRecord(msgspec.Struct):
    """An arm, or one variant of a swept arm such as `de[population=20]`."""

    method: str
    parameters: dict[str, Any]
    budget: dict[str, float]
    """The limits that the study sets, by the names of the study file."""
    excluded: str | None = None
    """The reason. An excluded arm's runs stay visible, but take no part in any comparison."""

    def on(self, problem: "ProblemRecord") -> "ArmRecord":
        """With a budget per dimension turned into that problem's evaluations."""
        budget = dict(self.budget)
        if per_dimension := budget.pop("evaluations_per_dimension", None):
            budget["evaluations"] = per_dimension * (problem.dimension or 1)
        return msgspec.structs.replace(self, budget=budget)


class ProblemRecord(msgspec.Struct):
    kind: str
    settings: dict[str, Any]
    digest: str
    is_program: bool
    """Programs have scores, which are maximized; every stored value is the negated score."""
    targets: list[float] = []
    """Objective values that count as success, fixed in the study; minimized, like all values."""
    dimension: int | None = None


class CellRecord(msgspec.Struct, omit_defaults=True):
    arm: str
    problem: str
    seed: int
    id: str
    run: str | None = None
    """The run's folder in the store and in `runs.zip`; None while the cell is missing."""
    manifest_sha256: str | None = None
    attempts: int = 0
    """How many times the cell was started."""
    stopped: bool = False
    """Whether its run was cancelled or interrupted, so that it has no result yet."""
    final: FinalScore | None = None


class Opening(msgspec.Struct):
    """One occasion on which some final data was opened."""

    data: str
    """The key of the final data."""
    number: int
    opened_at: str
    study: str
    problems: list[str]
    winners_digest: str
    """Covers the winners that this opening may score, and the code that scores them."""
    protocol_digest: str
    plan: str
    """The frozen `study-plan.json`, as a path in the store."""
    reason: str | None = None
    """Why the data was opened again."""
    is_alias: bool = False
    """Whether the data was declared as files, and `data` only names the function that read it."""


class FinalRecord(msgspec.Struct):
    state: FinalState
    """Cells have final scores only when it is `done`."""
    explanation: str
    """The state in plain words, with what to do next."""
    openings: list[Opening] = []
    """Every opening of this study's final data, by any study in the store."""


class StudyRecord(msgspec.Struct, kw_only=True):
    schema: Literal["evostudy.study/1"] = "evostudy.study/1"
    name: str
    description: str = ""
    command: str
    """What runs this study again."""
    config: dict[str, Any]
    """The resolved study file, without storage and execution."""
    seeds: list[int]
    arms: dict[str, ArmRecord]
    problems: dict[str, ProblemRecord]
    alpha: float = 0.05
    comparisons: list[tuple[str, str]] = []
    """The declared family of arm pairs; empty means all pairs."""
    protocol_digest: str
    """Covers arms, problems, seeds, budgets, targets, alpha and comparisons."""
    cells: list[CellRecord]
    final: FinalRecord

    @property
    def partial(self) -> bool:
        """Whether any planned cell has no result yet."""
        return any(cell.run is None or cell.stopped for cell in self.cells)
