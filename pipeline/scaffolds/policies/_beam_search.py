"""Beam search: parents come from a few programs that are good and unlike each other."""

import math
from collections import deque
from typing import Annotated, Literal

from msgspec import Meta

from evostudy.pipeline.scaffolds._policy import Policy
from evostudy.pipeline.scaffolds._population import Ranking
from evostudy.pipeline.scaffolds._program import Program, Selection
from evostudy.pipeline.scaffolds._scaffold import Natural, Scaffold, Several
from evostudy.pipeline.scaffolds.policies._similarity import jaccard_distance
from evostudy.pipeline.settings import Positive, Probability

_REMEMBERED_PARENTS = 10


class _BeamPolicy(Policy):
    """The population is the beam. Programs that have left it can still be shown."""

    settings: "BeamSearch"

    def start(self, seed: Program) -> None:
        self._stored = Ranking()
        self._trigrams: dict[Program, frozenset[str]] = {}
        self._recent_parents: deque[frozenset[str]] = deque(maxlen=_REMEMBERED_PARENTS)
        self.offer(seed)

    def select(self) -> Selection:
        beam, rule = self.population, self.settings.parent_rule
        if rule == "best":
            parent = max(beam, key=self._merit)
        elif rule == "round_robin":
            parent = beam[(self.search.iteration - 1) % len(beam)]
        else:
            values = [self._appeal(p) if rule == "diverse" else self._merit(p) for p in beam]
            peak = max(values)
            weights = [math.exp((value - peak) / self.settings.temperature) for value in values]
            parent = self.rng.choices(beam, weights)[0]
        self._recent_parents.append(self._trigrams[parent])
        return Selection(parent, self._stored.top(self.settings.context_size, [parent]), rule)

    def offer(self, child: Program) -> None:
        source = child.source
        self._trigrams[child] = frozenset(source[i : i + 3] for i in range(len(source) - 2))
        self._stored.add(child)
        self.population.admit(child, {"pool": "beam"})
        if len(self.population) > self.settings.width:
            loser = self._last_to_be_picked()
            self.population.evict(loser, "left_beam")
            del self._trigrams[loser]

    def _last_to_be_picked(self) -> Program:
        """Rebuild the beam greedily, by merit and by distance to the programs picked before."""
        gaps = dict.fromkeys(self.population, 1.0)
        picked = max(gaps, key=self._merit)
        while len(gaps) > 1:
            del gaps[picked]
            for program, gap in gaps.items():
                distance = jaccard_distance(self._trigrams[program], self._trigrams[picked])
                gaps[program] = min(gap, distance)
            picked = max(gaps, key=lambda program: self._blend(program, gaps[program]))
        return picked

    def _appeal(self, program: Program) -> float:
        distances = [jaccard_distance(self._trigrams[program], p) for p in self._recent_parents]
        return self._blend(program, sum(distances) / max(1, len(distances)))

    def _blend(self, program: Program, distance: float) -> float:
        weight = self.settings.diversity_weight
        return (1 - weight) * self._merit(program) + weight * distance

    def _merit(self, program: Program) -> float:
        """Depth takes a share of the score's size away, so it lowers a negative score too."""
        share = -math.expm1(-self.settings.depth_penalty * program.generation)
        return program.score - share * abs(program.score)


class BeamSearch(Scaffold, frozen=True, kw_only=True):
    """Draws parents from a beam that is chosen for score and diversity."""

    name = "beam_search"
    policy = _BeamPolicy

    width: Several = 5
    """How many programs the beam holds."""
    diversity_weight: Probability = 0.3
    """How much distance from other members counts, against score."""
    depth_penalty: Annotated[float, Meta(ge=0, le=100)] = 0.0
    """How fast a program's standing falls with its generation."""
    parent_rule: Literal["diverse", "softmax", "best", "round_robin"] = "diverse"
    """`diverse`, `softmax`, `best` or `round_robin`."""
    temperature: Positive = 1.0
    """Higher values make a drawn parent depend less on its standing."""
    context_size: Natural = 4
    """How many of the best other programs a prompt shows."""
