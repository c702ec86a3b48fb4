"""Which island works, on which parent, and when islands exchange programs or multiply."""

import math
from itertools import cycle
from typing import Annotated

from msgspec import Meta

from evostudy.pipeline.scaffolds._policy import Policy
from evostudy.pipeline.scaffolds._program import Program, Selection
from evostudy.pipeline.scaffolds._scaffold import Natural, Scaffold, Several
from evostudy.pipeline.scaffolds.policies.adaevolve._guide import Guide
from evostudy.pipeline.scaffolds.policies.adaevolve._island import EPSILON, Island, Preset
from evostudy.pipeline.settings import Count, Probability

_FIRST_PRESET = Preset(1.4, 0.0, 0.2)
_LATER_PRESETS = (
    Preset(0.7, 0.3, 0.2),
    Preset(0.8, 0.2, 0.3),
    Preset(0.5, 0.5, 0.1),
    Preset(0.8, 0.2, 0.2),
    Preset(0.5, 0.5, 0.05),
)
_FIRST_VISITS = 3
_CONFIDENCE = 1.41
_MIGRANTS = 5


class _AdaEvolvePolicy(Policy):
    settings: "AdaEvolve"

    def start(self, seed: Program) -> None:
        settings = self.settings
        self._islands = [Island(_FIRST_PRESET) for _ in range(settings.islands)]
        self._presets = cycle(_LATER_PRESETS)
        self._guide = Guide(
            self.search, settings.guidance_window, settings.ideas, settings.idea_uses
        )
        self._children = self._improvements = self._last_spawn = 0
        self._settle(seed, 0)
        for index in range(1, settings.islands):
            self._send([seed], index, "replicate")

    async def step(self) -> None:
        if self.search.iteration % self.settings.migration_interval == 0:
            leaving = [island.members.top(_MIGRANTS) for island in self._islands]
            for index, programs in enumerate(leaving):
                self._send(programs, (index + 1) % len(leaving), "migrate")
        self._spawn_if_stalled()
        await self._guide.ask_if_stuck()
        await self.breed(self.select())

    def select(self) -> Selection:
        index = self._next_island()
        island = self._islands[index]
        mode, parent = self._draw_parent(island)
        strong = [p for p in island.members.top(len(island.members) // 2 + 1) if p is not parent]
        unlike = sorted(strong, key=island.distances[parent].__getitem__, reverse=True)[:2]
        advice, causes = "", []
        if guidance := self._guide.next_idea():
            mode, parent = "guided", self.population.best
            advice, causes = f"## An idea to carry out\n{guidance[0]}", [guidance[1]]
        # Copies of a program live on several islands; show each text once.
        shown = {p.source: p for p in [*unlike, *self.population.top(2)]}
        context = [program for source, program in shown.items() if source != parent.source]
        details = {"island": index, "exploration": island.exploration}
        return Selection(parent, context, mode, advice, causes=causes, details=details)

    def reselect(self, selection: Selection) -> Selection:
        return self.select()

    def offer(self, child: Program) -> None:
        index, decay = child.origin.details["island"], self.settings.decay
        island, record = self._islands[index], self.population.best.score
        self._guide.observe(is_record=child.score > record)
        gain = self._settle(child, index)
        self._children += 1
        self._improvements += gain > 0
        if gain == 0 and self.settings.decay_without_gain:
            island.signal *= decay
        island.visits += 1
        island.decayed_visits = decay * island.decayed_visits + 1
        island.reward = decay * island.reward + min(1, gain / (abs(record) + EPSILON))
        state = {"island": index, "signal": island.signal, "reward": island.reward}
        self.search.journal.record_adaptation(
            "update", "island", "gain" if gain else "no_gain", causes=[child.last_event], **state
        )

    def _next_island(self) -> int:
        islands = self._islands
        if new := [i for i, island in enumerate(islands) if island.visits < _FIRST_VISITS]:
            return self.rng.choice(new)
        doubt = math.log(self.search.iteration + 1)
        bounds = [
            island.reward / island.decayed_visits + _CONFIDENCE * math.sqrt(doubt / island.visits)
            for island in islands
        ]
        return bounds.index(max(bounds))

    def _draw_parent(self, island: Island) -> tuple[str, Program]:
        members = island.members
        if self.rng.random() < island.exploration:
            mode = "exploration"
        elif self.rng.random() < 0.7:
            return "exploitation", self.rng.choice(members.top(max(1, len(members) // 4)))
        else:
            mode = "balanced"
            if self.rng.random() < 0.5:
                return mode, self.rng.choice(members.top(max(1, min(10, len(members) // 5))))
        return mode, self.rng.choices(members, [island.novelty(p) + EPSILON for p in members])[0]

    def _settle(self, program: Program, index: int) -> float:
        """Let a program contend for a place. Returns by how much it beat the island's best."""
        island, decay = self._islands[index], self.settings.decay
        best = island.members.best.score if island.members else program.score
        island.add(program)
        loser = island.loser(program) if len(island.members) > self.settings.island_size else None
        if loser is not None:
            island.remove(loser)
        if loser is program:
            self.population.reject(program, "crowded_out")
            return 0.0
        self.population.admit(program, {"island": index})
        if loser is not None:
            self.population.evict(loser, "crowded_out")
        if (gain := program.score - best) <= 0:
            return 0.0
        relative = min(1, gain / (abs(best) + EPSILON))
        island.signal = decay * island.signal + (1 - decay) * relative**2
        return gain

    def _send(self, programs: list[Program], index: int, action: str) -> None:
        for program in programs:
            is_there = any(p.source == program.source for p in self._islands[index].members)
            if program in self.population and not is_there:
                self._settle(self.population.copy(program, {"island": index}, action), index)

    def _spawn_if_stalled(self) -> None:
        settings, index = self.settings, len(self._islands)
        is_stalled = self._improvements < settings.spawn_threshold * self._children
        has_waited = self.search.iteration - self._last_spawn >= settings.spawn_cooldown
        if is_stalled and has_waited and index < settings.max_islands:
            self._last_spawn = self.search.iteration
            self._islands.append(Island(next(self._presets)))
            details = {"reason": "stagnation", "destination_location": {"island": index}}
            self.search.journal.record("population", "partition", details=details)
            self._send(self.population.top(_MIGRANTS), index, "replicate")


class AdaEvolve(Scaffold, frozen=True, kw_only=True):
    """Islands whose exploration, turns and number follow their gains, with guidance when stuck."""

    name = "adaevolve"
    policy = _AdaEvolvePolicy

    islands: Several = 2
    """How many populations there are at the start."""
    max_islands: Several = 5
    """How many there may be after stagnation has added some."""
    island_size: Annotated[int, Meta(ge=2, le=1024)] = 20
    """The most programs on one island."""
    decay: Probability = 0.9
    """The weight of earlier gains in an island's running record."""
    decay_without_gain: bool = False
    """Whether that record also fades with each child that gains nothing."""
    migration_interval: Count = 15
    """Iterations between migrations."""
    spawn_threshold: Probability = 0.015
    """An island is added while fewer than this share of children are improvements."""
    spawn_cooldown: Count = 30
    """The fewest iterations between two additions."""
    guidance_window: Several = 10
    """How many recent children it looks at for new records, before it asks for ideas."""
    ideas: Natural = 3
    """How many ideas one call asks for; 0 turns guidance off."""
    idea_uses: Several = 2
    """How many prompts quote each idea."""
