"""One process of a crew. It loads the problem for itself, then answers until it is sent None."""

import pickle
import random
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from evostudy.native.compiling import Floats
from evostudy.pipeline.optimizers._method import NumericMethod
from evostudy.pipeline.optimizers.retry import RetryPlan
from evostudy.pipeline.problems.numeric import NumericProblem
from evostudy.pipeline.problems.numeric.loaded import LoadedProblem
from evostudy.pipeline.problems.numeric.user_functions import is_users, numba_random_state
from evostudy.pipeline.user_code import fresh_user_code, note_search

Task = Floats | tuple[RetryPlan, int]
"""Points to evaluate, or a retry to run."""

_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)


class Brief(NamedTuple):
    """What a member needs to set itself up."""

    problem: NumericProblem
    optimizer: NumericMethod
    root: Path
    seed: int


class WorkerError(Exception):
    """An exception in a member, as the text of its traceback."""


class Reply(NamedTuple):
    """The answer to a task."""

    result: Any = None
    evaluations: int = 0
    drew_random_numbers: bool = False
    error: str | None = None

    def unwrap(self) -> Any:
        """The result, unless the task raised."""
        if self.error is not None:
            raise WorkerError(self.error)
        return self.result


def serve(connection: Any, brief: Brief) -> None:
    """Reply once when ready, once to each task, and last with the files that were read."""
    try:
        with fresh_user_code(brief.root, brief.seed) as inputs:
            problem = brief.problem.load(brief.root)
            as_python = problem.interpreted("it failed a check in the crew's first process")
            brief.optimizer.prepare(brief.root)
            random_state = _watch_generators()
            untouched = random_state()
            connection.send(Reply())
            evaluations = 0
            while (message := connection.recv()) is not None:
                task, compiled = message
                reply = _perform(task, problem if compiled else as_python)
                evaluations += reply.evaluations
                connection.send(reply._replace(drew_random_numbers=random_state() != untouched))
            note_search(evaluations)
        connection.send(Reply(inputs))
    except BaseException as error:
        connection.send(_failure(error))


def _perform(task: Task, problem: LoadedProblem) -> Reply:
    try:
        if isinstance(task, tuple):
            retry = task[0].run(problem, task[1])
            return Reply(retry, retry.record.actual_evaluations)
        return Reply(problem.values(task), len(task))
    except BaseException as error:
        return _failure(error)


def _failure(error: BaseException) -> Reply:
    lines = [*traceback.format_exception_only(error), *traceback.format_exception(error)]
    return Reply(error="".join(lines))


def _watch_generators() -> Callable[[], bytes]:
    """A function for the state of the global generators, and of those in the user's modules."""
    modules = filter(is_users, list(sys.modules.values()))
    own = [
        value
        for module in modules
        for value in vars(module).values()
        if isinstance(value, _GENERATORS)
    ]
    return lambda: pickle.dumps(
        (own, np.random.get_state(), random.getstate(), numba_random_state())
    )
