"""Numerical optimizers as arms of a study.

An `Optimizer` is its parameters and one method, `search`. It reaches the problem only through the
`Search` that it is given, which counts, logs and caps the evaluations of every optimizer alike.
Retries, workers, selection and the run's files are added around that.
"""

from evostudy.pipeline.methods import Method
from evostudy.pipeline.optimizers._composites import Auto, CoordinatedRetry
from evostudy.pipeline.optimizers._contract import BrokenContract, check_optimizer
from evostudy.pipeline.optimizers._fcmaes import BiteOpt, Crfmnes, Pgpe
from evostudy.pipeline.optimizers._fixed import Fixed
from evostudy.pipeline.optimizers._kernels import Cmaes, De, Jso, LatinHypercube, RandomSearch
from evostudy.pipeline.optimizers._libraries import Nevergrad, Optuna, Pycma, Pymoo, Scipy
from evostudy.pipeline.optimizers._optimizer import Optimizer
from evostudy.pipeline.optimizers._user import parse_user_optimizer
from evostudy.pipeline.optimizers.sets import MapElites, Mode, Nsga2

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

__all__ = ["OPTIMIZERS", "BrokenContract", "Optimizer", "check_optimizer", "parse_user_optimizer"]
