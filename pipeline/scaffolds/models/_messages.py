"""What goes to a model and what comes back."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import msgspec

from evostudy.pipeline.etif import EventError, Tooling, Usage
from evostudy.pipeline.scaffolds.models._tools import Tool


class ModelUnavailable(Exception):
    """The server cannot be used for now. The same call may succeed later."""


class OutOfReplies(Exception):
    """A recording has no reply to this call."""


@dataclass(frozen=True, kw_only=True)
class Request:
    """One logical call, which may take several requests to the server."""

    system: str
    user: str
    call_id: str = "call"
    """Names the call within its run. A recording finds its reply by this."""
    seed: int = 0
    responses: int = 1
    subject: str | None = None
    """The program to change, for a model that does not read prompts."""
    mate: str | None = None
    """A second program for such a model to take parts from."""
    tools: Sequence[Tool] = ()
    max_tool_rounds: int = 4

    @property
    def subject_sha256(self) -> str:
        return hashlib.sha256((self.subject or "").encode()).hexdigest()


class ToolCall(msgspec.Struct, kw_only=True):
    """One attempt by the model to use a tool."""

    tool_call_id: str
    round: int
    tool_name: str
    arguments: Any
    result: Any = None
    error: EventError | None = None
    seconds: float = 0.0


class Reply(msgspec.Struct, kw_only=True, omit_defaults=True):
    """The answer to a `Request`."""

    model: str
    texts: list[str] = []
    finish_reasons: list[str | None] = []
    """For each text, why it ended; `length` means that it was cut off."""
    usage: Usage | None = None
    """None if no language model wrote this. A figure that the server left out is None."""
    lost_usage: Usage | None = None
    """An estimate for requests that got no answer but may be billed. Budgets count it too."""
    replayed_usage: Usage | None = None
    """What a replayed reply cost when it was recorded."""
    parameters: dict[str, Any] = {}
    tool_calls: list[ToolCall] = []
    tooling: Tooling | None = None
    error: EventError | None = None
    """Why the server refused this one prompt, or gave it no answer in time."""
    seconds: float = 0.0

    @property
    def text(self) -> str:
        """The first response, or nothing."""
        return self.texts[0] if self.texts else ""


class Memo(Protocol):
    """Takes a step once: later it returns the result that it kept under `key`."""

    def __call__[T](self, key: str, kind: type[T], step: Callable[[], T], /) -> T: ...


def forgetful[T](_key: str, _kind: type[T], step: Callable[[], T], /) -> T:
    """The `Memo` that keeps nothing."""
    return step()


def add_usage(first: Usage, second: Usage) -> Usage:
    """The sum of two usages. A total with an unknown part is unknown."""
    pairs = zip(msgspec.structs.astuple(first), msgspec.structs.astuple(second), strict=True)
    return Usage(*(None if a is None or b is None else a + b for a, b in pairs))
