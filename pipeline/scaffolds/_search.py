"""The one loop's step, and all else that a policy can have done."""

import dataclasses
import random
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import TYPE_CHECKING, Any

from evostudy.pipeline.problems.programs import Evaluation, Execution, Sandbox, Task
from evostudy.pipeline.scaffolds._calls import Call, Calls
from evostudy.pipeline.scaffolds._edits import Edit, read_edit, read_programs, without_reasoning
from evostudy.pipeline.scaffolds._journal import Journal, private
from evostudy.pipeline.scaffolds._judge import Judge
from evostudy.pipeline.scaffolds._population import Population
from evostudy.pipeline.scaffolds._program import Program, Selection
from evostudy.pipeline.scaffolds._prompts import proposal_prompt, system_prompt
from evostudy.pipeline.scaffolds._receipts import Receipts, Unfinished
from evostudy.pipeline.scaffolds._scheduler import Job
from evostudy.pipeline.scaffolds._spending import BudgetSpent, Spending
from evostudy.pipeline.scaffolds.models import Reply, Tool

if TYPE_CHECKING:
    from pathlib import Path

    from evostudy.pipeline.scaffolds._scaffold import Scaffold


@dataclass(frozen=True)
class Answer:
    """A model's answer to a question, and the event that recorded it."""

    text: str
    event_id: str


@dataclass
class Search:
    """One run, as its policy sees it. While a step awaits a method here, other steps go on."""

    settings: "Scaffold"
    task: Task
    seed: int
    root: "Path"
    journal: Journal
    receipts: Receipts
    spending: Spending
    calls: Calls
    tools: Sequence[Tool]
    sandbox: Callable[[], Sandbox]

    def __post_init__(self) -> None:
        self.rng = random.Random(f"{self.seed}/policy")
        self.population = Population(self.journal)
        self.judge = Judge(self.task, self.journal, self.receipts, self.spending, self.population)
        self._steps = count(1)

    @property
    def iteration(self) -> int:
        """The number of the step that is running, from 1."""
        return self.journal.place.iteration or 0

    @property
    def reads_prompts(self) -> bool:
        """Whether there is a language model to `ask`."""
        return any(client.reads_prompts for client in self.calls.clients)

    @property
    def max_program_length(self) -> int:
        return self.settings.max_program_length or max(40_000, 2 * len(self.task.seed_program))

    async def breed(
        self, selection: Selection, offer: Callable[[Program], None], flaws: Sequence[str] = ()
    ) -> list[Program]:
        """Call the model, score its children and offer the valid ones. Returns them all.

        `flaws` tells the model what was wrong with earlier attempts.
        """
        if not isinstance(selection, Selection):
            raise TypeError(f"a policy selects with `Selection(parent)`, not with {selection!r}")
        for program in (*selection.parents, *selection.context):
            if not program.is_valid:
                raise ValueError(f"the policy selected {program.id}, which is not a valid program")
        selected = self._record_selection(selection)
        return await self._breed(selection, selection.parents, [selected], offer, flaws)

    async def repair(self, seed: Program, offer: Callable[[Program], None]) -> list[Program]:
        """Ask for a valid version of an invalid seed, which may be no program's parent."""
        return await self._breed(Selection(seed), (), [seed.last_event], offer, ())

    async def ask(
        self,
        purpose: str,
        question: str,
        *,
        track: str = "solution",
        causes: Sequence[str] = (),
        system: str | None = None,
        subject: str | None = None,
    ) -> Answer:
        """A model call that makes no solution. The mutator takes it only if it has a `subject`."""
        system = system or system_prompt(self.task)
        with self.calls.prepare(
            purpose, causes=causes, track=track, system=system, user=question, subject=subject
        ) as call:
            reply = await Job(partial(self.calls.send, call), call.claim)
            return Answer(without_reasoning(reply.text), self.calls.record(call, reply)[0])

    async def isolated(self, source: str, function: str, *arguments: Any) -> Execution:
        """Call a function of untrusted code with JSON data, confined as a candidate is."""
        return await self.once(Execution, lambda: self.sandbox().call(source, function, *arguments))

    async def once[T](self, kind: type[T], step: Callable[[], T]) -> T:
        """Take a slow or unrepeatable step in a thread. A resumed run gets the same result."""
        try:
            return await Job(partial(self.receipts, f"step_{next(self._steps):06d}", kind, step))
        except Unfinished:
            self.spending.end("wall_seconds")
            raise BudgetSpent from None

    async def _breed(
        self,
        selection: Selection,
        parents: Sequence[Program],
        causes: Sequence[str],
        offer: Callable[[Program], None],
        flaws: Sequence[str],
    ) -> list[Program]:
        settings = self.settings
        edit_format = selection.edit_format or settings.edit_format
        with self.calls.prepare(
            "proposal",
            causes=[*causes, *selection.causes],
            model_index=selection.model_index,
            evaluations=settings.children_per_model_call * selection.programs_per_response,
            system=system_prompt(self.task),
            user=proposal_prompt(self.task, selection, edit_format, flaws),
            subject=selection.parent.source,
            mate=selection.mate and selection.mate.source,
            tools=self.tools,
            max_tool_rounds=settings.max_tool_rounds,
        ) as call:
            reply, edits = await Job(partial(self._propose, call, selection), call.claim)
            events = self.calls.record(call, reply)
            children = []
            for index, edit in enumerate(edits):
                batch = {"response_index": index, "response_count": len(edits)}
                action = _operator(selection, edit, is_mutator=reply.usage is None)
                child = self.journal.record_proposal(
                    action,
                    edit.source,
                    parents,
                    caused_by_event_ids=events,
                    details={
                        "operator": action,
                        "content_changed": edit.source != selection.parent.source,
                        "call_id": call.request.call_id,
                    },
                    extensions=batch if len(edits) > 1 else {},
                )
                child.selection, child.rationale = selection, edit.rationale
                child.batch = batch if len(edits) > 1 else {}
                children.append(child)
                await self._judge(child, edit, call, index)
        self.judge.settle(children, offer, settings.children_to_keep)
        return children

    def _propose(self, call: Call, selection: Selection) -> tuple[Reply, list[Edit]]:
        """Runs in a job's thread. It scores ahead, and each verdict waits in the receipts."""
        per_response = selection.programs_per_response if call.client.reads_prompts else 1
        responses = -(-call.claim.evaluations // per_response)
        reply = self.calls.send(call, dataclasses.replace(call.request, responses=responses))
        edits = self._read_edits(reply, selection, call.claim.evaluations)
        with suppress(Unfinished):
            for index, edit in enumerate(edits):
                if edit.flaw is None and selection.screen is None:
                    self.judge.score(_receipt(call, index), edit.source)
        return reply, edits

    def _read_edits(self, reply: Reply, selection: Selection, allowance: int) -> list[Edit]:
        parent, longest = selection.parent.source, self.max_program_length
        expects_several = selection.programs_per_response > 1
        edits: list[Edit] = []
        for text, finish_reason in zip(reply.texts, reply.finish_reasons, strict=True):
            programs = read_programs(text, parent, max_length=longest) if expects_several else []
            cut_off = finish_reason == "length"
            edits += programs or [read_edit(text, parent, max_length=longest, cut_off=cut_off)]
        for index in [index for index, edit in enumerate(edits) if edit.flaw is None][allowance:]:
            edits[index] = dataclasses.replace(edits[index], flaw="over_budget")
        return edits

    async def _judge(self, child: Program, edit: Edit, call: Call, index: int) -> None:
        screen = child.origin.screen
        score = partial(self.judge.score, _receipt(call, index), child.source)
        flaw, evaluation = edit.flaw, None
        if flaw is None and screen:
            with suppress(BudgetSpent):  # The child is paid for, so it passes unscreened.
                flaw = await screen(child)
        if flaw is None:
            try:
                evaluation = await Job[Evaluation](score) if screen else score()
            except Unfinished:
                flaw = "wall_seconds"
        if evaluation is None:
            self.judge.skip(child, str(flaw), edit.explanation)
        else:
            self.judge.record(child, evaluation, _receipt(call, index), call.claim)

    def _record_selection(self, selection: Selection) -> str:
        return self.journal.record(
            "selection",
            "select",
            inputs=[
                *(parent.ref("parent") for parent in selection.parents),
                *(program.ref("inspiration") for program in selection.context),
            ],
            details={
                "selection_strategy": self.settings.label,
                "selection_mode": selection.mode,
                "parent_candidate_id": selection.parent.id,
                "inspiration_candidate_ids": [program.id for program in selection.context],
                "pool_size": len(self.population),
            },
            extensions=private(**selection.details) if selection.details else {},
        )


def _receipt(call: Call, index: int) -> str:
    return f"{call.request.call_id}/evaluation/{index}"


def _operator(selection: Selection, edit: Edit, *, is_mutator: bool) -> str:
    if selection.mate is not None:
        return "crossover"
    return "rewrite" if edit.is_rewrite and not is_mutator else "mutate"
