"""An island: a bounded archive that values fitness and novelty, and its record of gains."""

import math
import re
import statistics
from dataclasses import dataclass, field
from typing import NamedTuple

from evostudy.pipeline.scaffolds._population import Ranking
from evostudy.pipeline.scaffolds._program import Program
from evostudy.pipeline.scaffolds.policies._similarity import jaccard_distance, tokens

EPSILON = 1e-8
_NEIGHBOURS = 5
_STRUCTURE = re.compile(
    r"\b(?:import|from|def|class) +[\w.]+|\b\w+\(|\b(?:if|for|while|try|with|return|yield)\b"
)


class Preset(NamedTuple):
    fitness_weight: float
    novelty_weight: float
    protected_share: float


class _Outline(NamedTuple):
    tokens: frozenset[str]
    structure: frozenset[str]
    length: int

    @classmethod
    def of(cls, source: str) -> "_Outline":
        return cls(frozenset(tokens(source)), frozenset(_STRUCTURE.findall(source)), len(source))

    def distance(self, other: "_Outline") -> float:
        return (
            0.5 * jaccard_distance(self.tokens, other.tokens)
            + 0.3 * jaccard_distance(self.structure, other.structure)
            + 0.2 * abs(self.length - other.length) / max(self.length, other.length, 1)
        )


@dataclass
class Island:
    preset: Preset
    members: Ranking = field(default_factory=Ranking)
    signal: float = 0.0
    """The decayed mean square of its relative gains."""
    reward: float = 0.0
    decayed_visits: float = 0.0
    visits: int = 0
    distances: dict[Program, dict[Program, float]] = field(default_factory=dict)
    _outlines: dict[Program, _Outline] = field(default_factory=dict)

    @property
    def exploration(self) -> float:
        """The chance to pick a parent for novelty: high while nothing improves."""
        return 0.15 + 0.35 / (1 + math.sqrt(self.signal + EPSILON))

    def add(self, program: Program) -> None:
        outline = _Outline.of(program.source)
        row = {member: outline.distance(other) for member, other in self._outlines.items()}
        for member, distance in row.items():
            self.distances[member][program] = distance
        self.distances[program], self._outlines[program] = row, outline
        self.members.add(program)

    def remove(self, program: Program) -> None:
        for member in self.distances.pop(program):
            del self.distances[member][program]
        del self._outlines[program]
        self.members.discard(program)

    def novelty(self, program: Program) -> float:
        nearest = sorted(self.distances[program].values())[:_NEIGHBOURS]
        return statistics.fmean(nearest) if nearest else 1.0

    def loser(self, newcomer: Program) -> Program:
        """The newcomer challenges the nearest member that is not protected. A tie loses."""
        novelty = {member: self.novelty(member) for member in self.members}

        def standing(program: Program) -> float:
            fitter_than = sum(member.score < program.score for member in self.members)
            newer_than = sum(value < novelty[program] for value in novelty.values())
            return (
                self.preset.fitness_weight * fitter_than + self.preset.novelty_weight * newer_than
            )

        residents = sorted((m for m in self.members if m is not newcomer), key=standing)
        exposed = residents[: len(residents) - int(self.preset.protected_share * len(residents))]
        exposed = [member for member in exposed if member is not self.members.best]
        if not exposed:
            return newcomer
        rival = min(exposed, key=self.distances[newcomer].__getitem__)
        wins = newcomer is self.members.best or standing(newcomer) > standing(rival)
        return rival if wins else newcomer
