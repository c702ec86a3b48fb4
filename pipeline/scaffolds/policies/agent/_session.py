"""A running agent, its workspace, and the scoring requests that it leaves there."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from evostudy.pipeline.etif import Usage
from evostudy.pipeline.storage import write_whole

_SCORE_SCRIPT = """\
import pathlib, time, uuid

ticket = pathlib.Path(__file__).resolve().parent / ".scoring" / uuid.uuid4().hex
ticket.with_suffix(".request").touch()
while not ticket.with_suffix(".answer").exists():
    time.sleep(0.01)
print(ticket.with_suffix(".answer").read_text())
"""
# Its input closes when our process ends, even by SIGKILL, so no agent is left to spend money.
_WATCHDOG = ["sh", "-c", "read _; kill -s KILL 0"]
_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL", re.IGNORECASE)
_MAX_TRANSCRIPT_BYTES = 64 * 2**20
_TICK_SECONDS = 0.01


class Sighting(msgspec.Struct, omit_defaults=True):
    """The next thing that an agent did, with its program at that moment."""

    kind: Literal["start", "score", "change", "exit", "timeout"]
    source: str = ""
    ticket: str = ""
    exit_code: int | None = None


class _Tokens(msgspec.Struct):
    input_tokens: int
    output_tokens: int
    cache_read_input_tokens: int = 0
    cache_creation_input_tokens: int = 0


class Receipt(msgspec.Struct):
    """What an agent says that it spent, in a line of JSON near the end of its output."""

    num_turns: int | None = None
    total_cost_usd: float | None = None
    usage: _Tokens | None = None

    @classmethod
    def find(cls, transcript: bytes) -> "Receipt":
        for line in reversed(transcript.splitlines()[-20:]):
            with suppress(ValueError):
                if (receipt := msgspec.json.decode(line, type=cls)) != cls():
                    return receipt
        return cls()

    def spent(self) -> Usage:
        if (tokens := self.usage) is None:
            return Usage(cost_usd=self.total_cost_usd)
        read, written = sum(msgspec.structs.astuple(tokens)), tokens.output_tokens
        return Usage(read - written, written, read, self.total_cost_usd)


class Session:
    def __init__(
        self, command: Sequence[str], brief: str, file_name: str, source: str, max_length: int
    ) -> None:
        self._folder = tempfile.TemporaryDirectory(
            "-agent", "evostudy-", ignore_cleanup_errors=True
        )
        workspace = Path(self._folder.name)
        self._program, self._tickets = workspace / file_name, workspace / ".scoring"
        self._last_seen, self._max_length = source, max_length
        self._tickets.mkdir()
        self._program.write_bytes(source.encode())
        (workspace / "TASK.md").write_bytes(brief.encode())
        (workspace / ".score.py").write_text(_SCORE_SCRIPT)
        (workspace / "score").write_text(
            '#!/bin/sh\nexec "${0%/*}/.python" -I "${0%/*}/.score.py"\n'
        )
        (workspace / "score").chmod(0o755)
        (workspace / ".python").symlink_to(Path(sys.executable).resolve())
        self._transcript = tempfile.TemporaryFile()  # noqa: SIM115 - `close` closes it
        self._watchdog = subprocess.Popen(_WATCHDOG, stdin=subprocess.PIPE, process_group=0)
        self.started_at = time.monotonic()
        with (workspace / "TASK.md").open("rb") as task:
            self._agent = subprocess.Popen(
                [argument.replace("{prompt}", brief) for argument in command],
                cwd=workspace,
                env=os.environ | {"EVOSTUDY_PROGRAM": str(self._program), "PWD": str(workspace)},
                stdin=task,
                stdout=self._transcript,
                stderr=subprocess.STDOUT,
                process_group=self._watchdog.pid,
            )

    def watch(self, poll_seconds: float, time_limit: float) -> Sighting:
        """Wait until the agent asks for a score, changes its program or ends."""
        next_poll = time.monotonic() + poll_seconds
        while (exit_code := self._agent.poll()) is None:
            if time.monotonic() > self.started_at + time_limit:
                self.stop()
                return Sighting("timeout", self._read())
            if request := next(self._tickets.glob("*.request"), None):
                request.unlink()
                return Sighting("score", self._read(), request.stem)
            if time.monotonic() > next_poll:
                next_poll += poll_seconds
                if self._last_seen != (source := self._read()):
                    return Sighting("change", source)
            time.sleep(_TICK_SECONDS)
        return Sighting("exit", self._read(), exit_code=exit_code)

    def answer(self, ticket: str, text: str) -> None:
        with suppress(FileNotFoundError):  # The agent tidied its workspace.
            write_whole(self._tickets / f"{ticket}.answer", text.encode())

    def stop(self) -> None:
        """End the agent and every process in its group."""
        if self._watchdog.returncode is None:
            self._watchdog.communicate()
        self._agent.kill()
        self._agent.wait()

    def transcript(self) -> bytes:
        """The end of the agent's output, without the values of variables that look secret."""
        self._transcript.seek(max(0, self._transcript.seek(0, os.SEEK_END) - _MAX_TRANSCRIPT_BYTES))
        return _without_secrets(self._transcript.read())

    def close(self) -> None:
        self.stop()
        self._transcript.close()
        self._folder.cleanup()

    def _read(self) -> str:
        """The program, or its last version if it is gone. Past the limit, reading stops."""
        with suppress(OSError):
            if self._program.is_file():
                with self._program.open("rb") as file:
                    data = _without_secrets(file.read(4 * self._max_length + 4))
                self._last_seen = data.decode(errors="replace")
        return self._last_seen


def _without_secrets(data: bytes) -> bytes:
    for name, value in os.environ.items():
        if _SECRET_NAME.search(name) and len(value) >= 8:
            data = data.replace(os.fsencode(value), b"[secret]")
    return data
