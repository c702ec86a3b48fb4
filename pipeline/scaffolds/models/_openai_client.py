"""Calls to an OpenAI-compatible server, through the official SDK."""

import json
import os
import random
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import partial
from typing import Any

import msgspec
import openai

from evostudy.pipeline.etif import EventError, Usage
from evostudy.pipeline.redaction import redact
from evostudy.pipeline.scaffolds.models._conversation import Choice, Conversation, Message, Turn
from evostudy.pipeline.scaffolds.models._messages import (
    Memo,
    ModelUnavailable,
    Reply,
    Request,
    forgetful,
)
from evostudy.pipeline.scaffolds.models._model import Client
from evostudy.pipeline.scaffolds.models._openai import OpenAIModel

_REFUSED_PROMPT = {400, 413, 422}
_PASSING = {408, 409, 425, 429}
_MAX_REFUSALS_IN_A_ROW = 5
_FIRST_CONTACT_SECONDS = 10.0
"""The patience for a server that has never answered, whose address is probably wrong."""
_LONGEST_BACKOFF_SECONDS = 20.0
_THIS_MACHINE = ("localhost", "127.0.0.1", "0.0.0.0", "[::1]")
_PLAIN_HEADERS = {"accept", "content-type", "user-agent"}
_SHORTEST_SECRET = 8
"""Local servers take keys such as `x`, and hiding those would garble every reply."""


class _PromptDetails(msgspec.Struct):
    cached_tokens: int | None = None


class _ReportedUsage(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    prompt_tokens_details: _PromptDetails | None = None
    cost: Any = None


class _Completion(msgspec.Struct):
    choices: list[Choice]
    usage: _ReportedUsage | None = None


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
        self._refusals_in_a_row = 0

    def call(self, request: Request, memo: Memo = forgetful) -> Reply:
        conversation = Conversation(request, partial(self._send, request), memo)
        return conversation.hold(self.name, self._recorded_parameters)

    def charge(self, request: Request, reply: Reply | None) -> Usage:
        # Where the server gave no count, a byte counts as a token: no token is shorter.
        prompt = len((request.system + request.user).encode(errors="replace"))
        if reply is None:
            rounds = 1 + (request.max_tool_rounds if request.tools else 0)
            completion = (self._model.max_tokens or 0) * request.responses
            prompt, completion = prompt * rounds, completion * rounds
        elif reply.usage is None or reply.usage.total_tokens is None:
            prompt *= reply.tooling.llm_round_count if reply.tooling else 1
            completion = len("".join(reply.texts).encode())
        else:
            return msgspec.structs.replace(reply.usage, cost_usd=reply.usage.cost_usd or 0.0)
        cost = self._model.prices.cost(prompt, completion) if self._model.prices else 0.0
        return Usage(prompt, completion, prompt + completion, cost)

    def stop_retrying(self) -> None:
        self._stopped.set()

    def close(self) -> None:
        self._sdk.close()

    def _send(
        self, request: Request, messages: list[Message], choices: int, may_use_tools: bool
    ) -> Turn:
        body = {"model": self.name, "messages": messages, **self._parameters}
        if choices > 1:
            body["n"] = choices
        if self._model.send_seed:
            body["seed"] = request.seed + choices
        if request.tools:
            body["tool_choice"] = "auto" if may_use_tools else "none"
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
        started = time.monotonic()
        try:
            completion = self._post_until_answered(body)
        except openai.APIStatusError as error:
            if choices > 1:  # Some servers refuse `n`.
                return self._send(request, messages, 1, may_use_tools)
            return Turn([], Usage(0, 0, 0, 0.0), time.monotonic() - started, self._refusal(error))
        self._refusals_in_a_row = 0
        answers = completion.choices or [Choice({})]
        for answer in answers:
            answer.message["content"] = _text_of(answer.message.get("content"))
        return Turn(answers, self._usage(completion.usage), time.monotonic() - started)

    def _post_until_answered(self, body: dict[str, Any]) -> _Completion:
        """Outlast a passing fault. Only a refusal of this one prompt raises the SDK's error."""
        backoff, failing_since = 0.25, None
        while not self._stopped.is_set():
            patience, asked_delay = self._model.retry_seconds, 0.0
            try:
                return self._post(body)
            except openai.APIStatusError as error:
                self._has_answered = True
                if error.status_code in _REFUSED_PROMPT:
                    raise
                cause = self._describe(error)
                passing = error.status_code >= 500 or error.status_code in _PASSING
                if not passing or error.code == "insufficient_quota":
                    raise self._unavailable(cause) from None
                asked_delay = _retry_after(error.response.headers)
            except openai.APIConnectionError as error:
                cause = f"{error} {error.__cause__ or ''}".strip()
                if not self._has_answered:
                    patience = min(patience, _FIRST_CONTACT_SECONDS)
            except (msgspec.DecodeError, json.JSONDecodeError) as error:
                cause = f"its answer is not a chat completion ({error})"
            failing_since = failing_since or time.monotonic()
            left = failing_since + patience - time.monotonic()
            if left <= asked_delay:
                asked = f" and a request to wait {asked_delay:.0f} s" if asked_delay else ""
                raise self._unavailable(f"{cause}, with {patience:g} s allowed for retries{asked}")
            jittered = backoff * (1 + random.SystemRandom().random())
            self._stopped.wait(min(left, max(asked_delay, jittered)))
            backoff = min(2 * backoff, _LONGEST_BACKOFF_SECONDS)
        raise self._unavailable("the run is stopping")

    def _post(self, body: dict[str, Any]) -> _Completion:
        # `chat.completions.create` would convert both bodies field by field, at twice the cost.
        answer = self._sdk.post(
            "/chat/completions",
            body=body,
            cast_to=bytes,
            options={"security": {"bearer_auth": True}, "headers": self._headers},
        )
        self._has_answered = True
        text = self._without_key(_without_lone_surrogates(answer.decode(errors="replace")))
        return msgspec.json.decode(text, type=_Completion, strict=False)

    def _usage(self, reported: _ReportedUsage | None) -> Usage:
        if reported is None or reported.prompt_tokens is None or reported.completion_tokens is None:
            return Usage()
        prompt = reported.prompt_tokens
        # Some servers bill reasoning tokens but count them only in the total.
        completion = max(reported.completion_tokens, (reported.total_tokens or 0) - prompt)
        cost = reported.cost if isinstance(reported.cost, int | float) else None
        if self._model.prices is not None:
            cached = (reported.prompt_tokens_details or _PromptDetails()).cached_tokens or 0
            cost = self._model.prices.cost(prompt, completion, min(cached, prompt))
        return Usage(prompt, completion, prompt + completion, cost)

    def _refusal(self, error: openai.APIStatusError) -> EventError:
        self._refusals_in_a_row += 1
        if self._refusals_in_a_row >= _MAX_REFUSALS_IN_A_ROW:
            cause = f"{self._refusals_in_a_row} requests in a row got {self._describe(error)}"
            raise self._unavailable(cause) from None
        return EventError("RequestRefused", self._describe(error))

    def _describe(self, error: openai.APIStatusError) -> str:
        said = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        cause = f"HTTP {error.status_code}: {self._without_key(str(said))[:500]}"
        if error.status_code in (401, 403):
            variable = self._model.key_variable
            cause += f" (check the key in {variable})" if variable else " (set api_key_env)"
        return cause

    def _unavailable(self, cause: str) -> ModelUnavailable:
        place = self._sdk.base_url.netloc.decode()
        message = f"the model '{self.name}' at {place} is unavailable: {cause}"
        return ModelUnavailable(self._without_key(message))

    def _without_key(self, text: str) -> str:
        return text.replace(self._key, "[key]") if len(self._key) >= _SHORTEST_SECRET else text


def _without_ambient_headers(sdk: openai.OpenAI) -> dict[str, str | openai.Omit]:
    """Undoes `OPENAI_CUSTOM_HEADERS` and its like, which the SDK sends to any server."""
    ambient = [name for name in sdk.default_headers if name.lower() not in _PLAIN_HEADERS]
    return {**dict.fromkeys(ambient, openai.omit), "Authorization": f"Bearer {sdk.api_key}"}


def _without_lone_surrogates(document: str) -> str:
    """A reply that is cut off inside an emoji is still paid for, but msgspec would refuse it."""
    if "\\ud" not in document and "\\uD" not in document:
        return document
    return json.dumps(json.loads(document), ensure_ascii=False).encode(errors="replace").decode()


def _text_of(content: Any) -> str:
    """A message's content is a string, null, or a list of parts."""
    if isinstance(content, list):
        return "".join(part.get("text") or "" for part in content if isinstance(part, dict))
    return content if isinstance(content, str) else ""


def _retry_after(headers: Mapping[str, str]) -> float:
    """The seconds that a server asks for, as milliseconds, seconds or a date; otherwise zero."""
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return 0.0
