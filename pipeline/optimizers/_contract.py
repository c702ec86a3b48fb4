"""The check that every optimizer passes, ours and the user's alike."""

import random
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from evostudy.pipeline.optimizers._optimizer import Optimizer
from evostudy.pipeline.optimizers.single._user import run_users

if TYPE_CHECKING:
    from evostudy.pipeline.optimizers.search import Search

_BUDGET = 200
_BOX = [(-3.0, 5.0), (10.0, 14.0), (-0.5, 0.5)]


class BrokenContract(AssertionError):
    """Says what an optimizer did that would spoil a comparison."""


def check_optimizer(optimizer: Any, /, *, stochastic: bool = True, **parameters: Any) -> None:
    """Run an ask/tell class, a `minimize` function or an `Optimizer` on a few toy problems.

    It must repeat itself under one seed, differ under another unless `stochastic` is false, keep
    inside the bounds, improve on its first points, and cope with a budget of one, one dimension,
    a flat objective and invalid values. Otherwise this raises `BrokenContract`.
    """

    def search(search: "Search") -> None:
        if isinstance(optimizer, Optimizer):
            optimizer.search(search)
        else:
            run_users(optimizer, parameters, search)

    def bowl(x: Any) -> float:
        return float(
            sum(
                ((c - low) / (high - low) - 0.3) ** 2
                for c, (low, high) in zip(x, _BOX, strict=False)
            )
        )

    points = _trace(search, "a bowl", bowl)
    if points != _trace(search, "a bowl", bowl):
        raise BrokenContract("the same seed gave other points; draw only from the given seed")
    if stochastic and points == _trace(search, "a bowl", bowl, seed=2):
        raise BrokenContract("another seed gave the same points, so seeds would be no replicates")
    if min(map(bowl, points)) > 0.05:
        raise BrokenContract(f"it came nowhere near the bottom of a bowl in {_BUDGET} evaluations")
    _trace(search, "a budget of one", bowl, budget=1)
    _trace(search, "one dimension", bowl, dimension=1)
    _trace(search, "a flat objective", lambda x: 1.0)
    _trace(search, "invalid values", lambda x: bowl(x) if x[0] < 1 else float("nan"))


def _trace(
    optimize: Callable[["Search"], None],
    case: str,
    objective: Callable[[Any], float],
    seed: int = 1,
    budget: int = _BUDGET,
    dimension: int = len(_BOX),
) -> list[list[float]]:
    """The points that an optimizer evaluates, after the checks that hold for every search."""
    import numpy as np

    from evostudy.pipeline.optimizers.search import Search, SearchOver
    from evostudy.pipeline.problems.numeric.loaded import LoadedProblem

    points: list[list[float]] = []

    def evaluate(x: Any) -> float:
        points.append(x.tolist())
        return objective(x)

    lower, upper = np.array(_BOX[:dimension]).T
    search = Search(LoadedProblem(lower=lower, upper=upper, evaluate=evaluate), seed, budget)
    # A run seeds the global generators too, so an optimizer may rely on them.
    np.random.seed(seed)
    random.seed(seed)
    try:
        with suppress(SearchOver):
            optimize(search)
    except Exception as error:
        raise BrokenContract(f"with {case} it raised {type(error).__name__}: {error}") from error
    if not 0 < len(points) == search.evaluations <= budget:
        raise BrokenContract(f"with {case} it evaluated {len(points)} points of {budget}")
    if search.tally["clipped"] or not ((lower <= points) & (points <= upper)).all():
        raise BrokenContract(f"with {case} it proposed points outside the bounds")
    return points
