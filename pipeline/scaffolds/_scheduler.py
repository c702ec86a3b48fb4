"""Runs several steps of a policy at once, with an outcome that timing cannot change.

A step is a coroutine that awaits `Job`s. Jobs run in threads and finish in any order, but their
results are handed back strictly in the order of their creation. All else runs in one thread.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Coroutine, Generator
from dataclasses import dataclass
from typing import Any, cast

from evostudy.pipeline.scaffolds._journal import Journal, Place
from evostudy.pipeline.scaffolds._receipts import Receipts
from evostudy.pipeline.scaffolds._spending import BudgetSpent, Claim, Spending

Step = Coroutine[Any, Any, None]


class Job[T]:
    """Slow work. It goes through the receipts, so running it again repeats nothing."""

    def __init__(self, work: Callable[[], T], claim: Claim | None = None) -> None:
        self.claim = claim
        self.started = False
        self.done = threading.Event()
        self._work = work
        self._outcome: tuple[T | None, BaseException | None] = (None, None)

    def __await__(self) -> Generator["Job[T]", None, T]:
        yield self
        result, error = self._outcome if self.done.is_set() else self._attempt()
        if error is not None:
            raise error
        return cast(T, result)

    def start(self, *, in_background: bool) -> None:
        self.started = True
        if in_background:
            # A daemon, so that a call that outlasts the wall time holds nothing up.
            threading.Thread(target=self._run, daemon=True).start()
        else:
            self._run()

    def _run(self) -> None:
        self._outcome = self._attempt()
        self.done.set()

    def _attempt(self) -> tuple[T | None, BaseException | None]:
        try:
            return self._work(), None
        except BaseException as error:
            return None, error


@dataclass(frozen=True)
class Deadline:
    """When wall time ends: on the monotonic clock, or where it ended in the record."""

    at: float | None = None
    recorded_commits: int | None = None

    def seconds_left(self) -> float | None:
        return None if self.at is None else min(self.at - time.monotonic(), threading.TIMEOUT_MAX)


@dataclass
class _Lane:
    step: Step
    place: Place
    job: Job[Any]


class Scheduler:
    def __init__(
        self, journal: Journal, receipts: Receipts, spending: Spending, deadline: Deadline
    ) -> None:
        self.iterations = 0
        self._journal = journal
        self._receipts = receipts
        self._spending = spending
        self._deadline = deadline
        self._lanes: deque[_Lane] = deque()
        self._commits = 0
        self._out_of_time = False
        self._after_step: Callable[[], None] = lambda: None
        left = deadline.seconds_left()
        if deadline.recorded_commits is not None or (left is not None and left <= 0):
            receipts.freeze()

    def run_alone(self, step: Step) -> None:
        """Take one step, outside the numbered iterations."""
        self._advance(step, Place())
        while self._lanes:
            self._commit_next()

    def run(self, new_step: Callable[[], Step], width: int, after_step: Callable[[], None]) -> str:
        """Keep `width` steps under way for as long as the budget allows. Returns what ended it."""
        self._after_step = after_step
        while True:
            limit = self._spending.full_limit(sum(not lane.job.started for lane in self._lanes))
            if len(self._lanes) < width and not limit:
                self.iterations += 1
                if not self._advance(new_step(), Place(self.iterations, 1)):
                    raise ValueError("a policy's step must await something, such as `breed`")
            elif self._lanes:
                self._commit_next()
            else:
                return str(limit)

    def wait_for_jobs(self) -> None:
        """Before an early end, let the calls that are already paid for leave their receipts."""
        for lane in self._lanes:
            if lane.job.started:
                lane.job.done.wait(self._deadline.seconds_left())

    def _advance(self, step: Step, place: Place, error: BudgetSpent | None = None) -> bool:
        """Run a step up to its next job. Returns whether there is one."""
        self._journal.place = place
        try:
            job = step.send(None) if error is None else step.throw(error)
        except (StopIteration, BudgetSpent):
            self._after_step()
            return False
        if not isinstance(job, Job):
            raise TypeError("a policy can await only the methods of its `search`, not asyncio")
        self._lanes.append(_Lane(step, place, job))
        return True

    def _commit_next(self) -> None:
        limit = self._start_jobs()
        lane = self._lanes[0]
        if lane.job.started and not self._out_of_time and not self._finishes_in_time(lane.job):
            self._stop_the_clock()
        self._lanes.popleft()
        self._commits += 1
        if lane.job.started:
            self._advance(lane.step, lane.place)
            return
        # No call is under way, so none can come in cheaper than expected and make room.
        if limit in ("tokens", "dollars"):
            self._spending.end(limit)
        self._advance(lane.step, lane.place, BudgetSpent(limit))

    def _start_jobs(self) -> str | None:
        """Start jobs, granting claims in order. Returns the limit that holds the rest back."""
        limit = None
        # A thread serves only to wait for several jobs, or to stop waiting.
        in_background = len(self._lanes) > 1 or self._deadline != Deadline()
        for job in (lane.job for lane in self._lanes if not lane.job.started):
            if job.claim is None or not (limit := limit or self._spending.grant(job.claim)):
                job.start(in_background=in_background)
        return limit

    def _finishes_in_time(self, job: Job[Any]) -> bool:
        if self._commits == self._deadline.recorded_commits:
            return False
        left = None if self._journal.is_catching_up else self._deadline.seconds_left()
        return (left is None or left > 0) and job.done.wait(left)

    def _stop_the_clock(self) -> None:
        """The remaining steps now run on with what their receipts hold, and wait for nothing."""
        self._out_of_time = True
        self._receipts.freeze()
        self._spending.end("wall_seconds")
        self._journal.place = Place(None)
        details = {"reason": "wall_seconds", "commits": self._commits}
        self._journal.record("run", "stop", details=details)
