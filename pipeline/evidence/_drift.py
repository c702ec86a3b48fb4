"""Compares a replication with the bundle before it."""

from typing import NamedTuple

from evostudy.pipeline.evidence._bundle import Bundle


class Drift(NamedTuple):
    """A cell whose replication gave another result."""

    arm: str
    problem: str
    seed: int
    before: float | str | None
    """The best value within the budget, or the status of a run that did not complete."""
    after: float | str | None

    def __str__(self) -> str:
        return f"{self.arm} on {self.problem}, seed {self.seed}: {self.before}, now {self.after}"


def find_drift(before: Bundle, after: Bundle) -> list[Drift]:
    """The cells that both bundles have, with the same identity and different results."""
    earlier = {cell_id: result for cell_id, _, result in _results(before)}
    return [
        Drift(*name, earlier[cell_id], result)
        for cell_id, name, result in _results(after)
        if earlier.get(cell_id, result) != result
    ]


def _results(bundle: Bundle) -> list[tuple[str, tuple[str, str, int], float | str | None]]:
    ids = {(cell.arm, cell.problem, cell.seed): cell.id for cell in bundle.record.cells if cell.run}
    rows = bundle.runs.select(["arm", "problem", "seed", "status", "best_at_budget"]).to_pylist()
    return [
        (ids[name], name, row["best_at_budget"] if row["status"] == "completed" else row["status"])
        for row in rows
        if (name := (row["arm"], row["problem"], row["seed"])) in ids
    ]
