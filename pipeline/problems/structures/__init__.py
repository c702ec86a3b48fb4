"""Problems whose solutions are discrete structures, judged at two levels of fidelity.

A user's `StructureModel` says which structures exist and how to vary them. For each one it gives a
`Proxy` (L0), which is cheap, has continuous parameters to tune and proves nothing. A few are then
refined (L1), and only a `Refinement` within the threshold counts as feasible.
"""

from collections.abc import Mapping

from evostudy.pipeline.problems import Problem
from evostudy.pipeline.problems.structures._meter import Meter, OutOfBudget
from evostudy.pipeline.problems.structures._model import Proxy, Refinement, StructureModel
from evostudy.pipeline.problems.structures._problem import L0, L1, Diversity, StructureProblem

STRUCTURE_PROBLEMS: Mapping[str, type[Problem]] = {StructureProblem.kind: StructureProblem}

__all__ = [
    "L0",
    "L1",
    "STRUCTURE_PROBLEMS",
    "Diversity",
    "Meter",
    "OutOfBudget",
    "Proxy",
    "Refinement",
    "StructureModel",
    "StructureProblem",
]
