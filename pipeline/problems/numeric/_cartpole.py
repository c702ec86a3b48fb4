"""A neural controller for the cart-pole swing-up, with training, validation and final scenarios."""

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import msgspec

from evostudy.pipeline.problems import FinalData
from evostudy.pipeline.problems.numeric._box import Box
from evostudy.pipeline.problems.numeric._problem import NumericProblem
from evostudy.pipeline.results import FinalScore, Winner

if TYPE_CHECKING:
    from evostudy.pipeline.problems.numeric.loaded import CompiledModel, LoadedProblem

Split = Literal["train", "validation", "final"]
Scenarios = Annotated[int, msgspec.Meta(ge=4, le=16_384, multiple_of=4)]
DataSeed = Annotated[int, msgspec.Meta(ge=0, le=2**48)]

_SPLITS: tuple[Split, ...] = ("train", "validation", "final")
_WORK = ("rollouts", "simulated_steps")
_WEIGHTS = 118
_WEIGHT_LIMIT = 3.0
_START_SEED = 2**60
_START_LIMIT = 0.08
_UPRIGHT_TO_SUCCEED = 0.8


class Cartpole(NumericProblem, frozen=True):
    """The 118 weights of a controller that must swing a pole up and hold it."""

    kind = "cartpole"
    incidental = frozenset({"final_scenarios", "final_seed"})

    train_scenarios: Scenarios = 4
    """How many the search sees; a multiple of 4."""
    validation_scenarios: Scenarios = 128
    """How many pick a run's winner."""
    final_scenarios: Scenarios = 1024
    """How many the final test has."""
    train_seed: DataSeed = 0
    """Draws the training scenarios."""
    validation_seed: DataSeed = 0
    """Draws the validation scenarios."""
    final_seed: DataSeed = 0
    """Draws the final scenarios."""

    def scenario_seed(self, split: Split) -> int:
        """The generator's seed for a split. No choice of seeds makes two splits share one."""
        return int(getattr(self, f"{split}_seed")) * len(_SPLITS) + _SPLITS.index(split)

    def bounds(self) -> Box:
        return [-_WEIGHT_LIMIT] * _WEIGHTS, [_WEIGHT_LIMIT] * _WEIGHTS

    def load(self, root: Path) -> "LoadedProblem":
        import numpy as np

        from evostudy.pipeline.problems.numeric.loaded import LoadedProblem

        lower, upper = np.array(self.bounds())
        train = _model(self.scenario_seed("train"), self.train_scenarios)
        return LoadedProblem(
            lower=lower,
            upper=upper,
            evaluate=train,
            compiled=train,
            work=_WORK,
            start=np.random.default_rng(_START_SEED).uniform(-_START_LIMIT, _START_LIMIT, _WEIGHTS),
            start_spread=0.1,
            validate=_model(self.scenario_seed("validation"), self.validation_scenarios),
            details={"scenario_seeds": {split: self.scenario_seed(split) for split in _SPLITS[:2]}},
        )

    def final_data(self, root: Path) -> FinalData:
        # A longer draw from a seed begins with the shorter one, so the count is no part of the key.
        return FinalData(keys=(f"cartpole-scenarios-{self.scenario_seed('final')}",))

    def score_final(self, root: Path, winner: Winner) -> FinalScore:
        import numpy as np

        from evostudy.native.simulators.cartpole import STEPS, simulate

        weights = np.array(winner.x, dtype=float)
        model = _model(self.scenario_seed("final"), self.final_scenarios)
        losses, steps, upright, squared_force = simulate(weights, model.data)
        metrics = {
            "success_rate": np.mean((steps == STEPS) & (upright >= _UPRIGHT_TO_SUCCEED)),
            "mean_loss": losses.mean(),
            "cvar_loss": np.sort(losses)[len(losses) * 4 // 5 :].mean(),
            "mean_steps": steps.mean(),
            "rms_force": np.sqrt(squared_force).mean(),
            "scenarios": len(losses),
        }
        return FinalScore(float(model(weights)[0]), {k: float(v) for k, v in metrics.items()})


@lru_cache(maxsize=8)
def _model(seed: int, scenarios: int) -> "CompiledModel":
    from evostudy.native.simulators.cartpole import draw_scenarios, pack, score
    from evostudy.pipeline.problems.numeric.loaded import CompiledModel

    return CompiledModel(score, 1 + len(_WORK), pack(draw_scenarios(seed, scenarios)))
