"""Optimizers from `fcmaes-rust`. Each restarts whenever it stops by itself."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

import msgspec

from evostudy.pipeline.optimizers._optimizer import Optimizer, Population, Share

if TYPE_CHECKING:
    from evostudy.pipeline.optimizers.search import Search

EvenPopulation = Annotated[int, msgspec.Meta(ge=4, le=1_000_000, multiple_of=2)]

_GIVE_UP = -sys.float_info.max


class BiteOpt(Optimizer, frozen=True):
    """Vaneev's BiteOpt."""

    name = "biteopt"

    population: Population | None = None
    """The points that it keeps. Default: 9, and 3 for each dimension."""
    depth: Annotated[int, msgspec.Meta(ge=1, le=36)] = 1
    """How many populations cooperate."""
    batch: Annotated[int, msgspec.Meta(ge=1, le=4096)] = 1
    """Points proposed at once, which `workers` can share."""

    def defaults(self, dimension: int) -> dict[str, Any]:
        return {"population": 9 + 3 * dimension}

    def search(self, search: "Search") -> None:
        from fcmaes_rust import Bite, optimize_bite

        from evostudy.pipeline.optimizers.search import SearchOver

        def cost(x: Any) -> float:
            # The library swallows exceptions, so only a value below its goal can stop it.
            try:
                return search.cost(x)
            except SearchOver:
                return _GIVE_UP

        while search.remaining:
            box = search.starting_points(1)[0], search.lower, search.upper
            options: dict[str, Any] = {
                "M": self.depth,
                "popsize": self.population or self.defaults(search.dimension)["population"],
                "seed": search.next_seed(),
                "max_evaluations": search.remaining,
            }
            if self.batch > 1:
                _ask_and_tell(Bite(*box, batch_size=self.batch, **options), search)
            else:
                optimize_bite(cost, *box, stop_fitness=0.5 * _GIVE_UP, **options)


class Pgpe(Optimizer, frozen=True):
    """Parameter-exploring policy gradients, with Adam."""

    name = "pgpe"

    population: EvenPopulation = 32
    """The points in a generation, drawn in mirrored pairs."""
    sigma: Share = 0.2
    """The first step size, as a share of the starting box's width."""
    center_learning_rate: Share = 0.15
    """How fast the distribution's centre moves."""
    stdev_learning_rate: Share = 0.1
    """How fast its spread adapts."""

    def search(self, search: "Search") -> None:
        from fcmaes_rust import PGPE

        while search.remaining:
            strategy = PGPE(
                search.starting_points(1)[0],
                search.lower,
                search.upper,
                [_normalized(self.sigma, search)],
                self.population,
                seed=search.next_seed(),
                center_learning_rate=self.center_learning_rate,
                stdev_learning_rate=self.stdev_learning_rate,
            )
            _ask_and_tell(strategy, search)


class Crfmnes(Optimizer, frozen=True):
    """Nomura and Ono's CR-FM-NES, whose cost is linear in the dimension."""

    name = "crfmnes"

    population: EvenPopulation = 32
    """The points in a generation, drawn in mirrored pairs."""
    sigma: Share = 0.2
    """The first step size, as a share of the starting box's width."""

    def search(self, search: "Search") -> None:
        from fcmaes_rust import CRFMNES

        while search.remaining:
            strategy = CRFMNES(
                search.starting_points(1)[0],
                search.lower,
                search.upper,
                _normalized(self.sigma, search),
                self.population,
                seed=search.next_seed(),
                normalize=True,
            )
            _ask_and_tell(strategy, search)


def _normalized(sigma: float, search: "Search") -> float:
    """A share of the starting box in the library's units, in which the whole box is 2 wide."""
    lower, upper = search.starting_box()
    return 2 * sigma * float(((upper - lower) / (search.upper - search.lower)).mean())


def _ask_and_tell(strategy: Any, search: "Search") -> None:
    import numpy as np

    # A strategy that has collapsed can propose NaN without saying that it has stopped.
    while search.remaining and not strategy.stop and np.isfinite(points := strategy.ask()).all():
        strategy.tell(search.costs(points))
