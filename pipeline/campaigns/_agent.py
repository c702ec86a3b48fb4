"""Asks a model for proposals, within the budget, and pays for no reply twice."""

from contextlib import ExitStack
from functools import partial

import msgspec

from evostudy.pipeline.campaigns._prompts import (
    SYSTEM,
    proposal_prompt,
    read_proposal,
    repair_prompt,
)
from evostudy.pipeline.campaigns._proposing import CampaignOver, Turn, by_climbing
from evostudy.pipeline.campaigns._records import Answer, Event, Exchange, Proposal, Question
from evostudy.pipeline.methods import RunRequest
from evostudy.pipeline.scaffolds import Claim, Cost, Spending
from evostudy.pipeline.scaffolds.models import (
    Client,
    Memo,
    Model,
    ModelUnavailable,
    OutOfReplies,
    Reply,
    Request,
)

_ENDLESS_PATIENCE = 2**62
"""The campaign has its own."""


class Agent:
    """A `Proposer`. Its clients close with `stack`."""

    def __init__(self, model: Model, run: RunRequest, memo: Memo, stack: ExitStack) -> None:
        self._clients = [stack.enter_context(member.connect(run.root)) for member in model.members]
        self._weights = [member.weight for member in model.members]
        self._spending = Spending(run.budget, _ENDLESS_PATIENCE)
        self._memo = memo

    def __call__(self, turn: Turn) -> Proposal | None:
        (member,) = turn.rng.choices(range(len(self._clients)), self._weights)
        exchange = self._ask(turn, member, proposal_prompt(turn), repair=False)
        log = turn.archive.log_event
        if not (exchange.response.candidates or exchange.response.error):
            log(Event(turn.number, "repair_requested", None, "the reply held no proposal"))
            prompt = repair_prompt(turn, exchange.raw_response)
            exchange = self._ask(turn, member, prompt, repair=True)
        if not exchange.response.candidates:
            cause = exchange.response.error or "the repaired reply held no proposal either"
            log(Event(turn.number, "transport_failed", None, cause))
            return None
        if exchange.repair:
            log(Event(turn.number, "repaired", None, "the second reply held a proposal"))
        return exchange.response.candidates[0]

    def _ask(self, turn: Turn, member: int, prompt: str, repair: bool) -> Exchange:
        claim = Claim(model=member)
        if limit := self._spending.grant(claim):
            raise CampaignOver(limit)
        request = Request(
            system=SYSTEM,
            user=prompt,
            call_id=f"{'repair' if repair else 'proposal'}_{turn.number}",
            seed=turn.rng.getrandbits(30),
            subject="\n".join(turn.archive.candidates),
        )
        call = partial(self._call, turn, self._clients[member], request, repair)
        try:
            exchange = self._memo(request.call_id, Exchange, call)
        except OutOfReplies:
            raise CampaignOver("end_of_recording") from None
        except ModelUnavailable as outage:
            turn.archive.log_event(Event(turn.number, "transport_failed", None, str(outage)))
            raise
        self._spending.count_call(claim, Cost.of(exchange.charged))
        turn.archive.log_exchange(exchange)
        return exchange

    def _call(self, turn: Turn, client: Client, request: Request, repair: bool) -> Exchange:
        if client.reads_prompts:
            reply = client.call(request, self._memo)
        else:
            reply = Reply(
                model=client.name, texts=[msgspec.json.encode(by_climbing(turn)).decode()]
            )
        proposal = read_proposal(reply.text)
        return Exchange(
            request=Question(
                call_id=request.call_id,
                proposal_attempt=turn.number,
                accepted_candidates=len(turn.archive.candidates),
                accepted_candidates_target=turn.problem.candidates,
                phase=turn.phase,
                system=request.system,
                user=request.user,
                subject_sha256=request.subject_sha256,
            ),
            raw_response=reply.text,
            response=Answer(
                model=reply.model,
                candidates=[proposal] if proposal else [],
                usage=reply.usage,
                replayed_usage=reply.replayed_usage,
                error=reply.error.message if reply.error else None,
            ),
            repair=repair,
            latency_seconds=reply.seconds,
            charged=client.charge(request, reply),
        )
