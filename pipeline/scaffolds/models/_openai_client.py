"""Calls to an OpenAI-compatible server, through the official SDK."""

import json
import os
import threading
import time
from functools import partial
from typing import Any

import msgspec
import openai

from evostudy.pipeline.etif import EventError, Usage
from evostudy.pipeline.redaction import redact
from evostudy.pipeline.scaffolds.models._completion import read_completion
from evostudy.pipeline.scaffolds.models._conversation import Ask, Conversation, Turn
from evostudy.pipeline.scaffolds.models._messages import (
    Memo,
    ModelUnavailable,
    Reply,
    Request,
    add_usage,
    forgetful,
)
from evostudy.pipeline.scaffolds.models._model import Client
from evostudy.pipeline.scaffolds.models._openai import OpenAIModel
from evostudy.pipeline.scaffolds.models._retrying import Outage, fault_of, retry_after

_MAX_FAILURES_IN_A_ROW = 5
_PRICED_RESENDS = 1
"""How often a dropped request that costs dollars is sent again before the run stops."""
_FIRST_CONTACT_SECONDS = 10.0
"""The patience for a server that has never answered, whose address is probably wrong."""
_TOKENS_PER_SECOND = 100
"""How fast a model is taken to have written a reply that never came."""
_THIS_MACHINE = ("localhost", "127.0.0.1", "0.0.0.0", "[::1]")
_PLAIN_HEADERS = {"accept", "content-type", "user-agent"}
_SHORTEST_SECRET = 8
"""Local servers take keys such as `x`, and hiding those would garble every reply."""
_ADVICE = {
    402: "add credit to the account",
    404: "check the model's name, and that base_url ends as the server expects, often in /v1",
    429: "check the account's quota, or lower concurrency",
}


class OpenAIClient(Client):
    def __init__(self, model: OpenAIModel) -> None:
        self.name = model.name
        self._model = model
        self._parameters = model.parameters()
        self._recorded_parameters = redact(self._parameters)
        self._key = os.environ[model.key_variable].strip() if model.key_variable else ""
        connect_seconds = min(model.timeout_seconds, _FIRST_CONTACT_SECONDS)
        # `http_proxy` would otherwise get a local server's requests, with the key in the clear.
        unproxied = {f"all://{host}": None for host in _THIS_MACHINE}
        self._sdk = openai.OpenAI(
            api_key=self._key or "none",
            base_url=model.base_url,
            timeout=openai.Timeout(model.timeout_seconds, connect=connect_seconds),
            max_retries=0,
            http_client=openai.DefaultHttpxClient(mounts=unproxied),
        )
        is_default_server = model.base_url is None or self._sdk.base_url.host == "api.openai.com"
        self._headers = {} if is_default_server else _without_ambient_headers(self._sdk)
        self._stopped = threading.Event()
        self._has_answered = False
        self._failures_in_a_row = 0
        self._last_failure = ""
        self._longest_reply = 0
        limits = map(self._parameters.get, ("max_tokens", "max_completion_tokens"))
        self._max_tokens = next((limit for limit in limits if isinstance(limit, int)), 0)

    def call(self, request: Request, memo: Memo = forgetful) -> Reply:
        send = partial(self._send, request, Outage())
        return Conversation(request, send, memo).hold(self.name, self._recorded_parameters)

    def charge(self, request: Request, reply: Reply | None) -> Usage:
        # Where the server gave no count, a byte counts as a token: no token is shorter.
        prompt = len((request.system + request.user).encode(errors="replace"))
        if reply is None:
            requests = 1 + (request.max_tool_rounds if request.tools else 0)
            requests += _PRICED_RESENDS if self._model.prices else 0
            completion = self._max_tokens * request.responses
            return self._estimate(prompt * requests, completion * requests)
        if reply.usage is None or reply.usage.total_tokens is None:
            prompt *= reply.tooling.llm_round_count if reply.tooling else 1
            usage = self._estimate(prompt, len("".join(reply.texts).encode()))
        else:
            usage = msgspec.structs.replace(reply.usage, cost_usd=reply.usage.cost_usd or 0.0)
        return add_usage(usage, reply.lost_usage) if reply.lost_usage else usage

    def stop_retrying(self) -> None:
        self._stopped.set()

    def close(self) -> None:
        self._sdk.close()

    def _send(self, request: Request, outage: Outage, ask: Ask) -> Turn:
        """Outlasts a passing fault. A request that may be billed is a turn of its own."""
        body, started = self._body(request, ask), time.monotonic()
        while True:
            self._await_next_try(outage)
            sent = time.monotonic()
            try:
                choices, usage = read_completion(self._post(body), self._model.prices)
            except (openai.APIError, msgspec.DecodeError, ValueError) as error:
                failure = error
            else:
                outage.end()
                self._failures_in_a_row = 0
                self._longest_reply = max(self._longest_reply, usage.completion_tokens or 0)
                return Turn(choices, usage, time.monotonic() - started)
            self._has_answered |= isinstance(failure, openai.APIStatusError)
            turn = Turn([], Usage(0, 0, 0, 0.0), time.monotonic() - started)
            match fault := fault_of(failure):
                case "passing":
                    outage.error = failure
                    continue
                case "lasting":
                    raise self._unavailable(self._describe(failure))
                case "refused" if body.pop("n", None):  # Some servers take no `n`.
                    continue
                case "refused":
                    turn.error = self._count_failure("RequestRefused", failure)
                    self._stop_after_many_failures()
                case "dropped" if self._model.prices and ask.lost > _PRICED_RESENDS:
                    # Only a call that ends is charged, and every resume would pay for this again.
                    turn.error = self._count_failure("RequestDropped", failure)
                case "dropped":
                    outage.error, outage.drops = failure, outage.drops + 1
                case "timed_out":
                    turn.error = self._count_failure("RequestTimedOut", failure)
            if fault != "refused":
                turn.lost_usage = self._estimate_lost(body, time.monotonic() - sent)
            return turn

    def _body(self, request: Request, ask: Ask) -> dict[str, Any]:
        body = {"model": self.name, "messages": ask.messages, **self._parameters}
        if ask.choices > 1:
            body["n"] = ask.choices
        if self._model.send_seed:
            body["seed"] = request.seed + ask.answered + 1
        if request.tools:
            body["tool_choice"] = "auto" if ask.may_use_tools else "none"
            body["tools"] = [
                {
                    "type": "function",
                    "function": {
                        "name": tool.name,
                        "description": tool.description,
                        "parameters": tool.parameters,
                    },
                }
                for tool in request.tools
            ]
        return body

    def _await_next_try(self, outage: Outage) -> None:
        """Raises only here, once the caller has kept the turn that may have been billed."""
        self._stop_after_many_failures()
        if (error := outage.error) is not None:
            cause, patience = self._describe(error), self._model.retry_seconds
            if self._model.prices and outage.drops > _PRICED_RESENDS:
                raise self._unavailable(f"{cause}, {outage.drops} times, and each may be billed")
            if not self._has_answered:
                patience = min(patience, _FIRST_CONTACT_SECONDS)
            asked = 0.0
            if isinstance(error, openai.APIStatusError):
                asked = retry_after(error.response.headers)
            if (pause := outage.next_pause(patience, asked)) is None:
                wait = f" and a request to wait {asked:.0f} s" if asked else ""
                raise self._unavailable(f"{cause}, with {patience:g} s allowed for retries{wait}")
            self._stopped.wait(pause)
        if self._stopped.is_set():
            raise self._unavailable("the run is stopping")

    def _post(self, body: dict[str, Any]) -> str:
        # `chat.completions.create` would convert both bodies field by field, at twice the cost.
        answer = self._sdk.post(
            "/chat/completions",
            body=body,
            cast_to=bytes,
            options={"security": {"bearer_auth": True}, "headers": self._headers},
        )
        self._has_answered = True
        return self._without_key(answer.decode(errors="replace"))

    def _estimate(self, prompt: int, completion: int) -> Usage:
        cost = self._model.prices.cost(prompt, completion) if self._model.prices else 0.0
        return Usage(prompt, completion, prompt + completion, cost)

    def _estimate_lost(self, body: dict[str, Any], seconds: float) -> Usage:
        each = self._max_tokens or max(self._longest_reply, round(_TOKENS_PER_SECOND * seconds))
        return self._estimate(len(json.dumps(body)), each * body.get("n", 1))

    def _count_failure(self, kind: str, error: Exception) -> EventError:
        self._failures_in_a_row += 1
        self._last_failure = self._describe(error)
        return EventError(kind, self._last_failure)

    def _stop_after_many_failures(self) -> None:
        if (count := self._failures_in_a_row) >= _MAX_FAILURES_IN_A_ROW:
            raise self._unavailable(f"{count} requests in a row got {self._last_failure}")

    def _describe(self, error: Exception) -> str:
        if isinstance(error, openai.APIStatusError):
            body, status, variable = error.body, error.status_code, self._model.key_variable
            said = body.get("message", body) if isinstance(body, dict) else body
            key_advice = f"check the key in {variable}" if variable else "set api_key_env"
            advice = key_advice if status in (401, 403) else _ADVICE.get(status)
            cause = f"HTTP {status}: {self._without_key(str(said))[:500]}"
            return f"{cause} ({advice})" if advice else cause
        if fault_of(error) == "timed_out":
            return f"no answer within {self._model.timeout_seconds:g} s (raise timeout_seconds)"
        if isinstance(error, openai.APIConnectionError):
            return f"{error} {error.__cause__ or ''} (check base_url and the server)"
        return f"its answer is not a chat completion ({error})"

    def _unavailable(self, cause: str) -> ModelUnavailable:
        place = self._sdk.base_url.netloc.decode()
        message = f"the model '{self.name}' at {place} is unavailable: {cause}"
        return ModelUnavailable(self._without_key(f"{message}. Run the study again to resume."))

    def _without_key(self, text: str) -> str:
        return text.replace(self._key, "[key]") if len(self._key) >= _SHORTEST_SECRET else text


def _without_ambient_headers(sdk: openai.OpenAI) -> dict[str, str | openai.Omit]:
    """Undoes `OPENAI_CUSTOM_HEADERS` and its like, which the SDK sends to any server."""
    ambient = [name for name in sdk.default_headers if name.lower() not in _PLAIN_HEADERS]
    return {**dict.fromkeys(ambient, openai.omit), "Authorization": f"Bearer {sdk.api_key}"}
