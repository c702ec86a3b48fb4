"""Turns what an agent does into candidates, and answers its requests for a score."""

import json
import shlex
import shutil
import time
from pathlib import Path
from typing import Any

import msgspec

from evostudy.pipeline.etif import Component, EventError, Status
from evostudy.pipeline.methods import Budget
from evostudy.pipeline.scaffolds._edits import accept_rewrite
from evostudy.pipeline.scaffolds._journal import DeadEnd
from evostudy.pipeline.scaffolds._policy import Policy
from evostudy.pipeline.scaffolds._program import Program
from evostudy.pipeline.scaffolds._prompts import agent_brief
from evostudy.pipeline.scaffolds._scaffold import Natural, Scaffold
from evostudy.pipeline.scaffolds.policies.agent._session import Receipt, Session, Sighting
from evostudy.pipeline.settings import Positive, Refusal
from evostudy.pipeline.user_code import import_closure

_KEYS_THAT_APPLY = ("max_program_length", "shortlist", "checkpoint_interval")


class AgentFailed(DeadEnd):
    """The command ended with an error before it changed the program."""


class _AgentPolicy(Policy):
    """One step is the whole search. After a kill, a new session starts from the best program."""

    settings: "Agent"
    _session: Session | None = None

    def start(self, seed: Program) -> None:
        self.population.admit(seed)
        self._latest = seed
        self._versions = {seed.source: seed}
        self._sessions = self._score_calls = 0
        self._start_event = ""
        self._last = Sighting("start")

    async def step(self) -> None:
        spending = self.search.spending
        while not spending.full_limit():
            self._last = sighting = await self.search.once(Sighting, self._watch)
            if sighting.kind == "start":
                self._open_session()
                continue
            asked_at = time.monotonic()
            program = self._versions.get(sighting.source) or await self._snapshot(sighting)
            if sighting.kind == "score":
                verdict = self._verdict(program)
                self._record_scoring(program, verdict, time.monotonic() - asked_at)
                if self._session:
                    self._session.answer(sighting.ticket, json.dumps(verdict))
            elif sighting.kind in ("exit", "timeout"):
                spending.end("agent_exited" if sighting.kind == "exit" else "session_seconds")

    def finish(self) -> None:
        if self._session:
            self._session.stop()
        transcript = self._session.transcript() if self._session else None
        exit_code = self._last.exit_code
        status: Status = "failed" if exit_code else "completed"
        self._close_session("interrupted" if exit_code is None else status, transcript, exit_code)
        if exit_code and len(self._versions) == 1:
            output = (transcript or b"")[-1000:].decode(errors="replace")
            raise AgentFailed(f"the agent's command exited with {exit_code}: {output}")

    def close(self) -> None:
        if self._session:
            self._session.close()

    def _watch(self) -> Sighting:
        """Runs in a job's thread, and only once the run has caught up with its record."""
        search, settings = self.search, self.settings
        if self._session:
            return self._session.watch(settings.poll_seconds, settings.session_seconds)
        file_name = f"program{search.task.suffix}"
        brief = agent_brief(search.task, file_name, self._evaluations_left())
        command, source = settings.arguments(search.root), self.population.best.source
        self._session = Session(command, brief, file_name, source, search.max_program_length)
        return Sighting("start")

    async def _snapshot(self, sighting: Sighting) -> Program:
        search, parent = self.search, self._latest
        edit = accept_rewrite(sighting.source, parent.source, max_length=search.max_program_length)
        program = self._versions[sighting.source] = search.journal.record_proposal(
            "snapshot",
            edit.source,
            [parent],
            caused_by_event_ids=[self._start_event],
            details={"operator": "snapshot", "content_changed": edit.flaw is None},
        )
        if edit.flaw:
            search.judge.skip(program, edit.flaw, edit.explanation)
        else:
            await search.judge.evaluate(program)
        search.judge.settle([program], self.offer)
        self._latest = program if program.is_valid else parent
        return program

    def _verdict(self, program: Program) -> dict[str, Any]:
        feedback = program.flaw or (program.evaluation.feedback if program.evaluation else "")
        verdict = {"is_valid": program.is_valid, **program.metrics, "feedback": feedback}
        return verdict | {"evaluations_left": self._evaluations_left()}

    def _evaluations_left(self) -> int | None:
        spending = self.search.spending
        return spending.budget.evaluations and spending.budget.evaluations - spending.evaluations

    def _record_scoring(self, program: Program, verdict: dict[str, Any], seconds: float) -> None:
        self._score_calls += 1
        self.search.journal.record(
            "tool",
            "execute",
            component=Component("tool", "score"),
            caused_by_event_ids=[self._start_event, program.last_event],
            duration_seconds=seconds,
            details={
                "model_call_id": None,
                "tool_call_id": f"score_{self._score_calls}",
                "call_index": self._score_calls,
                "round": self._score_calls,
                "tool_name": "score",
                "tool_type": "command",
                "arguments": {},
                "result": verdict,
            },
        )

    def _open_session(self) -> None:
        self._close_session("interrupted")
        self._sessions += 1
        self._latest = self.population.best
        self._start_event = self.search.journal.record(
            "agent", "start", inputs=[self._latest.ref("parent")], details=self._identity()
        )

    def _close_session(
        self, status: Status, transcript: bytes | None = None, exit_code: int | None = None
    ) -> None:
        if not self._sessions:
            return
        journal, receipt = self.search.journal, Receipt.find(transcript or b"")
        trace = None if transcript is None else journal.writer.store_artifact(transcript)
        journal.record(
            "agent",
            "complete",
            status=status,
            error=EventError("AgentFailed", f"exit code {exit_code}") if exit_code else None,
            caused_by_event_ids=[self._start_event],
            details={
                **self._identity(),
                "exit_code": exit_code,
                "turns": receipt.num_turns,
                "usage": receipt.spent(),
                "native_trace": trace,
                "native_trace_format": trace and "text",
            },
        )

    def _identity(self) -> dict[str, str]:
        name = Path(self.settings.words[0]).name
        return {"session_id": f"session_{self._sessions}", "agent_name": name}


class Agent(Scaffold, frozen=True, kw_only=True):
    """Runs an external command in a workspace with the program, a brief and a scoring script."""

    name = "agent"
    policy = _AgentPolicy

    command: tuple[str, ...] | str
    """No shell reads it. `{prompt}` stands for the brief, which is also on standard input."""
    session_seconds: Positive = 1800.0
    """How long the command may run."""
    poll_seconds: Positive = 10.0
    """How often the program's file is checked for a version that was not sent for scoring."""
    seed_repairs: Natural = 0

    def __post_init__(self) -> None:
        if not self.words:
            raise ValueError("command is empty")
        for field in msgspec.structs.fields(self):
            is_shared = field.name in Scaffold.__struct_fields__
            is_set = getattr(self, field.name) != field.default
            if is_shared and is_set and field.name not in _KEYS_THAT_APPLY:
                raise ValueError(f"'{field.name}' does not apply to an agent, which runs itself")

    @property
    def words(self) -> list[str]:
        return shlex.split(self.command) if isinstance(self.command, str) else list(self.command)

    @property
    def model_label(self) -> None:
        return None

    @property
    def is_paid(self) -> bool:
        return True

    def arguments(self, root: Path) -> list[str]:
        """The command, with the study's files named so that the workspace finds them."""
        return [str(_study_file(root, word) or word) for word in self.words]

    @property
    def ignored_limits(self) -> set[str]:
        return super().ignored_limits | {"model_calls"}

    def check(self, root: Path, budget: Budget) -> None:
        if budget.tokens or budget.dollars:
            raise Refusal(
                "an agent's tokens and dollars are known only when it ends, so a budget cannot "
                "hold them; give this arm a budget without them, and limit them in its command"
            )

    def check_ready(self, root: Path) -> None:
        if shutil.which(self.arguments(root)[0]) is None:
            raise Refusal(f"the agent's command '{self.words[0]}' is missing or not executable")

    def sources(self, root: Path) -> set[Path]:
        files = {file for word in self.words if (file := _study_file(root, word))}
        return files.union(*(import_closure(root, file) for file in files if file.suffix == ".py"))


def _study_file(root: Path, word: str) -> Path | None:
    try:
        return (root / word).absolute() if (root / word).is_file() else None
    except OSError:  # A long argument, such as a prompt, is no file name.
        return None
