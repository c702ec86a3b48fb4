"""The score of a policy's 118 weights on sets of scenarios. Lower is better."""

from functools import lru_cache

import numpy as np

from evostudy.native.compiling import Floats
from evostudy.native.simulators.cartpole import STEPS, draw_scenarios, pack, score, simulate

WEIGHTS = 118
UPRIGHT_TO_SUCCEED = 0.8
WORST_FIFTH_WEIGHT = 0.35


def initial_network() -> Floats:
    return np.random.default_rng(0).uniform(-0.08, 0.08, WEIGHTS)


def starts() -> list[Floats]:
    return [initial_network()]


def on_training_scenarios(x: Floats, draw: int, train_scenarios: int) -> Floats:
    return _row(x, draw, train_scenarios)


def on_validation_scenarios(x: Floats, validation_seed: int, validation_scenarios: int) -> Floats:
    return _row(x, validation_seed, validation_scenarios)


def assess(x: Floats, seed: int, count: int) -> dict[str, float]:
    """The score and its parts on `count` scenarios."""
    return summarize(simulate(x, _blocks(seed, count)))


def summarize(episodes: Floats) -> dict[str, float]:
    """Of (4, scenarios): loss, steps on the track, upright share and mean squared force."""
    losses, steps, upright, squared_force = episodes
    worst_fifth = np.sort(losses)[len(losses) * 4 // 5 :].mean()
    return {
        "score": losses.mean() + WORST_FIFTH_WEIGHT * worst_fifth,
        "mean_loss": losses.mean(),
        "cvar_loss": worst_fifth,
        "success_rate": np.mean((steps == STEPS) & (upright >= UPRIGHT_TO_SUCCEED)),
        "mean_steps": steps.mean(),
        "rms_force": np.sqrt(squared_force).mean(),
    }


def _row(x: Floats, seed: int, count: int) -> Floats:
    """The score, then the rollouts and the steps that it took."""
    values = np.empty(3)
    score(x, _blocks(seed, count), values)
    return values


@lru_cache(maxsize=4)
def _blocks(seed: int, count: int) -> Floats:
    if count < 4 or count % 4:
        raise ValueError(f"scenarios run four at a time; give a multiple of 4, not {count}")
    return pack(draw_scenarios(seed, count))
