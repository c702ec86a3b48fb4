"""The proposers that need no language model."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from evostudy.pipeline.campaigns._archive import Archive
from evostudy.pipeline.campaigns._records import Phase, Proposal
from evostudy.pipeline.problems.structures import StructureModel, StructureProblem

_TOURNAMENT = 3


@dataclass(frozen=True)
class Turn:
    """One attempt at a proposal, with all that a proposer may look at."""

    number: int
    phase: Phase
    rng: Random
    problem: StructureProblem
    model: StructureModel
    archive: Archive


Proposer = Callable[[Turn], Proposal | None]
"""Gives None once it has logged why it has nothing."""


class CampaignOver(Exception):
    """A limit is reached. The message names it."""


def at_random(turn: Turn) -> Proposal:
    return Proposal(turn.model.sample(turn.rng))


def by_evolution(turn: Turn) -> Proposal:
    """Exploit with one mutation of a tournament's winner; explore with several of any elite."""
    rng, elites = turn.rng, turn.archive.elites()
    if turn.phase == "bootstrap" or not elites:
        return at_random(turn)
    if turn.phase == "exploit":
        parent, steps = elites[min(rng.choices(range(len(elites)), k=_TOURNAMENT))], 1
    else:
        parent, steps = rng.choice(elites), turn.problem.diversity.minimum_edit_distance + 2
    structure = parent.variant_key
    for _ in range(steps):
        structure = turn.model.mutate(structure, rng)
    return Proposal(structure, f"from {parent.variant_key}")


def by_climbing(turn: Turn) -> Proposal:
    """What the `mutator` does in a language model's place: vary the leader, or draw anew."""
    if turn.phase != "exploit" or not (ranked := turn.archive.ranked()):
        return at_random(turn)
    leader = ranked[0].variant_key
    return Proposal(turn.model.mutate(leader, turn.rng), f"from {leader}")
