"""EvoX: the rule that picks parents is a program too, and is rewritten when progress stalls."""

import math
import statistics
from collections import Counter
from typing import Any, Literal

import msgspec

from evostudy.pipeline.problems.programs import Evaluation
from evostudy.pipeline.scaffolds._edits import read_edit
from evostudy.pipeline.scaffolds._policy import Policy
from evostudy.pipeline.scaffolds._program import Program, Selection
from evostudy.pipeline.scaffolds._prompts import sections
from evostudy.pipeline.scaffolds._scaffold import Scaffold
from evostudy.pipeline.scaffolds._source import fenced
from evostudy.pipeline.settings import Count

_TRACK = "strategy"
_MAX_CONTEXT = 4
_MAX_STRATEGY_LENGTH = 60_000
_VISIBLE = 250
"""A strategy sees this many of the best programs, and this many of the newest."""

_FIRST_STRATEGY = """\
import math
import random

GREED = 0.0


def sample(programs):
    ranked = sorted(programs, key=lambda program: program["score"], reverse=True)
    weights = [math.exp(-abs(GREED) * rank) for rank in range(len(ranked))]
    parent = random.choices(ranked, weights)[0]
    others = [program["id"] for program in programs if program is not parent]
    context = random.sample(others, min(4, len(others)))
    return {"parent": parent["id"], "context": context, "operator": "free"}
"""
_DRIVER = """

def _seeded_sample(programs, seed):
    __import__("random").seed(seed)
    return sample(programs)
"""
_CONTRACT = f"""\
You write the parent-selection strategy of an evolutionary search, in Python.

Define sample(programs). It gets a list of dicts, oldest first, with the keys id, score (higher is \
better, and may be negative), metrics, generation, length and times_chosen. It returns a dict: \
parent (one id), context (up to {_MAX_CONTEXT} ids to show beside it) and operator: "free", \
"diverge" to ask for a different approach, or "refine" to ask for polish. It keeps no state \
between calls. Use the module random for chance."""
_ADVICE = {
    "free": "",
    "diverge": "Try an approach that differs in kind from those above.",
    "refine": "Keep the approach of the current program, and polish its details.",
}


class _Choice(msgspec.Struct):
    parent: str
    context: list[str] = []
    operator: Literal["free", "diverge", "refine"] = "free"


class _StrategyFault(Exception):
    """A strategy raised, or returned something other than a choice."""


class _EvoXPolicy(Policy):
    settings: "EvoX"

    def start(self, seed: Program) -> None:
        budget = self.search.spending.budget
        steps = budget.evaluations or budget.model_calls or 100
        self._window = self.settings.window or max(1, steps // 10)
        self._programs: list[Program] = []
        self._times_chosen: Counter[Program] = Counter()
        self._strategies: list[Program] = []
        """The active strategy comes last, after its fallbacks."""
        self._merits: dict[Program, float] = {}
        self._stalled_steps = 0
        self._is_rewriting = False
        self.offer(seed)
        first = self.search.journal.record_proposal(
            "initialize", _FIRST_STRATEGY, candidate_type="search_strategy", evolution_track=_TRACK
        )
        self._strategies.append(first)
        self._begin_tenure("activate", "start")

    def offer(self, child: Program) -> None:
        self.population.admit(child)
        self._programs.append(child)

    async def step(self) -> None:
        if self._stalled_steps >= self._window and not self._is_rewriting:
            self._is_rewriting = True
            try:
                await self._rewrite_strategy()
            finally:
                self._is_rewriting = False
        selection, before = await self._select(), self.population.best.score
        await self.breed(selection)
        has_gained = self.population.best.score - before > self.settings.min_gain
        self._stalled_steps = 0 if has_gained else self._stalled_steps + 1

    def finish(self) -> None:
        self._score_tenure()

    async def _select(self) -> Selection:
        while True:
            strategy, activation = self._strategies[-1], self._activation
            try:
                parent, context, operator = await self._sample(strategy, self._visible_programs())
            except _StrategyFault as fault:
                if strategy is self._strategies[0]:  # Only a fault of the sandbox stops this one.
                    return Selection(self.rng.choice(self.population), mode="fallback")
                if strategy is self._strategies[-1]:
                    self._strategies.pop()
                    self._begin_tenure("restore", f"{strategy.id} failed: {fault}")
                continue
            self._times_chosen[parent] += 1
            details = {"strategy": strategy.id}
            return Selection(
                parent, context, operator, _ADVICE[operator], causes=[activation], details=details
            )

    async def _sample(
        self, strategy: Program, programs: list[Program]
    ) -> tuple[Program, list[Program], str]:
        rows, seed = [self._row(program) for program in programs], self.rng.getrandbits(32)
        ran = await self.search.isolated(strategy.source + _DRIVER, "_seeded_sample", rows, seed)
        if ran.failure:
            raise _StrategyFault(ran.error)
        by_id = {program.id: program for program in programs}
        try:
            choice = msgspec.convert(ran.value, _Choice)
            parent, *context = (by_id[i] for i in dict.fromkeys([choice.parent, *choice.context]))
        except (msgspec.ValidationError, KeyError) as error:
            raise _StrategyFault(f"sample returned a bad choice or id: {error}") from None
        if len(context) > _MAX_CONTEXT:
            raise _StrategyFault(f"sample returned more than {_MAX_CONTEXT} ids as context")
        return parent, context, choice.operator

    async def _rewrite_strategy(self) -> None:
        journal = self.search.journal
        trigger = journal.record_adaptation(
            "trigger", "search_strategy", "stagnation", track=_TRACK
        )
        self._score_tenure()
        base, *others = sorted(self._merits, key=self._merits.__getitem__, reverse=True)[:3]
        faults: list[str] = []
        for attempt in range(1, self.settings.attempts + 1):
            journal.place.attempt = attempt
            question = self._question(base, others, faults)
            answer = await self.search.ask(
                "strategy",
                question,
                track=_TRACK,
                causes=[trigger],
                system=_CONTRACT,
                subject=base.source,
            )
            edit = read_edit(answer.text, base.source, max_length=_MAX_STRATEGY_LENGTH)
            strategy = journal.record_proposal(
                "rewrite",
                edit.source,
                [base],
                candidate_type="search_strategy",
                evolution_track=_TRACK,
                caused_by_event_ids=[answer.event_id],
                details={"operator": "rewrite", "content_changed": edit.flaw is None},
            )
            fault = edit.explanation or await self._try_out(strategy)
            journal.record_check(strategy, fault, _TRACK)
            if fault is None:
                self._strategies.append(strategy)
                break
            self.population.reject(strategy, "invalid", _TRACK)
            faults.append(fault)
        journal.place.attempt = 1
        if len(faults) < self.settings.attempts:
            self._begin_tenure("activate", "validated")
        else:
            self._begin_tenure("retain", "no_valid_strategy")

    async def _try_out(self, strategy: Program) -> str | None:
        try:
            await self._sample(strategy, self._visible_programs())
        except _StrategyFault as fault:
            return str(fault)
        return None

    def _begin_tenure(self, action: str, reason: str) -> None:
        self._stalled_steps = 0
        self._best_at_start: float | None = self.population.best.score
        self._activation = self.search.journal.record_adaptation(
            action, "search_strategy", reason, track=_TRACK, subject=self._strategies[-1]
        )

    def _score_tenure(self) -> None:
        if (start := self._best_at_start) is None:
            return
        self._best_at_start = None
        journal, strategy = self.search.journal, self._strategies[-1]
        gain = self.population.best.score - start
        merit = gain * (1 + math.log1p(max(0, start))) / math.sqrt(self._window)
        verdict = Evaluation(is_valid=True, metrics={"combined_score": merit, "gain": gain})
        journal.record_evaluation(strategy, verdict, stage="strategy_window", track=_TRACK)
        if strategy not in self._merits:
            journal.record(
                "population",
                "admit",
                evolution_track=_TRACK,
                caused_by_event_ids=[strategy.last_event],
                inputs=[strategy.ref("candidate")],
                details={"decision": "admit", "destination_location": {"pool": "strategies"}},
            )
        self._merits[strategy] = merit

    def _question(self, base: Program, others: list[Program], faults: list[str]) -> str:
        def shown(title: str, strategy: Program) -> str:
            merit = self._merits[strategy]
            return f"## {title}, with merit {merit:.6g}\n{fenced(strategy.source, 'python')}"

        scores = [program.score for program in self.population]
        summary = [
            f"## The population\n{len(scores)} programs. Scores run from {scores[-1]:.6g} to "
            f"{scores[0]:.6g}, with median {statistics.median(scores):.6g}. The best:",
            *(str(self._row(program)) for program in self.population.top(20)),
        ]
        return sections(
            [
                "\n".join(summary),
                *(shown("Another strategy", strategy) for strategy in others),
                *(f"## An earlier attempt failed\n{fault}" for fault in faults),
                shown("The best strategy", base),
                "The search has stalled. Reply with a whole better strategy in one code block.",
            ]
        )

    def _visible_programs(self) -> list[Program]:
        visible = {*self.population.top(_VISIBLE), *self._programs[-_VISIBLE:]}
        return sorted(visible, key=lambda program: program.number)

    def _row(self, program: Program) -> dict[str, Any]:
        return {
            "id": program.id,
            "score": program.score,
            "metrics": program.metrics,
            "generation": program.generation,
            "length": len(program.source),
            "times_chosen": self._times_chosen[program],
        }


class EvoX(Scaffold, frozen=True, kw_only=True):
    """Evolves its own selection strategy beside the solutions."""

    name = "evox"
    policy = _EvoXPolicy

    window: Count | None = None
    """Steps without a gain before the strategy is rewritten. Default: a tenth of the budget."""
    min_gain: float = 0.01
    """The rise in the best score that a step must pass to count as a gain."""
