"""The baselines that sample the box and learn nothing."""

from typing import TYPE_CHECKING

from evostudy.pipeline.optimizers._optimizer import Optimizer

if TYPE_CHECKING:
    from evostudy.pipeline.optimizers.search import Search


class RandomSearch(Optimizer, frozen=True):
    """Independent uniform points."""

    name = "random"

    def search(self, search: "Search") -> None:
        from evostudy.native.optimizers.sampling import sample_uniformly

        sample_uniformly(search.meter, search.stream)


class LatinHypercube(Optimizer, frozen=True):
    """One Latin hypercube the size of the budget, or several if that would be over 200 MB."""

    name = "lhs"

    def search(self, search: "Search") -> None:
        from evostudy.native.optimizers.sampling import sample_latin_hypercube

        while search.remaining:
            count = min(search.remaining, 50_000_000 // search.dimension)
            sample_latin_hypercube(search.meter, search.stream, count)
