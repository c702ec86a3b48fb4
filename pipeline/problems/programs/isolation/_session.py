"""A conversation with one fork. Nothing that the fork sends is trusted."""

import json
import os
import select
import signal
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import msgspec

from evostudy.pipeline.problems.programs.isolation._execution import Execution, Failure, Limits
from evostudy.pipeline.problems.programs.isolation._server import ForkEnds
from evostudy.pipeline.problems.programs.isolation._text import scrub, shorten
from evostudy.pipeline.problems.programs.isolation.forkserver.protocol import (
    SCRATCH,
    encode,
    receive,
)

MAX_TEXT_CHARACTERS = 16_000
_CHUNK_BYTES = 1 << 16
_CHECK_SECONDS = 0.025
_EXIT_CHECK_SECONDS = 0.001
_LEAST_SECONDS_FOR_TRUSTED_WORK = 60


class _Reply(msgspec.Struct):
    value: list[Any] = []
    failure: Literal["exception", "memory", "processes", "exit"] | None = None
    error: str = ""


class _Ended(Exception):
    """The fork can give no further reply."""

    def __init__(self, failure: Failure, error: str = "") -> None:
        self.failure, self.error = failure, error


class Session:
    """One process that keeps its state between requests, all of them under one time limit.

    After a limit, an exit or a crash, every further request returns that same failure.
    """

    def __init__(self, ends: ForkEnds, limits: Limits, workdir: Path | None) -> None:
        self._ends, self._limits, self._workdir = ends, limits, workdir
        self._poll = select.poll()
        for end in (ends.leash, ends.channel, ends.output):
            self._poll.register(end, select.POLLIN)
        ends.channel.setblocking(False)
        os.set_blocking(ends.output, False)
        self._output = bytearray()
        self._output_bytes = 0
        self._scratch = SCRATCH
        self._ending: Execution | None = None
        self._check_seconds = _CHECK_SECONDS
        self._next_check: float | None = time.monotonic() + _CHECK_SECONDS
        self.restart_clock(trusted=True)
        ready = self._request(b"")
        if ready.failure:
            self._ending = msgspec.structs.replace(ready, failure="sandbox")
        else:
            self._scratch = ready.value[0]
        self.restart_clock()

    def load(self, source: str, *, as_script: bool = False) -> Execution:
        """Run `source` in the session's module, which is `__main__` for a script."""
        return self._single(self._request(encode({"source": source, "script": as_script})))

    def call(self, function: str, *arguments: Any, source: str = "") -> Execution:
        """Call a function of the module with JSON data, after loading any `source`."""
        return self._single(self.call_each(function, [arguments], source=source))

    def call_each(
        self, function: str, calls: Iterable[Sequence[Any]], *, source: str = ""
    ) -> Execution:
        """Call a function with each list of arguments. The value is the list of its results."""
        return self._request(encode({"source": source, "function": function, "calls": list(calls)}))

    def restart_clock(self, *, trusted: bool = False) -> None:
        """Give the following requests the whole time limit again, or longer for `trusted` work."""
        least = _LEAST_SECONDS_FOR_TRUSTED_WORK if trusted else 0
        self._deadline = time.monotonic() + max(self._limits.seconds, least)

    def scrub(self, text: str) -> str:
        """Take paths, process ids and addresses out of text that the code returned."""
        return scrub(text, self._scratch, self._workdir)

    @staticmethod
    def _single(execution: Execution) -> Execution:
        return msgspec.structs.replace(execution, value=next(iter(execution.value or []), None))

    def _request(self, request: bytes) -> Execution:
        if self._ending is not None:
            return self._ending
        try:
            reply = self._exchange(request)
        except _Ended as ended:
            self._ending = self._conclude(None, ended.failure, ended.error)
            return self._ending
        return self._conclude(None if reply.failure else reply.value, reply.failure, reply.error)

    def _exchange(self, request: bytes) -> _Reply:
        unsent, reply = self._send(memoryview(request)), bytearray()
        channel = self._ends.channel.fileno()
        while not reply.endswith(b"\n"):
            events = dict(self._poll.poll(1000 * self._seconds_to_wait()))
            if self._ends.output in events:
                self._read_output()
            if events.get(channel, 0) & select.POLLOUT:
                unsent = self._send(unsent)
            if events.get(channel, 0) & ~select.POLLOUT:
                reply += self._read_channel()
                if len(reply) > self._limits.output_mb << 20:
                    raise _Ended("output")
            elif self._ends.leash.fileno() in events:
                self._read_condition()
        while self._read_output():
            pass
        try:
            return msgspec.convert(json.loads(reply), _Reply)
        except (ValueError, RecursionError, msgspec.ValidationError):
            raise _Ended("crash", "The program garbled its own result.") from None

    def _seconds_to_wait(self) -> float:
        """Enforce the time limit, and have the server look at the fork at intervals."""
        now = time.monotonic()
        if now >= self._deadline:
            raise _Ended("timeout")
        if self._next_check is not None and now >= self._next_check:
            self._next_check = None
            with suppress(ConnectionError):  # Reading the leash reports this.
                self._ends.leash.send(b"?")
        return min(self._deadline, self._next_check or now + 1) - now

    def _send(self, data: memoryview) -> memoryview:
        try:
            data = data[self._ends.channel.send(data) :] if data else data
        except BlockingIOError:
            pass
        except ConnectionError:
            data = data[:0]
        self._poll.register(self._ends.channel, select.POLLIN | (select.POLLOUT if data else 0))
        return data

    def _read_channel(self) -> bytes:
        with suppress(ConnectionError):
            if chunk := self._ends.channel.recv(_CHUNK_BYTES):
                return chunk
        # The fork is most likely on its way out; the server will know how it ended.
        self._poll.unregister(self._ends.channel)
        self._check_seconds = _EXIT_CHECK_SECONDS
        self._next_check = self._next_check and time.monotonic()
        return b""

    def _read_output(self) -> bool:
        try:
            chunk = os.read(self._ends.output, _CHUNK_BYTES)
        except BlockingIOError:
            return False
        if not chunk:
            with suppress(KeyError):
                self._poll.unregister(self._ends.output)
        self._output += chunk
        del self._output[_CHUNK_BYTES:-_CHUNK_BYTES]
        self._output_bytes += len(chunk)
        if self._output_bytes > self._limits.output_mb << 20:
            raise _Ended("output")
        return bool(chunk)

    def _read_condition(self) -> None:
        match receive(self._ends.leash):
            case None:
                raise _Ended("sandbox", "The sandbox's server ended.")
            case {"failure": failure}:
                raise _Ended(failure)
            case {"exit_code": code} if code < 0:
                raise _Ended("crash", f"The program died: {signal.strsignal(-code)}.")
            case {"exit_code": code}:
                raise _Ended("exit", f"The program exited with code {code}.")
        self._next_check = time.monotonic() + self._check_seconds
        self._check_seconds = min(2 * self._check_seconds, _CHECK_SECONDS)

    def _conclude(self, value: object, failure: Failure | None, error: str) -> Execution:
        output, self._output = self._output.decode(errors="replace"), bytearray()
        error = self._describe_limit(failure) + error
        return Execution(
            value=value,
            failure=failure,
            error=error and self.scrub(shorten(error.strip(), MAX_TEXT_CHARACTERS)),
            output=output and self.scrub(shorten(output, MAX_TEXT_CHARACTERS)),
        )

    def _describe_limit(self, failure: Failure | None) -> str:
        match failure:
            case "timeout":
                return f"The program ran past its time limit of {self._limits.seconds:g} s.\n"
            case "memory":
                return f"The program needed more than its {self._limits.memory_mb} MB of memory.\n"
            case "output":
                return f"The program printed or returned more than {self._limits.output_mb} MB.\n"
            case "processes":
                return f"The program had more than {self._limits.processes} processes at once.\n"
        return ""
