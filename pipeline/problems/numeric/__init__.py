"""Problems over vectors of numbers.

A `NumericProblem` is the entry in a study; its `load` gives the `LoadedProblem` that a run
evaluates, and its `Outputs` name the objectives, constraints and descriptors.
A new kind is one subclass and a place in `NUMERIC_PROBLEMS`.
"""

from evostudy.pipeline.problems.numeric._bbob import Bbob
from evostudy.pipeline.problems.numeric._box import Coordinates, check_box
from evostudy.pipeline.problems.numeric._cartpole import Cartpole
from evostudy.pipeline.problems.numeric._classic import Rastrigin, Rosenbrock, Sphere
from evostudy.pipeline.problems.numeric._function import Function
from evostudy.pipeline.problems.numeric._gtop import Gtop
from evostudy.pipeline.problems.numeric._outputs import (
    Descriptor,
    Objective,
    Outputs,
    Reference,
    check_names,
)
from evostudy.pipeline.problems.numeric._problem import NumericProblem
from evostudy.pipeline.problems.numeric._trade_offs import Dtlz, Zdt

NUMERIC_PROBLEMS: dict[str, type[NumericProblem]] = {
    problem.kind: problem
    for problem in (Sphere, Rosenbrock, Rastrigin, Bbob, Gtop, Zdt, Dtlz, Cartpole, Function)
}

__all__ = [
    "NUMERIC_PROBLEMS",
    "Coordinates",
    "Descriptor",
    "Function",
    "NumericProblem",
    "Objective",
    "Outputs",
    "Reference",
    "check_box",
    "check_names",
]
