"""One attempt at a cell, from opening the task to reporting the outcome."""

import gc
import time
import traceback
from contextlib import ExitStack
from itertools import count
from typing import cast

from evostudy.pipeline.etif import EventError, TrajectoryWriter, candidate_ref, read_rows
from evostudy.pipeline.methods import RunRequest
from evostudy.pipeline.problems.programs import ProgramProblem
from evostudy.pipeline.results import Outcome, RunError, Status, Winner
from evostudy.pipeline.scaffolds._calls import Calls
from evostudy.pipeline.scaffolds._files import write_checkpoint, write_config, write_winner
from evostudy.pipeline.scaffolds._journal import DeadEnd, Journal, Place, private
from evostudy.pipeline.scaffolds._policy import Policy
from evostudy.pipeline.scaffolds._program import Program
from evostudy.pipeline.scaffolds._receipts import Receipts
from evostudy.pipeline.scaffolds._report import report
from evostudy.pipeline.scaffolds._resume import attempt_to_continue, restore
from evostudy.pipeline.scaffolds._scaffold import Scaffold
from evostudy.pipeline.scaffolds._scheduler import Deadline, Scheduler
from evostudy.pipeline.scaffolds._search import Search
from evostudy.pipeline.scaffolds._spending import Spending
from evostudy.pipeline.scaffolds._toolbox import load_tools, sandbox_on_demand
from evostudy.pipeline.scaffolds.models import ModelUnavailable, recorded_replies


class InvalidSeed(DeadEnd):
    """There is no valid program to start from."""


class NoReply(DeadEnd):
    """The model's server refused every request."""


def run_scaffold(scaffold: Scaffold, request: RunRequest) -> Outcome:
    with ExitStack() as stack:
        return _Attempt(scaffold, request, stack).run()


class _Attempt:
    def __init__(self, scaffold: Scaffold, request: RunRequest, stack: ExitStack) -> None:
        root, folder, members = request.root, request.folder, scaffold.model.members
        task = stack.enter_context(cast(ProgramProblem, request.problem).open(root))
        clients = [stack.enter_context(member.connect(root)) for member in members]
        sandbox = sandbox_on_demand(stack)
        tools = load_tools(scaffold.tools, root, sandbox)

        previous = attempt_to_continue(request)
        receipts = Receipts(folder, previous)
        stack.callback(receipts.freeze)
        writer = stack.enter_context(TrajectoryWriter(folder, previous))
        progress = restore(folder, receipts)
        journal = Journal(writer, scaffold.label, read_rows(folder))
        spending = Spending(request.budget, scaffold.patience)
        weights = [member.weight for member in members]
        replies = recorded_replies(read_rows(folder), folder)
        calls = Calls(clients, weights, request.seed, replies, journal, receipts, spending)
        self._request = request
        self._search = Search(
            scaffold, task, request.seed, root, journal, receipts, spending, calls, tools, sandbox
        )
        self._policy = scaffold.new_policy(self._search)
        stack.callback(self._policy.close)
        self._finished_steps = 0

        self._announce()
        # Otherwise every full collection walks all that the model's SDK has imported.
        gc.freeze()
        stack.callback(gc.unfreeze)
        request.start_clock()
        wall = request.budget.wall_seconds
        ends_at = wall and time.monotonic() + wall - progress.elapsed_seconds
        deadline = Deadline(ends_at, progress.stopped_after_commits)
        self._scheduler = Scheduler(journal, receipts, spending, deadline)

    def run(self) -> Outcome:
        try:
            reason = self._evolve()
            self._search.journal.place = Place(None)
            # Choosing the winner and writing the report lie outside the search's wall time.
            self._request.stop_clock()
            winner = self._search.judge.pick_winner(self._search.settings.shortlist)
        except Exception as error:
            return self._end_early(error)
        except BaseException:
            writer = self._search.journal.writer
            writer.emit("run", "interrupt", status="interrupted", details={"reason": "cancelled"})
            raise
        return self._complete(reason, winner)

    def _announce(self) -> None:
        search, request = self._search, self._request
        writer = search.journal.writer
        writer.emit(
            "run",
            "resume" if writer.event_count else "start",
            details={
                "run_id": request.cell_id,
                "scaffold": search.settings.label,
                "task": search.task.name,
                "model": search.settings.model_label,
                "seed": request.seed,
                "provenance": write_config(search.settings, request, search.task),
            },
            extensions=private(version=search.settings.version),
        )

    def _evolve(self) -> str:
        search, policy = self._search, self._policy
        self._scheduler.run_alone(_plant_seed(search, policy))
        if not search.population and not search.spending.full_limit():
            raise ValueError("the policy's `start` must admit the seed to its population")
        reason = self._scheduler.run(policy.step, search.settings.concurrency, self._after_step)
        search.journal.place = Place(None)
        if search.population:
            policy.finish()
        if search.calls.only_refusal is not None:
            raise NoReply(search.calls.only_refusal)
        return reason

    def _after_step(self) -> None:
        self._finished_steps += 1
        is_due = self._finished_steps % self._search.settings.checkpoint_interval == 0
        if is_due and not self._search.journal.is_catching_up:
            write_checkpoint(self._search, self._finished_steps)

    def _complete(self, reason: str, winner: Winner | None) -> Outcome:
        search, folder = self._search, self._request.folder
        if self._finished_steps % search.settings.checkpoint_interval:
            write_checkpoint(search, self._finished_steps)
        files = {"best_program": write_winner(folder, winner, search.task)} if winner else {}
        chosen = [candidate_ref(str(winner.candidate_id), "winner")] if winner else []
        search.journal.writer.emit("run", "complete", outputs=chosen, details={"reason": reason})
        outcome = self._report("completed", reason)
        outcome.winner = winner
        outcome.artifacts |= files
        return outcome

    def _end_early(self, error: Exception) -> Outcome:
        for client in self._search.calls.clients:
            client.stop_retrying()
        self._scheduler.wait_for_jobs()
        is_outage = isinstance(error, ModelUnavailable)
        status: Status = "interrupted" if is_outage else "failed"
        reason = "model_unavailable" if is_outage else "error"
        is_dead_end = isinstance(error, DeadEnd)
        trace = None if is_outage or is_dead_end else "".join(traceback.format_exception(error))
        cause = (type(error).__name__, str(error), trace)
        self._search.journal.writer.emit(
            "run",
            "interrupt" if is_outage else "fail",
            status="interrupted" if is_outage else "failed",
            error=EventError(*cause),
            details={"reason": reason, "resumable": not is_dead_end},
        )
        outcome = self._report(status, reason)
        outcome.error = RunError(*cause)
        outcome.runner["resumable"] = not is_dead_end
        return outcome

    def _report(self, status: Status, reason: str) -> Outcome:
        outcome = report(self._request.folder, status, reason)
        outcome.workers = self._search.settings.concurrency
        outcome.details["iterations"] = self._scheduler.iterations
        outcome.runner["protections"] = list(self._search.task.protections)
        return outcome


async def _plant_seed(search: Search, policy: Policy) -> None:
    """Score the seed and start the policy with it, or else with a mended version of it."""

    def offer(program: Program) -> None:
        if not search.population:
            policy.start(program)

    seed = search.journal.record_proposal(
        "initialize", search.task.seed_program, details={"operator": "initialize"}
    )
    await search.judge.evaluate(seed)
    search.judge.settle([seed], offer)
    if seed.is_valid or seed.evaluation is None:
        return
    # No edit can mend a scorer that breaks down, so no money is spent on one.
    repairs = search.settings.seed_repairs if seed.evaluation.status == "completed" else 0
    for attempt in count(1):
        if attempt > repairs:
            tried = f" No valid program came of {repairs} calls (seed_repairs)." if repairs else ""
            raise InvalidSeed(f"the seed has no score.{tried} {seed.flaw}")
        search.journal.place.attempt = attempt
        if any(child.is_valid for child in await search.repair(seed, offer)):
            return
