"""One CMA-ES descent among the many of a larger search."""

from evostudy.native.compiling import Floats
from evostudy.native.optimizers.cmaes import default_rates, descend
from evostudy.pipeline.optimizers._optimizer import UNLIMITED
from evostudy.pipeline.optimizers.search import Search


def descend_from(
    search: Search, start: Floats, deviations: Floats, size: int, generations: int = UNLIMITED
) -> tuple[Floats, float]:
    """Its best point and cost. It gives up once it cannot catch up with the search's best."""
    rates, rival = default_rates(search.dimension, size), float(search.tally["best"])
    return descend(search.meter, search.stream, start.copy(), deviations, rates, rival, generations)
