"""The three simplest scaffolds, which any other should beat."""

from typing import Literal

from evostudy.pipeline.scaffolds._policy import Policy
from evostudy.pipeline.scaffolds._program import Program, Selection
from evostudy.pipeline.scaffolds._scaffold import Natural, Scaffold, Several
from evostudy.pipeline.settings import Count


class _IndependentPolicy(Policy):
    def start(self, seed: Program) -> None:
        super().start(seed)
        self._seed = seed

    def select(self) -> Selection:
        return Selection(self._seed, mode="seed")


class Independent(Scaffold, frozen=True, kw_only=True):
    """Samples every child from the seed, and learns nothing."""

    name = "independent"
    policy = _IndependentPolicy

    attempts: Several = 1


class _TopKPolicy(Policy):
    settings: "TopK"

    def select(self) -> Selection:
        return Selection(self.population.best, self.population[1 : self.settings.k + 1], "best")


class TopK(Scaffold, frozen=True, kw_only=True):
    """Always edits the best program, and shows the next `k`."""

    name = "topk"
    policy = _TopKPolicy

    k: Natural = 4
    """How many of the best other programs a prompt shows."""


class _BestOfNPolicy(Policy):
    settings: "BestOfN"

    def start(self, seed: Program) -> None:
        self.population.admit(seed)
        self._parent, self._uses = seed, 0

    def select(self) -> Selection:
        if self._uses >= self.settings.n:
            self._parent, self._uses = self.population.best, 0
        size = self.settings.context_size
        pool = [p for p in self.population.top(max(10, 2 * size)) if p is not self._parent]
        context = self.rng.sample(pool, min(size, len(pool)))
        selection = Selection(self._parent, context, "held", details={"reuse_count": self._uses})
        self._uses += self.settings.counts == "selections"
        return selection

    def offer(self, child: Program) -> None:
        self.population.admit(child)
        self._uses += self.settings.counts == "valid_children" and self._parent in child.parents


class BestOfN(Scaffold, frozen=True, kw_only=True):
    """Holds a parent for `n` children, then moves to the best program so far."""

    name = "best_of_n"
    policy = _BestOfNPolicy

    n: Count = 5
    """How long a parent is held."""
    counts: Literal["valid_children", "selections"] = "valid_children"
    """What `n` counts: `valid_children` or `selections`."""
    context_size: Natural = 4
    """How many of the best other programs a prompt shows."""
