"""Reads a chat completion, as any of the servers that imitate OpenAI's writes it."""

import json
from typing import Annotated, Any

import msgspec

from evostudy.pipeline.etif import Usage
from evostudy.pipeline.scaffolds.models._conversation import Choice
from evostudy.pipeline.scaffolds.models._openai import Prices

_Tokens = Annotated[int, msgspec.Meta(ge=0, le=2**53)]


class _PromptDetails(msgspec.Struct):
    cached_tokens: _Tokens | None = None
    cache_write_tokens: _Tokens | None = None


class _ReportedUsage(msgspec.Struct):
    prompt_tokens: _Tokens
    completion_tokens: _Tokens
    total_tokens: _Tokens | None = None
    prompt_tokens_details: _PromptDetails | None = None
    cost: Any = None


class _Choice(msgspec.Struct):
    message: dict[str, Any] | None = None
    finish_reason: str | None = None


class _Completion(msgspec.Struct):
    choices: list[_Choice] | None = None
    usage: Any = None


def read_completion(document: str, prices: Prices | None) -> tuple[list[Choice], Usage]:
    """At least one choice, and the usage. Raises `ValueError` for what is no completion.

    It is lenient, since whatever it refuses is requested, and paid for, again.
    """
    text = _without_lone_surrogates(document)
    completion = msgspec.json.decode(text, type=_Completion, strict=False)
    if completion.choices is None and completion.usage is None:
        raise ValueError(text[:500])
    choices = [_choice(choice) for choice in completion.choices or [_Choice()]]
    return choices, _usage(completion.usage, prices)


def _choice(choice: _Choice) -> Choice:
    message = choice.message or {}
    content = message.get("content")
    if isinstance(content, list):
        texts = (part.get("text") for part in content if isinstance(part, dict))
        content = "".join(text for text in texts if isinstance(text, str))
    message["content"] = content if isinstance(content, str) else ""
    if calls := message.get("tool_calls"):
        message["tool_calls"] = [
            call
            for call in (calls if isinstance(calls, list) else [calls])
            if isinstance(call, dict) and isinstance(call.get("function"), dict)
        ]
    return Choice(message, choice.finish_reason)


def _usage(fields: object, prices: Prices | None) -> Usage:
    try:
        reported = msgspec.convert(fields, _ReportedUsage, strict=False)
    except msgspec.ValidationError:
        return Usage()
    prompt = reported.prompt_tokens
    # Some servers bill reasoning tokens but count them only in the total.
    completion = max(reported.completion_tokens, (reported.total_tokens or 0) - prompt)
    is_amount = type(reported.cost) in (int, float) and 0 <= reported.cost < 1e9
    cost: float | None = reported.cost if is_amount else None
    if prices is not None:
        details = reported.prompt_tokens_details or _PromptDetails()
        cached = min(details.cached_tokens or 0, prompt)
        written = min(details.cache_write_tokens or 0, prompt - cached)
        cost = prices.cost(prompt, completion, cached, written)
    return Usage(prompt, completion, prompt + completion, cost)


def _without_lone_surrogates(document: str) -> str:
    """A reply that is cut off inside an emoji is still paid for, but msgspec would refuse it."""
    if "\\ud" not in document and "\\uD" not in document:
        return document
    return json.dumps(json.loads(document), ensure_ascii=False).encode(errors="replace").decode()
