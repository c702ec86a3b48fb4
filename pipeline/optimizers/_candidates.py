"""`candidates.csv`: every evaluation of a run, for problems where each one is dear."""

from pathlib import Path

import numpy as np

from evostudy.native.compiling import Floats
from evostudy.pipeline.methods import Budget
from evostudy.pipeline.problems.numeric.loaded import LoadedProblem
from evostudy.pipeline.results import write_table

_FILE = "candidates.csv"
_MAX_CELLS = 10_000_000


def check_size(problem: LoadedProblem, budget: Budget) -> None:
    """Raise `ValueError` before a search whose table would be too large."""
    most = _MAX_CELLS // (len(problem.lower) + problem.width)
    if problem.keep_candidates and (budget.evaluations or 0) > most:
        raise ValueError(
            f"'keep_candidates' holds at most {most:,} evaluations of this problem, "
            f"not {budget.evaluations:,}; lower the budget or leave it out"
        )


def write_candidates(
    folder: Path, problem: LoadedProblem, searched: list[Floats], validated: Floats
) -> dict[str, str]:
    """From rows of a point and its values. Returns the artifact, if the problem asks for one."""
    if not problem.keep_candidates:
        return {}
    rows, size = np.vstack([*searched, validated]), len(problem.lower)
    counts = len(rows) - len(validated), len(validated)
    points, values = np.split(np.ma.masked_array(rows, np.isnan(rows)).T.copy(), [size])
    decisions = (f"decision_{name}" for name in problem.decisions or range(size))
    columns = {
        "candidate_id": np.arange(len(rows)),
        "stage": np.repeat(["search", "selection"], counts),
        **dict(zip([*problem.outputs.columns, *problem.work], values, strict=True)),
        **dict(zip(decisions, points, strict=True)),
    }
    write_table(folder / _FILE, columns)
    return {"candidates": _FILE}
