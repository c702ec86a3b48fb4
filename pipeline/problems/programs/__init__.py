"""Programs to evolve: a seed, a statement and a scorer that runs each candidate in isolation.

    problem = parse_settings(fields, PROGRAM_PROBLEMS[kind], where)
    with problem.open(root) as task:
        evaluation = task.evaluate(task.seed_program)

`folders` reads OpenEvolve and Galapagos task folders, `bundled` holds our own four tasks, and
`isolation` runs untrusted code for both. Its `Sandbox` also serves any other untrusted code.
Scores are maximized here; only `score_search` and `score_final` negate them.
"""

from evostudy.pipeline.problems.programs._evaluation import Evaluation, Reason
from evostudy.pipeline.problems.programs._problem import ProgramProblem
from evostudy.pipeline.problems.programs._task import Split, Task
from evostudy.pipeline.problems.programs.bundled import BUNDLED_PROBLEMS
from evostudy.pipeline.problems.programs.folders import TaskFolder
from evostudy.pipeline.problems.programs.isolation import (
    Access,
    Execution,
    Limits,
    Sandbox,
    Session,
)

PROGRAM_PROBLEMS: dict[str, type[ProgramProblem]] = {
    problem.kind: problem for problem in (TaskFolder, *BUNDLED_PROBLEMS)
}

__all__ = [
    "PROGRAM_PROBLEMS",
    "Access",
    "Evaluation",
    "Execution",
    "Limits",
    "ProgramProblem",
    "Reason",
    "Sandbox",
    "Session",
    "Split",
    "Task",
]
