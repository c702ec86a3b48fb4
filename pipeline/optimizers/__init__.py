"""Numerical optimizers as arms of a study.

An `Optimizer` is its parameters and one method, `search`. It reaches the problem only through the
`Search` that it is given, which counts, logs and caps the evaluations of every optimizer alike.
Retries, workers, selection and the run's files are added around that.

The methods themselves are in `single` and `sets`, by whether they return one point or many.
"""

from evostudy.pipeline.methods import Method
from evostudy.pipeline.optimizers._contract import BrokenContract, check_optimizer
from evostudy.pipeline.optimizers._journal import CANCEL_REQUEST, PROGRESS
from evostudy.pipeline.optimizers._optimizer import Optimizer
from evostudy.pipeline.optimizers.sets import MapElites, Mode, Nsga2
from evostudy.pipeline.optimizers.single import (
    Auto,
    BiteOpt,
    Cmaes,
    CoordinatedRetry,
    Crfmnes,
    De,
    Fixed,
    Jso,
    LatinHypercube,
    Nevergrad,
    Optuna,
    Pgpe,
    Pycma,
    Pymoo,
    RandomSearch,
    Scipy,
    parse_user_optimizer,
)

OPTIMIZERS: dict[str, type[Method]] = {
    optimizer.name: optimizer
    for optimizer in (
        De,
        Jso,
        Cmaes,
        Auto,
        CoordinatedRetry,
        BiteOpt,
        Pgpe,
        Crfmnes,
        RandomSearch,
        LatinHypercube,
        Fixed,
        Scipy,
        Pycma,
        Nevergrad,
        Optuna,
        Pymoo,
        Mode,
        Nsga2,
        MapElites,
    )
}

__all__ = [
    "CANCEL_REQUEST",
    "OPTIMIZERS",
    "PROGRESS",
    "BrokenContract",
    "Optimizer",
    "check_optimizer",
    "parse_user_optimizer",
]
