"""Meta-Harness: the proposer reads the whole history, and writes several programs at once."""

import math
from collections import deque

from evostudy.pipeline.scaffolds._policy import Policy
from evostudy.pipeline.scaffolds._population import rank_key
from evostudy.pipeline.scaffolds._program import Program, Selection
from evostudy.pipeline.scaffolds._prompts import sections
from evostudy.pipeline.scaffolds._scaffold import Scaffold, Several
from evostudy.pipeline.scaffolds._source import python_tree

_TRACE_CHARACTERS = 1500
_SHOWN_SOURCES = 3


class _MetaHarnessPolicy(Policy):
    settings: "MetaHarness"

    def start(self, seed: Program) -> None:
        self._frontier: list[Program] = []
        self._rows: deque[str] = deque(maxlen=200)
        self._reports: deque[str] = deque(maxlen=6)
        self._failures: deque[str] = deque(maxlen=2)
        self._successes: deque[str] = deque(maxlen=1)
        self.offer(seed)
        self._note(seed)

    def select(self) -> Selection:
        head, *others = self._frontier[:_SHOWN_SOURCES]
        history = {
            "Programs so far": self._rows,
            "The frontier of score and cost": [program.id for program in self._frontier],
            "Earlier reports": self._reports,
            "Traces of failures": self._failures,
            "Trace of a success": self._successes,
        }
        parts = ["\n".join([f"## {title}", *lines]) for title, lines in history.items() if lines]
        return Selection(
            head,
            others,
            "delegated",
            advice=sections([*parts, self.settings.instructions]),
            programs_per_response=self.settings.programs_per_round,
            screen=self._check_syntax,
        )

    async def step(self) -> None:
        children = await self.breed(self.select())
        for child in children:
            self._note(child)
        if children:
            report = children[0].rationale[:_TRACE_CHARACTERS]
            if report:
                self._reports.append(f"Round {self.search.iteration}: {report}")
            content = {"report": report, "rows": list(self._rows)[-len(children) :]}
            self.search.journal.record_memory("history", "round", content, children[-1].last_event)

    def offer(self, child: Program) -> None:
        self.population.admit(child)
        frontier: list[Program] = []
        for program in sorted([*self._frontier, child], key=self._frontier_order):
            if not frontier or self._cost(program) < self._cost(frontier[-1]):
                frontier.append(program)
        if frontier != self._frontier:
            self._frontier = frontier
            self.search.journal.record(
                "population",
                "update_frontier",
                caused_by_event_ids=[child.last_event],
                inputs=[child.ref("candidate")],
                outputs=[program.ref("frontier") for program in frontier],
                details={"reason": "not_dominated"},
            )

    async def _check_syntax(self, child: Program) -> str | None:
        if self.search.task.language != "python":
            return None
        try:
            python_tree(child.source)
        except SyntaxError as error:
            self.search.journal.record_check(child, str(error))
            child.flaw = f"The program does not compile: {error}"
            return "does_not_compile"
        self.search.journal.record_check(child, None)
        return None

    def _note(self, program: Program) -> None:
        if not program.is_valid:
            self._rows.append(f"{program.id}: failed")
            self._failures.append(f"{program.id}: {program.flaw[-_TRACE_CHARACTERS:]}")
            return
        self._rows.append(f"{program.id}: score {program.score:.10g}, cost {self._cost(program):g}")
        if program.evaluation and program.evaluation.feedback:
            trace = program.evaluation.feedback[-_TRACE_CHARACTERS:]
            self._successes.append(f"{program.id}: {trace}")

    def _frontier_order(self, program: Program) -> tuple[float, float, int]:
        negated_score, age = rank_key(program)
        return negated_score, self._cost(program), age

    def _cost(self, program: Program) -> float:
        metric = self.settings.cost_metric
        if metric is None:
            return len(program.source)
        if metric not in program.metrics and not self._frontier:
            raise ValueError(f"cost_metric: the seed has no metric called '{metric}'")
        return program.metrics.get(metric, math.inf)


class MetaHarness(Scaffold, frozen=True, kw_only=True):
    """Shows the model the history, asks for several programs, and keeps a Pareto frontier."""

    name = "meta_harness"
    policy = _MetaHarnessPolicy

    attempts: Several = 1
    programs_per_round: Several = 3
    """How many programs one reply is asked for."""
    cost_metric: str | None = None
    """The frontier's second axis, which is minimized. Default: the length of the source."""
    instructions: str = "Each program should try a different mechanism, not other constants."
    """Added to every prompt."""
