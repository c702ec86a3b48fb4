"""What a failed request means, and how long to wait before the next."""

import random
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Literal

import httpx2
import openai

Fault = Literal["refused", "lasting", "passing", "dropped", "timed_out"]
"""The server may have worked on, and billed, a request that was `dropped` or `timed_out`."""

_REFUSED_PROMPT = {400, 413, 422}
_PASSING = {408, 409, 425, 429}
_GATEWAY_TIMEOUTS = {504, 524}
_NEVER_ARRIVED = (
    httpx2.ConnectError,
    httpx2.ConnectTimeout,
    httpx2.PoolTimeout,
    httpx2.ProxyError,
    httpx2.WriteError,
    httpx2.WriteTimeout,
)
_FIRST_BACKOFF_SECONDS = 0.25
_LONGEST_BACKOFF_SECONDS = 20.0


def fault_of(error: Exception) -> Fault:
    """Sorts the SDK's errors. Any other stands for an answer that is no completion."""
    if isinstance(error, openai.APIStatusError):
        status = error.status_code
        if status in _REFUSED_PROMPT:
            return "refused"
        if status in _GATEWAY_TIMEOUTS:
            return "timed_out"
        is_final = error.response.headers.get("x-should-retry") == "false"
        if is_final or error.code == "insufficient_quota":
            return "lasting"
        return "passing" if status >= 500 or status in _PASSING else "lasting"
    if isinstance(error, openai.APIConnectionError):
        if isinstance(error.__cause__, _NEVER_ARRIVED):
            return "passing"
        return "timed_out" if isinstance(error, openai.APITimeoutError) else "dropped"
    return "passing"


def retry_after(headers: Mapping[str, str]) -> float:
    """The seconds that a server asks for, as milliseconds, seconds or a date; otherwise zero."""
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return 0.0


@dataclass
class Outage:
    """The failed requests of one call."""

    error: Exception | None = None
    drops: int = 0
    _since: float | None = None
    _backoff: float = _FIRST_BACKOFF_SECONDS

    def end(self) -> None:
        """The server has answered. The drops still count, as the call has paid for them."""
        self.error, self._since, self._backoff = None, None, _FIRST_BACKOFF_SECONDS

    def next_pause(self, patience: float, asked: float) -> float | None:
        """Seconds until the next try, or None if that would lie beyond `patience`."""
        self._since = self._since or time.monotonic()
        left = self._since + patience - time.monotonic()
        if left <= asked:
            return None
        jittered = self._backoff * (1 + random.SystemRandom().random())
        self._backoff = min(2 * self._backoff, _LONGEST_BACKOFF_SECONDS)
        return min(left, max(asked, jittered))
