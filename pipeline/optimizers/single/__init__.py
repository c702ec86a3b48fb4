"""Methods whose result is a single point: ours, other libraries' and the user's own."""

from evostudy.pipeline.optimizers.single._cmaes import Cmaes
from evostudy.pipeline.optimizers.single._composites import Auto, CoordinatedRetry
from evostudy.pipeline.optimizers.single._differential import De, Jso
from evostudy.pipeline.optimizers.single._fcmaes import BiteOpt, Crfmnes, Pgpe
from evostudy.pipeline.optimizers.single._fixed import Fixed
from evostudy.pipeline.optimizers.single._libraries import Nevergrad, Optuna, Pycma, Pymoo, Scipy
from evostudy.pipeline.optimizers.single._sampling import LatinHypercube, RandomSearch
from evostudy.pipeline.optimizers.single._user import parse_user_optimizer

__all__ = [
    "Auto",
    "BiteOpt",
    "Cmaes",
    "CoordinatedRetry",
    "Crfmnes",
    "De",
    "Fixed",
    "Jso",
    "LatinHypercube",
    "Nevergrad",
    "Optuna",
    "Pgpe",
    "Pycma",
    "Pymoo",
    "RandomSearch",
    "Scipy",
    "parse_user_optimizer",
]
