"""How a scaffold's winning program came about."""

import difflib
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from evostudy.pipeline import etif
from evostudy.pipeline.evidence.report.analysis._contest import Contest
from evostudy.pipeline.results import Run

_ROLE = "trajectory"


class LineageRow(NamedTuple):
    """One ancestor of the winner, by way of first parents. Step 0 is the starting program."""

    arm: str
    problem: str
    seed: int
    step: int
    candidate_id: str
    operator: str
    iteration: int | None
    score: float | None
    diff: str


def lineages(contest: Contest) -> Iterator[list[LineageRow]]:
    """For each arm, the lineage of the run whose winner did best on the selection data."""
    for trials in contest.entrants.values():
        best = min(trials, key=lambda trial: trial.selection_value)
        winner = best.manifest.winner
        has_trajectory = best.completed and _ROLE in best.manifest.links
        if has_trajectory and best.run and winner and winner.candidate_id:
            cell = best.cell
            steps = enumerate(_ancestors(best.run, winner.candidate_id))
            rows = [LineageRow(cell.arm, cell.problem, cell.seed, at, *step) for at, step in steps]
            if rows:
                yield rows


def _ancestors(
    run: Run, winner_id: str
) -> Iterator[tuple[str, str, int | None, float | None, str]]:
    made: dict[str, tuple[etif.Candidate, str, int | None]] = {}
    scores: dict[str, float | None] = {}
    for row in _read_rows(run):
        for candidate in row.new_candidates:
            operator = str(row.details.get("operator") or row.action)
            made[candidate.candidate_id] = candidate, operator, row.iteration
        is_search = row.details.get("evaluation_stage") == "search"
        if row.event_type == "evaluation" and is_search and (result := row.details.get("result")):
            judged = next(ref for ref in row.inputs if ref.entity_type == "candidate")
            scores[judged.entity_id] = result["metrics"].get("combined_score")

    line, wanted = [], [winner_id]
    while wanted and wanted[0] in made:
        line.append(made.pop(wanted[0]))
        wanted = line[-1][0].parent_ids
    before = None
    for candidate, operator, iteration in reversed(line):
        source, name = str(candidate.content), candidate.candidate_id
        if source != before:  # A migrant is a mere copy.
            yield name, operator, iteration, scores.get(name), _diff(before or "", source)
        before = source


def _read_rows(run: Run) -> Iterator[etif.EventRow]:
    with tempfile.TemporaryDirectory(prefix="evostudy-") as folder:
        stream = Path(folder, etif.STREAM_FILE)
        stream.write_bytes(run.read(run.manifest.links[_ROLE]))
        yield from etif.read_rows(stream)


def _diff(before: str, after: str) -> str:
    """A unified diff, without the two lines that name files."""
    lines = difflib.unified_diff(before.splitlines(), after.splitlines(), n=2, lineterm="")
    return "\n".join(list(lines)[2:])
