"""Shares one run's work among several processes, so that the results are those of one.

Work goes out in order and is read back in order. A generator that the objective draws from would
give each process other numbers, so from the first such draw on the run works alone.
"""

import math
import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from multiprocessing.connection import wait
from typing import Any

import numpy as np

from evostudy.native.calls import now
from evostudy.native.compiling import Floats
from evostudy.pipeline.optimizers._crew_member import Brief, Reply, Task, serve
from evostudy.pipeline.optimizers.retry import Retry, RetryPlan
from evostudy.pipeline.problems.numeric.loaded import LoadedProblem
from evostudy.pipeline.user_code import note_inputs

_TASK_SECONDS = 0.02
"""Long enough to hide a message's cost, and short enough to balance the load."""


class Crew:
    """A context in which the members are running. A crew of one is this process alone."""

    def __init__(self, brief: Brief) -> None:
        self._brief = brief
        self._members: dict[Any, Any] = {}
        self._seconds_per_point = _TASK_SECONDS
        self._alone = brief.optimizer.workers == 1
        self.details: dict[str, Any] = {}

    def __enter__(self) -> "Crew":
        optimizer, context = self._brief.optimizer, multiprocessing.get_context("spawn")
        retries = getattr(optimizer, "retries", 1)
        useful = retries if retries > 1 else optimizer.workers
        try:
            for _ in range(0 if self._alone else min(optimizer.workers, useful)):
                ours, theirs = context.Pipe()
                member = context.Process(target=serve, args=(theirs, self._brief))
                member.start()
                theirs.close()
                self._members[ours] = member
            for connection in self._members:
                self._receive(connection).unwrap()
        except BaseException:
            self._disband()
            raise
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        try:
            for connection in self._members if error_type is None else ():
                connection.send(None)
                note_inputs(self._receive(connection).unwrap())
        finally:
            self._disband()

    @property
    def size(self) -> int:
        """How many processes are doing the work."""
        return 1 if self._alone else len(self._members)

    def delegate(self, problem: LoadedProblem) -> Callable[[Floats, float], Floats] | None:
        """What a `Search` needs to share out each population."""
        return None if self._alone else partial(self._evaluate, problem)

    def run_retries(
        self, problem: LoadedProblem, plan: RetryPlan, retry_ids: Sequence[int]
    ) -> Iterator[Retry]:
        """The retries of a wave, in order. None but the run's first begins after the deadline."""
        if plan.optimizer.retries == 1:
            yield plan.run(problem, 0, self.delegate(problem))
            return
        done = 0
        for retry in self._share(problem, [(plan, number) for number in retry_ids], plan.deadline):
            done += 1
            yield retry
        for retry_id in retry_ids[done:]:
            if retry_id == 0 or now() < plan.deadline:
                yield plan.run(problem, retry_id)

    def _evaluate(self, problem: LoadedProblem, points: Floats, deadline: float) -> Floats:
        began = now()
        even_share = math.ceil(len(points) / len(self._members))
        size = min(even_share, math.ceil(_TASK_SECONDS / self._seconds_per_point))
        tasks = [points[first : first + size] for first in range(0, len(points), size)]
        shared = self._share(problem, tasks, deadline)
        rows = np.concatenate([np.empty((0, problem.width)), *shared])
        if self._alone:
            return np.concatenate([rows, problem.interpret(points[len(rows) :], deadline)])
        busy = min(len(tasks), len(self._members))
        self._seconds_per_point = max((now() - began) * busy / len(points), 1e-9)
        return rows

    def _share(
        self, problem: LoadedProblem, tasks: Sequence[Task], deadline: float
    ) -> Iterator[Any]:
        """The results of the first tasks: all that began before the deadline or a random draw."""
        idle, sent, taken = list(self._members), 0, 0
        busy: dict[Any, int] = {}
        replies: dict[int, Reply] = {}
        while True:
            while idle and sent < len(tasks) and not self._alone and now() < deadline:
                busy[idle[-1]] = sent
                idle.pop().send((tasks[sent], problem.compiled is not None))
                sent += 1
            if not busy:
                break
            for connection in wait(busy):
                reply = replies[busy.pop(connection)] = self._receive(connection)
                self._alone |= reply.drew_random_numbers
                idle.append(connection)
            while taken in replies and not replies[taken].drew_random_numbers:
                yield replies.pop(taken).unwrap()
                taken += 1
        if replies:
            self.details = {
                "workers_note": "random numbers came from a shared generator, so one worker ran it",
                "discarded_evaluations": sum(reply.evaluations for reply in replies.values()),
            }

    def _receive(self, connection: Any) -> Reply:
        try:
            reply: Reply = connection.recv()
        except (EOFError, ConnectionError):
            member = self._members[connection]
            member.join()
            raise RuntimeError(f"one of the workers ended with status {member.exitcode}") from None
        return reply

    def _disband(self) -> None:
        for connection, member in self._members.items():
            member.kill()
            member.join()
            connection.close()
