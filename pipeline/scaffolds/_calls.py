"""A run's model calls: which model takes each, what it costs, and its events."""

import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from typing import Any

from evostudy.pipeline.etif import Component, Usage
from evostudy.pipeline.scaffolds._journal import Journal, private
from evostudy.pipeline.scaffolds._receipts import Receipts, Unfinished
from evostudy.pipeline.scaffolds._spending import BudgetSpent, Claim, Cost, Spending
from evostudy.pipeline.scaffolds.models import (
    Client,
    OutOfReplies,
    Reply,
    Request,
    call_details,
    tool_details,
)


@dataclass(frozen=True)
class Call:
    """A call that is ready to be sent."""

    client: Client
    request: Request
    claim: Claim
    purpose: str
    track: str
    causes: Sequence[str]


@dataclass
class Calls:
    clients: Sequence[Client]
    weights: Sequence[float]
    seed: int
    recorded: dict[str, Reply]
    """The replies in the trajectory of a resumed run."""
    journal: Journal
    receipts: Receipts
    spending: Spending

    def __post_init__(self) -> None:
        self._numbers = count(1)
        self.only_refusal: str | None = None
        """The server's complaint, for as long as it has refused every call."""

    @contextmanager
    def prepare(
        self,
        purpose: str,
        *,
        causes: Sequence[str],
        track: str = "solution",
        model_index: int | None = None,
        evaluations: int = 0,
        **request_fields: Any,
    ) -> Iterator[Call]:
        """Within the block, await a job with the call's claim that sends it; then `record` it."""
        call_id = f"call_{next(self._numbers):06d}"
        # A generator of its own: the policy draws the same numbers whatever the model is.
        rng = random.Random(f"{self.seed}/{call_id}")
        request = Request(call_id=call_id, seed=rng.getrandbits(30), **request_fields)
        if model_index is None:
            model_index = self._draw_model(rng, needs_reader=request.subject is None)
        client = self.clients[model_index]
        claim = Claim(evaluations, model_index, Cost.of(client.charge(request, None)))
        call = Call(client, request, claim, purpose, track, causes)
        try:
            yield call
        except OutOfReplies:
            self.spending.end("end_of_recording")
            raise BudgetSpent from None
        except Unfinished:
            self._record_call(call, Reply(model=client.name, usage=Usage()), abandoned=True)
            raise BudgetSpent from None
        finally:
            self.spending.release(claim)

    def send(self, call: Call, request: Request | None = None) -> Reply:
        """Runs in a job's thread."""
        request = request or call.request
        return self.recorded.get(request.call_id) or call.client.call(request, self.receipts)

    def record(self, call: Call, reply: Reply) -> list[str]:
        """Charge for a reply. Returns the ids of its event and of its tools' events."""
        if self.only_refusal or not self.spending.model_calls:
            self.only_refusal = reply.error.message if reply.error else None
        self.spending.count_call(call.claim, Cost.of(call.client.charge(call.request, reply)))
        called = self._record_call(call, reply)
        used = [
            self.journal.record(
                "tool",
                "execute",
                status="failed" if tool_call.error else "completed",
                error=tool_call.error,
                evolution_track=call.track,
                component=Component("tool", tool_call.tool_name),
                caused_by_event_ids=[called],
                duration_seconds=tool_call.seconds,
                details=tool_details(tool_call, call.request.call_id, index),
            )
            for index, tool_call in enumerate(reply.tool_calls, 1)
        ]
        return [called, *used]

    def _draw_model(self, rng: random.Random, *, needs_reader: bool) -> int:
        able = [i for i, c in enumerate(self.clients) if c.reads_prompts or not needs_reader]
        if not able:
            raise ValueError("the mutator cannot answer a question; check `search.reads_prompts`")
        return rng.choices(able, [self.weights[index] for index in able])[0]

    def _record_call(self, call: Call, reply: Reply, *, abandoned: bool = False) -> str:
        request = call.request
        prompt = {"system": request.system, "user": request.user}
        return self.journal.record(
            "model_call",
            "generate",
            status="interrupted" if abandoned else "failed" if reply.error else "completed",
            error=reply.error,
            evolution_track=call.track,
            component=Component("model", reply.model),
            caused_by_event_ids=call.causes,
            duration_seconds=None if abandoned else reply.seconds,
            details={
                "purpose": call.purpose,
                "call_id": request.call_id,
                "prompt": None if reply.usage is None else prompt,
                **call_details(reply),
            },
            extensions=private(subject_sha256=request.subject_sha256),
        )
