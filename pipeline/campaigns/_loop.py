"""The one loop: propose, screen, tune, and now and then promote."""

import math
import time
from contextlib import ExitStack
from functools import partial
from itertools import count
from random import Random

import msgspec

from evostudy.pipeline.campaigns._archive import Archive
from evostudy.pipeline.campaigns._levels import Tuner, refine
from evostudy.pipeline.campaigns._methods import Campaign
from evostudy.pipeline.campaigns._outcome import conclude
from evostudy.pipeline.campaigns._promoting import promotions
from evostudy.pipeline.campaigns._proposing import CampaignOver, Proposer, Turn
from evostudy.pipeline.campaigns._records import Candidate, Event, Phase, Promotion, Tuning
from evostudy.pipeline.campaigns._resuming import attempt_to_continue
from evostudy.pipeline.campaigns._screening import Rejected, screen
from evostudy.pipeline.campaigns._tables import seconds_spent
from evostudy.pipeline.methods import RunRequest
from evostudy.pipeline.problems.structures import StructureProblem
from evostudy.pipeline.results import Outcome, RunError
from evostudy.pipeline.scaffolds import Receipts
from evostudy.pipeline.scaffolds.models import ModelUnavailable


def run_campaign(method: Campaign, request: RunRequest) -> Outcome:
    """The whole of `Campaign.run`."""
    with ExitStack() as stack:
        receipts = Receipts(request.folder, attempt_to_continue(request))
        stack.callback(receipts.freeze)
        propose = method.proposer(request, receipts, stack)
        loop = _Loop(method, request, receipts)
        try:
            reason = loop.run(propose)
        except ModelUnavailable as outage:
            outcome = conclude(method, request, loop.archive, "interrupted", "model_unavailable")
            outcome.error, outcome.winner = RunError("ModelUnavailable", str(outage)), None
            return outcome
    is_late = reason == "wall_seconds"
    return conclude(method, request, loop.archive, "timed_out" if is_late else "completed", reason)


class _Loop:
    """Every choice follows from the seed and the receipts, so a second pass repeats the first."""

    def __init__(self, method: Campaign, request: RunRequest, receipts: Receipts) -> None:
        assert isinstance(request.problem, StructureProblem)
        self.archive = Archive.open(request.folder)
        self._method, self._request, self._receipts = method, request, receipts
        self._problem = problem = request.problem
        self._model = problem.load(request.root)
        share = (request.budget.evaluations or 0) // problem.candidates
        self._tuner = Tuner(self._model, problem.l0, share, request.root)
        self._promoted_at = 0
        request.start_clock()
        self._began = time.monotonic()

    def run(self, propose: Proposer) -> str:
        """Returns why the campaign ended."""
        try:
            self._search(propose)
        except CampaignOver as ending:
            reason = str(ending)
        if reason not in ("target", "wall_seconds"):
            self._promote()
        return reason if self._seconds_left() > 0 else "wall_seconds"

    def _search(self, propose: Proposer) -> None:
        problem, accepted, fruitless = self._problem, self.archive.candidates, 0
        for number in count(1):
            if limit := self._limit_reached(fruitless):
                raise CampaignOver(limit)
            # Phases alternate by attempt, so that rejections in one cannot stall the other.
            phase: Phase = "explore" if number % 2 else "exploit"
            if len(accepted) < problem.diversity.bootstrap:
                phase = "bootstrap"
            rng = Random(f"{self._request.seed}/proposal/{number}")
            turn = Turn(number, phase, rng, problem, self._model, self.archive)
            fruitless = 0 if self._attempt(propose, turn) else fruitless + 1
            if problem.l1 and len(accepted) - self._promoted_at >= problem.l1.every:
                self._promote()

    def _attempt(self, propose: Proposer, turn: Turn) -> bool:
        """Whether a candidate came of it."""
        if (proposal := propose(turn)) is None:
            return False
        rules, archive = self._problem.diversity, self.archive
        try:
            structure = screen(proposal.structure, turn.phase, self._model, rules, archive)
        except Rejected as rejection:
            archive.log_event(
                Event(turn.number, rejection.kind, rejection.structure, str(rejection))
            )
            return False
        key = f"l0/{structure}"
        tune = partial(self._tuner.tune, structure, self._request.seed, self._seconds_left())
        is_from_mutator = archive.exchanges and archive.exchanges[-1].response.usage is None
        candidate = Candidate(
            variant_key=structure,
            structure_key=self._model.family(structure),
            accepted_index=len(archive.candidates),
            proposal_attempt=turn.number,
            strategy="mutator" if is_from_mutator else self._method.strategy,
            rationale=proposal.rationale,
            cache_hit=self._receipts.kept(key, Tuning) is not None,
            l0=self._receipts(key, Tuning, tune),
        )
        archive.keep(candidate)
        return True

    def _promote(self) -> None:
        l1, accepted = self._problem.l1, len(self.archive.candidates)
        if l1 is None or accepted == self._promoted_at:
            return
        self._promoted_at = accepted
        rng = Random(f"{self._request.seed}/promotion/{accepted}")
        for candidate in promotions(self.archive, l1, rng):
            # Journalled first, so that a kill leaves a promotion whose work is unknown.
            self.archive.keep(candidate)
            solve = partial(refine, self._model, candidate, l1, self._seconds_left())
            result = self._receipts(f"l1/{candidate.variant_key}", Promotion, solve)
            self.archive.keep(msgspec.structs.replace(candidate, l1=result))

    def _limit_reached(self, fruitless: int) -> str | None:
        target, passed = self._request.budget.target, self.archive.passed()
        if passed and target is not None and -(passed[0].l1_score or 0.0) <= target:
            return "target"
        if len(self.archive.candidates) == self._problem.candidates:
            return "candidates"
        if self._seconds_left() <= 0:
            return "wall_seconds"
        return "no_new_proposals" if fruitless >= self._method.patience else None

    def _seconds_left(self) -> float:
        """Steps that earlier attempts took count with the time that they took then."""
        if (allowed := self._request.budget.wall_seconds) is None:
            return math.inf
        return allowed - max(seconds_spent(self.archive), time.monotonic() - self._began)
