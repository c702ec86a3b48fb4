"""The settings of a search over structures. They hold for every arm, so that arms compare."""

import math
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from evostudy.pipeline.problems import FinalData, Problem
from evostudy.pipeline.problems.numeric import Function
from evostudy.pipeline.problems.structures._model import StructureModel
from evostudy.pipeline.results import FinalScore, FinishedRun, Winner
from evostudy.pipeline.settings import Count, Probability, Settings

_Several = Annotated[int, Meta(ge=1, le=100_000)]
_Natural = Annotated[int, Meta(ge=0, le=100_000)]


class L0(Settings, frozen=True):
    """How a candidate's proxy is tuned."""

    optimizers: Annotated[list[dict[str, Any]], Meta(min_length=1)] = msgspec.field(
        default_factory=lambda: [{"method": "de"}]
    )
    """Written as arms are. In each retry they run in turn, each from the best point so far."""
    retries: _Several = 1
    growth: Annotated[float, Meta(ge=1, le=1e6)] = 1.0
    """How many times more evaluations the last retry has than the first."""


class L1(Settings, frozen=True):
    """Which candidates are refined, and what passes."""

    evaluations: Count = 1000
    """For each refinement. Like all validation, they are outside the arm's budget."""
    threshold: Annotated[float, Meta(ge=0, le=1e300)] = 0.0
    every: Count = 8
    """How many candidates are accepted between promotions."""
    control_rate: Probability = 0.2
    """The chance that the leader's companion is from the lower half, to test the proxy."""


class Diversity(Settings, frozen=True):
    """What keeps a campaign from spending its candidates on near copies."""

    bootstrap: _Natural = 6
    """How many candidates are proposed without regard to scores."""
    variants_per_family: Count | None = None
    minimum_edit_distance: _Natural = 0
    """How far an exploring proposal's family must be from those of the `protected_top`."""
    protected_top: _Natural = 5


class StructureProblem(Problem, frozen=True):
    """Discrete structures from your own `StructureModel`, with a cheap and a faithful level."""

    kind = "structure"
    incidental = Function.incidental

    model: str
    """`file.py:Class` of your `StructureModel`."""
    candidates: _Several
    """How many structures a run accepts. They share its evaluations equally."""
    parameters: dict[str, Any] = {}
    """Keywords for its constructor."""
    diversity: Diversity = Diversity()
    """What keeps the candidates apart."""
    l0: L0 = msgspec.field(default_factory=L0)
    """How each candidate is optimized on the cheap proxy."""
    l1: L1 | None = None
    """Which are refined on the faithful model. Without it, no result is feasible."""
    final: str | None = None
    """Takes the winner's structure and its refinement's `x`."""
    data: tuple[str, ...] = ()
    """Files and folders that the search reads. A change in them reruns it."""
    final_files: tuple[str, ...] = msgspec.field(default=(), name="final_data")
    """Files and folders that only `final` reads."""
    requires: tuple[str, ...] = ()
    """Top-level modules that the model imports. A missing one is refused before any work."""
    extras: str | None = None
    """Takes a `FinishedRun`, and returns a dict of further `tables` and `figures`."""

    def __post_init__(self) -> None:
        self._as_function()
        if self.final is not None and self.l1 is None:
            raise ValueError("'final' needs 'l1', since only a refined structure can be a winner")

    def check(self, root: Path) -> None:
        self._as_function().check(root)

    def check_ready(self, root: Path) -> None:
        self._as_function().check_ready(root)

    def sources(self, root: Path) -> set[Path]:
        return self._as_function().sources(root)

    def final_data(self, root: Path) -> FinalData | None:
        return self._as_function().final_data(root)

    @property
    def has_extras(self) -> bool:
        return self.extras is not None

    def make_extras(self, root: Path, run: FinishedRun) -> tuple[dict[str, Any], list[Any]]:
        return self._as_function().make_extras(root, run)

    def load(self, root: Path) -> StructureModel:
        """Runs in a worker, once for each run."""
        from evostudy.pipeline.problems.numeric.user_functions import load_function

        model = load_function(root, self.model)(**self.parameters)
        if not isinstance(model, StructureModel):
            raise TypeError(f"{self.model} should be a subclass of StructureModel")
        needed = ["check", "sample", "mutate", "proxy", *(["refine"] if self.l1 else [])]
        for name in needed:
            if getattr(type(model), name) is getattr(StructureModel, name):
                raise TypeError(f"{self.model} needs the method '{name}'")
        return model

    def score_search(self, root: Path, winner: Winner) -> float | None:
        import numpy as np

        proxy = self.load(root).proxy(winner.program or "").load()
        x = np.array([winner.x], dtype=float)[:, : len(proxy.lower)]
        return proxy.feasible_objective(proxy.values(x)[0])

    def score_final(self, root: Path, winner: Winner) -> FinalScore:
        """A winner's `program` is its structure, and its `x` is the L0 point, then L1's."""
        import numpy as np

        from evostudy.pipeline.problems.numeric.user_functions import load_function

        assert self.final is not None
        structure = winner.program or ""
        refined = np.array(winner.x, dtype=float)[len(self.load(root).proxy(structure).lower) :]
        result = load_function(root, self.final)(structure, refined)
        named = result if isinstance(result, dict) else {"value": result}
        if "value" not in named:
            raise TypeError(f"{self.final} returned a dict without the key 'value'")
        finite = {key: float(number) for key, number in named.items() if math.isfinite(number)}
        value = finite.pop("value", None)
        error = f"{self.final} returned {named['value']}" if value is None else None
        return FinalScore(value, finite, error)

    def _as_function(self) -> Function:
        """The keys that name the user's files mean just what they do for a `function`."""
        return Function(
            objective=self.model,
            lower=[0.0],
            upper=[1.0],
            parameters=self.parameters,
            final=self.final,
            data=self.data,
            final_files=self.final_files,
            requires=self.requires,
            extras=self.extras,
        )
