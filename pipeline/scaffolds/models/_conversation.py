"""One logical call: requests and tool rounds, until enough responses have arrived."""

import json
import time
from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple

import msgspec

from evostudy.pipeline.etif import EventError, StatusCounts, Tooling, Usage
from evostudy.pipeline.scaffolds.models._messages import Memo, Reply, Request, ToolCall, add_usage

MAX_RESULT_CHARACTERS = 20_000
"""How much of a tool's result the model is shown. The record keeps all of it."""
_MAX_LISTED_ERRORS = 20

Message = dict[str, Any]


class Choice(msgspec.Struct):
    """One of the messages with which a server answers a request."""

    message: Message
    finish_reason: str | None = None


class Turn(msgspec.Struct, omit_defaults=True):
    """A server's answer to one request."""

    choices: list[Choice]
    usage: Usage
    seconds: float
    error: EventError | None = None
    lost_usage: Usage | None = None
    """An estimate for a request that got no answer. Without an `error`, it is sent again."""


class Ask(NamedTuple):
    """What one request asks for."""

    messages: list[Message]
    choices: int
    answered: int
    """How many responses the call has already."""
    may_use_tools: bool
    lost: int
    """How many of the call's requests got no answer, in this attempt and earlier ones."""


class Conversation:
    """Each request and each tool call is a step of `memo`, so a kill between them loses nothing."""

    def __init__(self, request: Request, send: Callable[[Ask], Turn], memo: Memo) -> None:
        self._request = request
        self._send = send
        self._memo = memo
        self._turns: list[Turn] = []
        self._tool_calls: list[ToolCall] = []
        self._rounds = 0

    def hold(self, model: str, parameters: dict[str, Any]) -> Reply:
        request = self._request
        messages: list[Message] = [
            {"role": "system", "content": request.system},
            {"role": "user", "content": request.user},
        ]
        answers: list[Choice] = []
        error = None
        # Many servers ignore `n`, so ask again for the responses that are missing.
        while len(answers) < request.responses and error is None:
            may_use_tools = bool(request.tools) and self._rounds < request.max_tool_rounds
            wanted = 1 if may_use_tools else request.responses - len(answers)
            key = f"{request.call_id}/request/{len(self._turns) + 1}"
            ask = Ask(messages, wanted, len(answers), may_use_tools, len(self._lost()))
            turn = self._memo(key, Turn, partial(self._send, ask))
            self._turns.append(turn)
            if (error := turn.error) is not None or not turn.choices:
                continue
            if may_use_tools and turn.choices[0].message.get("tool_calls"):
                messages += self._use_tools(turn.choices[0].message)
            else:
                answers += turn.choices[:wanted]
        tooling = self._tooling()
        lost = self._lost()
        return Reply(
            model=model,
            texts=[answer.message["content"] for answer in answers],
            finish_reasons=[answer.finish_reason for answer in answers],
            usage=reduce(add_usage, (turn.usage for turn in self._turns)),
            lost_usage=reduce(add_usage, lost) if lost else None,
            parameters=parameters,
            tool_calls=self._tool_calls,
            tooling=tooling if request.tools or len(self._turns) > 1 else None,
            error=None if answers else error,
            seconds=tooling.llm_duration_seconds + tooling.tool_duration_seconds,
        )

    def _lost(self) -> list[Usage]:
        return [turn.lost_usage for turn in self._turns if turn.lost_usage]

    def _use_tools(self, message: Message) -> list[Message]:
        self._rounds += 1
        # The message goes back whole: some servers insist on seeing their reasoning again.
        messages = [message]
        for asked in message["tool_calls"]:
            key = f"{self._request.call_id}/tool/{len(self._tool_calls) + 1}"
            call = self._memo(key, ToolCall, partial(self._execute, asked))
            self._tool_calls.append(call)
            result = f"Error: {call.error.message}" if call.error else call.result
            text = result if isinstance(result, str) else json.dumps(result)
            content = text[:MAX_RESULT_CHARACTERS]
            messages.append({"role": "tool", "tool_call_id": call.tool_call_id, "content": content})
        return messages

    def _execute(self, asked: dict[str, Any]) -> ToolCall:
        function = asked["function"]
        call = ToolCall(
            tool_call_id=str(asked.get("id") or f"tool_{len(self._tool_calls) + 1}"),
            round=self._rounds,
            tool_name=str(function.get("name") or "unnamed"),
            arguments=function.get("arguments") or {},
        )
        tools = {tool.name: tool for tool in self._request.tools}
        started = time.monotonic()
        try:
            if isinstance(call.arguments, str):
                call.arguments = msgspec.json.decode(call.arguments)
            if call.tool_name not in tools:
                raise LookupError(f"there is no tool '{call.tool_name}'; use {', '.join(tools)}")
            result = tools[call.tool_name].run(call.arguments)
            call.result = msgspec.json.decode(msgspec.json.encode(result, enc_hook=_plain))
        except (Exception, SystemExit) as error:
            call.error = EventError(type(error).__name__, str(error))
        call.seconds = time.monotonic() - started
        return call

    def _tooling(self) -> Tooling:
        failures = [call.error for call in self._tool_calls if call.error]
        errors = failures + [turn.error for turn in self._turns if turn.error]
        succeeded = len(self._tool_calls) - len(failures)
        return Tooling(
            enabled=bool(self._request.tools),
            available_tools=[tool.name for tool in self._request.tools],
            round_count=self._rounds,
            max_rounds=self._request.max_tool_rounds,
            llm_round_count=len(self._turns),
            call_count=len(self._tool_calls),
            status_counts=StatusCounts(completed=succeeded, failed=len(failures)),
            successful_call_count=succeeded,
            failed_call_count=len(failures),
            llm_duration_seconds=sum(turn.seconds for turn in self._turns),
            tool_duration_seconds=sum(call.seconds for call in self._tool_calls),
            error_count=len(errors),
            errors=errors[:_MAX_LISTED_ERRORS],
        )


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
