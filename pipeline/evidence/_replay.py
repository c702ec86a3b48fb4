"""Evaluates a bundle's winners again on their search data, never on final data."""

import math
import os
from contextlib import closing
from pathlib import Path

from evostudy.pipeline.evidence._bundle import Bundle
from evostudy.pipeline.execution import Worker, WorkerDied, describe_error
from evostudy.pipeline.problems import Problem
from evostudy.pipeline.results import Finding, Winner
from evostudy.pipeline.study import Study
from evostudy.pipeline.user_code import fresh_user_code

# Another processor or library version may round differently.
_RELATIVE_TOLERANCE = 1e-9
_ABSOLUTE_TOLERANCE = 1e-12


def replay_winners(bundle: Bundle, study: Study) -> list[Finding]:
    """An error for each winner that does not give its stored value.

    The problems come from `study`. Of the bundle, only winning programs run, and isolated.
    """
    known = {problem.digest: problem.spec for problem in study.problems.values()}
    specs = {name: known.get(problem.digest) for name, problem in bundle.record.problems.items()}
    findings = [
        Finding("error", name, f"{study.reference} defines no such problem, or its files differ")
        for name, spec in specs.items()
        if spec is None
    ]
    replayed = 0
    with closing(Worker()) as worker:
        for cell in bundle.record.cells:
            spec = specs[cell.problem]
            run = bundle.packed_runs.open(cell.run) if cell.run and spec else None
            if spec is None or run is None or (winner := run.manifest.winner) is None:
                continue
            try:
                value = worker.call(_score, study.root, spec, winner, cell.seed)
            except WorkerDied as death:
                return [*findings, Finding("error", run.location, f"replay: {death}")]
            replayed += 1
            if not isinstance(value, float) or not math.isclose(
                value, winner.train, rel_tol=_RELATIVE_TOLERANCE, abs_tol=_ABSOLUTE_TOLERANCE
            ):
                message = f"the winner was stored with {winner.train!r}, and now gives {value!r}"
                findings.append(Finding("error", run.location, message))
    return [*findings, Finding("note", "replay", f"{replayed:,} winners were evaluated again")]


def _score(root: Path, problem: Problem, winner: Winner, seed: int) -> float | str | None:
    os.chdir(root)
    try:
        with fresh_user_code(root, seed):
            value = problem.score_search(root, winner)
    except BaseException as error:  # The user's function may call `sys.exit`.
        described = describe_error(error)
        return f"{described.error_type}: {described.message}"
    return None if value is None else float(value)
