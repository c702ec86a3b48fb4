"""Other libraries' optimizers, as thin adapters. Each needs the extra of its name.

`options` go to the library as they are. An optimizer that stops early is started again.
"""

import importlib.util
import math
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import msgspec

from evostudy.pipeline.optimizers._optimizer import Optimizer, Population, Share
from evostudy.pipeline.optimizers.single._cmaes import usual_population
from evostudy.pipeline.settings import Refusal, describe_unknown, require_package

if TYPE_CHECKING:
    from evostudy.pipeline.optimizers.search import Search


class _Library(Optimizer, frozen=True):
    module: ClassVar[str]
    """What to import. Its first part is also the name of the distribution."""

    options: dict[str, Any] = msgspec.field(default_factory=dict)
    """Passed to the library as they are."""

    def search_once(self, library: Any, search: "Search", restart: int) -> None:
        """Run the library's optimizer until it stops."""
        raise NotImplementedError

    def check_ready(self, root: Path) -> None:
        require_package(self._package, self.name)

    def prepare(self, root: Path) -> None:
        from evostudy.pipeline.optimizers.retry import rehearse

        rehearse(None)
        importlib.import_module(self.module)

    def resolved(self, dimension: int) -> dict[str, Any]:
        return {**super().resolved(dimension), "library_version": version(self._package)}

    def search(self, search: "Search") -> None:
        import numpy as np

        # Some libraries draw from NumPy's global generator, whatever seed they are given.
        outer_state = np.random.get_state()
        np.random.seed(search.next_seed())
        try:
            restart, before = 0, -1
            while search.remaining and search.evaluations > before:
                before = search.evaluations
                self.search_once(importlib.import_module(self.module), search, restart)
                restart += 1
        finally:
            np.random.set_state(outer_state)

    @property
    def _package(self) -> str:
        return self.module.partition(".")[0]


class Scipy(_Library, frozen=True):
    """A global optimizer of SciPy, or a method of its `minimize`."""

    name = "scipy"
    module = "scipy.optimize"

    algorithm: Literal[
        "differential_evolution",
        "dual_annealing",
        "direct",
        "Nelder-Mead",
        "Powell",
        "L-BFGS-B",
        "SLSQP",
        "COBYQA",
    ] = "differential_evolution"
    """A global optimizer, or a method of `minimize`, by SciPy's name for it."""

    def search_once(self, library: Any, search: "Search", restart: int) -> None:
        def cost(x: Any) -> float:
            return _moderate(search.cost(x))

        bounds = library.Bounds(search.lower, search.upper)
        start, limit = search.starting_points(1)[0], min(search.remaining, 2**31 - 1)
        if self.algorithm == "direct":
            if restart == 0:  # It draws nothing, so a restart would repeat it.
                library.direct(cost, bounds, **{"maxfun": limit, "maxiter": limit} | self.options)
        elif self.algorithm in ("differential_evolution", "dual_annealing"):
            options = {"x0": start, "rng": search.next_seed()} | self.options
            getattr(library, self.algorithm)(cost, bounds, **options)
        else:
            library.minimize(
                cost, start, method=self.algorithm, bounds=bounds, options=self.options
            )


class Pycma(_Library, frozen=True):
    """Hansen's `cma`, with the population doubled at each restart."""

    name = "pycma"
    module = "cma"

    population: Population | None = None
    """At the first start. Default: 4 + 3 ln n."""
    sigma: Share = 0.2
    """The first step size, as a share of the starting box's width."""

    def search_once(self, library: Any, search: "Search", restart: int) -> None:
        lower, upper = search.starting_box()
        usual = usual_population(search.dimension)
        options = {
            "bounds": [search.lower.tolist(), search.upper.tolist()],
            "CMA_stds": (upper - lower).tolist(),
            "integer_variables": list(search.problem.integers),
            "popsize": (self.population or usual) << min(restart, 9),
            "seed": search.next_seed(),
            "verbose": -9,
            "signals_filename": "",
        }
        start = search.starting_points(1)[0]
        strategy = library.CMAEvolutionStrategy(start, self.sigma, options | self.options)
        while search.remaining and not strategy.stop():
            points = strategy.ask()
            strategy.tell(points, search.costs(points).tolist())


class Nevergrad(_Library, frozen=True):
    """An optimizer from Nevergrad's registry."""

    name = "nevergrad"
    module = "nevergrad"

    algorithm: str = "NGOpt"
    """Its name in the registry."""

    def check_ready(self, root: Path) -> None:
        super().check_ready(root)
        registry = importlib.import_module(self.module).optimizers.registry
        if self.algorithm not in registry:
            nearest = describe_unknown("algorithm", self.algorithm, registry).partition(" Known")[0]
            raise Refusal(f"nevergrad: {nearest}")

    def search_once(self, library: Any, search: "Search", restart: int) -> None:
        start = search.starting_points(1)[0]
        space = library.p.Array(init=start, lower=search.lower, upper=search.upper)
        space.random_state.seed(search.next_seed())
        kind = library.optimizers.registry[self.algorithm]
        with _mended(library, search.next_seed()):
            optimizer = kind(space, budget=search.remaining, **self.options)
            while search.remaining:
                candidate = optimizer.ask()
                optimizer.tell(candidate, _moderate(search.cost(candidate.value)))


class Optuna(_Library, frozen=True):
    """One of Optuna's samplers, on a study in memory."""

    name = "optuna"
    module = "optuna"

    algorithm: Literal["TPESampler", "QMCSampler", "RandomSampler", "NSGAIISampler"] = "TPESampler"
    """The sampler's class."""

    def search_once(self, library: Any, search: "Search", restart: int) -> None:
        library.logging.set_verbosity(library.logging.WARNING)
        sampler = getattr(library.samplers, self.algorithm)(seed=search.next_seed(), **self.options)
        study = library.create_study(sampler=sampler)
        kinds, whole = library.distributions, set(search.problem.integers)
        space = {
            f"x{j}": kinds.IntDistribution(math.ceil(low), math.floor(high))
            if j in whole
            else kinds.FloatDistribution(low, high)
            for j, (low, high) in enumerate(zip(search.lower, search.upper, strict=True))
        }
        while search.remaining:
            trial = study.ask(space)
            study.tell(trial, search.cost([trial.params[name] for name in space]))


class Pymoo(_Library, frozen=True):
    """One of pymoo's single-objective algorithms."""

    name = "pymoo"
    module = "pymoo.optimize"

    algorithm: Literal["GA", "DE", "PSO", "ES"] = "GA"
    """`GA`, `DE`, `PSO` or `ES`."""

    def search_once(self, library: Any, search: "Search", restart: int) -> None:
        def evaluate(points: Any, out: dict[str, Any], *_: object, **__: object) -> None:
            out["F"] = search.costs(points)

        core: Any = importlib.import_module("pymoo.core.problem")
        problem = core.Problem(n_var=search.dimension, xl=search.lower, xu=search.upper)
        problem._evaluate = evaluate
        family = importlib.import_module(f"pymoo.algorithms.soo.nonconvex.{self.algorithm.lower()}")
        algorithm = getattr(family, self.algorithm)(**self.options)
        library.minimize(problem, algorithm, ("n_eval", search.remaining), seed=search.next_seed())


@contextmanager
def _mended(nevergrad: Any, seed: int) -> Iterator[None]:
    """Works around two faults of Nevergrad 1.0.12, which end a run or make it unrepeatable."""
    from unittest.mock import patch

    import numpy as np

    # Its surrogate model calls float() on arrays of one number, which NumPy 2.4 refuses.
    lenient = {"float": lambda value: np.asarray(value, float).item()}
    # It runs pycma in a thread, where that seeds NumPy from the clock and races for its draws.
    seeded = {"seed": math.nan, "randn": np.random.RandomState(seed).randn}
    with (
        patch.dict(vars(nevergrad.optimization.metamodel), lenient),
        patch.dict(importlib.import_module("cma.options_parameters").cma_default_options, seeded),
    ):
        yield


def _moderate(cost: float) -> float:
    """Shrink the costs of infeasible points, in order, for optimizers that square or clip them."""
    return cost if cost < 1e18 else 1e17 * (10 + math.log(cost / 1e18))
