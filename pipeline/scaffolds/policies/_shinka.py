"""ShinkaEvolve: weighted parents, crossover, a gate against duplicates and a bandit of models."""

import ast
import math
import random
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from evostudy.pipeline.scaffolds._policy import Policy
from evostudy.pipeline.scaffolds._population import Ranking
from evostudy.pipeline.scaffolds._program import Program, Selection
from evostudy.pipeline.scaffolds._prompts import sections, show
from evostudy.pipeline.scaffolds._scaffold import Natural, Scaffold, Several
from evostudy.pipeline.scaffolds._source import python_tree
from evostudy.pipeline.scaffolds.policies._similarity import tokens
from evostudy.pipeline.settings import Count, Probability

_SELECTION_PRESSURE = 10
_MAX_RECOMMENDATIONS = 5


def parent_weights(scores: Sequence[float], children: Sequence[int]) -> list[float]:
    """High for a score above the median, and lower with every child that a program has had."""
    median = statistics.median(scores)
    spread = max(statistics.median(abs(score - median) for score in scores), 1e-6)
    # The logistic function, written with tanh so that it cannot overflow.
    merits = [
        0.5 + 0.5 * math.tanh(_SELECTION_PRESSURE * (s - median) / spread / 2) for s in scores
    ]
    return [merit / (1 + count) for merit, count in zip(merits, children, strict=True)]


class _Bandit:
    """Upper confidence bounds on each model's recent gains."""

    _DECAY = 0.95
    _EXPLORATION = 0.2

    def __init__(self, weights: Sequence[float], rng: random.Random) -> None:
        self._weights = weights
        self._rng = rng
        self._pulls = [0] * len(weights)
        self._rewards = [0.0] * len(weights)
        self._observations = [0.0] * len(weights)

    @property
    def means(self) -> list[float]:
        return [r / n if n else 0.0 for r, n in zip(self._rewards, self._observations, strict=True)]

    def choose(self) -> int:
        arms, means = range(len(self._pulls)), self.means
        if 0 in self._pulls:
            arm = self._pulls.index(0)
        elif self._rng.random() < self._EXPLORATION:
            arm = self._rng.choices(arms, self._weights)[0]
        else:
            scale, doubt = max(means) or 1.0, 2 * math.log(sum(self._pulls))
            arm = max(arms, key=lambda a: means[a] / scale + math.sqrt(doubt / self._pulls[a]))
        self._pulls[arm] += 1
        return arm

    def observe(self, arm: int, gain: float) -> None:
        self._rewards = [self._DECAY * reward for reward in self._rewards]
        self._observations = [self._DECAY * count for count in self._observations]
        self._rewards[arm] += math.expm1(min(max(gain, 0.0), 50.0))
        self._observations[arm] += 1


@dataclass
class _Island:
    members: Ranking = field(default_factory=Ranking)
    seen: set[str] = field(default_factory=set)
    """The normal form of every program that passed the gate."""


class _ShinkaPolicy(Policy):
    settings: "Shinka"

    def start(self, seed: Program) -> None:
        self._seed = seed
        self._islands = [_Island(seen={_normal_form(seed)}) for _ in range(self.settings.islands)]
        self._children: Counter[Program] = Counter()
        self._unsummarized: list[Program] = []
        self._recommendations: list[str] = []
        self._notes_event = ""
        # Its own generator, so that parents are drawn alike however many models there are.
        self._bandit = _Bandit(self.search.calls.weights, random.Random(self.rng.random()))
        self._settle(seed, 0)
        for index in range(1, self.settings.islands):
            self._settle(self.population.copy(seed, {"island": index}, "replicate"), index)

    async def step(self) -> None:
        interval = self.settings.notes_interval
        if 0 < interval <= len(self._unsummarized) and self.search.reads_prompts:
            await self._take_notes()
        for child in await self.breed(self.select()):
            self._reward(child)

    def select(self) -> Selection:
        index = self.rng.randrange(len(self._islands))
        archive = self._islands[index].members.top(self.settings.archive_size)
        weights = parent_weights([p.score for p in archive], [self._children[p] for p in archive])
        parent = self.rng.choices(archive, weights)[0]
        others = [program for program in archive if program is not parent]
        draw = self.rng.random()
        mate = self.rng.choice(others) if others and draw < self.settings.crossover else None
        is_rewrite = mate or draw > 1 - self.settings.rewrite
        context = dict.fromkeys([others[0], self.rng.choice(others)] if others else [])
        advice = self.rng.choice(self._recommendations) if self._recommendations else ""
        return Selection(
            parent,
            [program for program in context if program is not mate],
            "weighted",
            advice=f"## A recommendation\n{advice}" if advice else "",
            mate=mate,
            edit_format="rewrite" if is_rewrite else None,
            model_index=self._bandit.choose(),
            screen=self._gate,
            causes=[self._notes_event] if advice else [],
            details={"island": index},
        )

    def reselect(self, selection: Selection) -> Selection:
        return self.select()

    def offer(self, child: Program) -> None:
        self._children.update(child.parents[:1])
        self._unsummarized.append(child)
        self._settle(child, child.origin.details["island"])

    def _settle(self, program: Program, index: int) -> None:
        self._islands[index].members.add(program)
        self.population.admit(program, {"island": index})

    async def _gate(self, child: Program) -> str | None:
        island, form = self._islands[child.origin.details["island"]], _normal_form(child)
        if form in island.seen:
            child.flaw = "That program has been tried already. Write a different one."
            return "duplicate"
        island.seen.add(form)
        if self.settings.max_similarity == 1:
            return None
        archive = island.members.top(self.settings.archive_size)
        nearest = max(archive, key=lambda program: _similarity(child, program))
        if _similarity(child, nearest) <= self.settings.max_similarity:
            return None
        if self.settings.novelty_judge and await self._differ(child, nearest):
            return None
        child.flaw = "That program is too close to an existing one. Change more."
        return "near_duplicate"

    async def _differ(self, child: Program, nearest: Program) -> bool:
        if not self.search.reads_prompts:
            return False
        task = self.search.task
        question = "Does the new one work in a different way? Start your answer with YES or NO."
        shown = [show(nearest, "An existing program", task), show(child, "A new program", task)]
        answer = await self.search.ask(
            "novelty_judge", sections([*shown, question]), causes=[child.last_event]
        )
        child.last_event = answer.event_id
        return answer.text.lstrip(" \n*#").upper().startswith("YES")

    def _reward(self, child: Program) -> None:
        if len(self._bandit.means) == 1:
            return
        baseline = max(child.origin.parent.score, self._seed.score)
        gain = child.score - baseline if child.is_valid else 0.0
        self._bandit.observe(child.origin.model_index or 0, gain)
        self.search.journal.record_adaptation(
            "update", "model_bandit", "reward", causes=[child.last_event], means=self._bandit.means
        )

    async def _take_notes(self) -> None:
        recent, self._unsummarized = self._unsummarized, []
        question = (
            f"From what helped and what did not, write up to {_MAX_RECOMMENDATIONS} "
            "recommendations for the next programs, one on each line, and nothing else."
        )
        shown = [show(program, "A recent program", self.search.task) for program in recent]
        answer = await self.search.ask(
            "summary", sections([*shown, question]), causes=[recent[-1].last_event]
        )
        lines = [line.strip()[:500] for line in answer.text.splitlines() if line.strip()]
        if lines:
            self._recommendations = lines[:_MAX_RECOMMENDATIONS]
            self._notes_event = self.search.journal.record_memory(
                "notes", "recommendations", self._recommendations, answer.event_id
            )


def _normal_form(program: Program) -> str:
    """Equal for programs that differ only in layout and, in Python, comments."""
    try:
        return ast.unparse(python_tree(program.source))
    except (SyntaxError, RecursionError, ValueError):
        return " ".join(tokens(program.source))


def _similarity(first: Program, second: Program) -> float:
    """The cosine between two sets of token trigrams."""
    a, b = _trigrams(first.source), _trigrams(second.source)
    return len(a & b) / max(1.0, math.sqrt(len(a) * len(b)))


@lru_cache(maxsize=256)
def _trigrams(source: str) -> frozenset[tuple[str, ...]]:
    words = tokens(source)
    return frozenset(zip(words, words[1:], words[2:], strict=False))


class Shinka(Scaffold, frozen=True, kw_only=True):
    """Weighted parents, crossover, a novelty gate and a bandit over an ensemble's models."""

    name = "shinka"
    policy = _ShinkaPolicy

    islands: Several = 2
    """How many separate populations there are."""
    archive_size: Count = 40
    """How many of an island's best can be parents."""
    rewrite: Probability = 0.3
    """The share of prompts that ask for a whole new program."""
    crossover: Probability = 0.1
    """The share that combine two parents. The rest ask for edits."""
    max_similarity: Probability = 1.0
    """A child nearer than this to an archived program is dropped. At 1, only duplicates are."""
    novelty_judge: bool = False
    """Whether the model may overrule `max_similarity`."""
    notes_interval: Natural = 10
    """How many new programs make the model write recommendations; 0 for never."""

    def __post_init__(self) -> None:
        if self.rewrite + self.crossover > 1 + 1e-9:
            raise ValueError("rewrite and crossover are shares that add up to at most 1")
