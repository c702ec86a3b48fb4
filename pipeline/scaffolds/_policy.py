"""What a scaffold decides."""

from typing import TYPE_CHECKING

from evostudy.pipeline.scaffolds._program import Program, Selection

if TYPE_CHECKING:
    from evostudy.pipeline.scaffolds._search import Search


class Policy:
    """Chooses parents, and which children to keep. Only `select` must be written.

    A policy sees valid programs only, and runs in one thread. It must depend on nothing but
    `self.rng` and what it is given: a resumed run rebuilds its state by repeating its steps.
    """

    def __init__(self, search: "Search") -> None:
        self.search = search
        self.settings = search.settings
        self.rng = search.rng
        self.population = search.population
        """The admitted programs, best first."""

    def start(self, seed: Program) -> None:
        """Set up any state, and admit the first valid program."""
        self.population.admit(seed)

    def select(self) -> Selection:
        """Choose the next parent, and what to show beside it."""
        raise NotImplementedError(f"{type(self).__name__} needs a method `select`")

    def offer(self, child: Program) -> None:
        """Admit a valid child to `self.population`, or leave it out."""
        self.population.admit(child)

    def reselect(self, selection: Selection) -> Selection:
        """What to try again after an attempt gave no valid child."""
        return selection

    async def step(self) -> None:
        """One iteration. Override it to do more than breed, such as ask for advice."""
        await self.breed(self.select())

    async def breed(self, selection: Selection) -> list[Program]:
        """Make attempts until one gives a valid child. Returns the children of them all."""
        children: list[Program] = []
        for attempt in range(1, self.settings.attempts + 1):
            if attempt > 1:
                if self.search.spending.full_limit():
                    break
                selection = self.reselect(selection)
            self.search.journal.place.attempt = attempt
            flaws = [child.flaw for child in children]
            children += await self.search.breed(selection, self.offer, flaws)
            if any(child.is_valid for child in children):
                break
        return children

    def finish(self) -> None:
        """Record anything that is left when the search ends."""

    def close(self) -> None:
        """Release what the policy holds, however the run ends."""
