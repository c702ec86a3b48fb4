"""Our own tasks. A program only returns data; the caller's process checks and scores it.

Each module holds one task's rules, which a scaffold may show to its model. What neither model nor
program may know is in `_datasets`, and the programs that the search starts from are in `seeds/`.
"""

from evostudy.pipeline.problems.programs.bundled._bin_packing import BinPacking
from evostudy.pipeline.problems.programs.bundled._circle_packing import CirclePacking
from evostudy.pipeline.problems.programs.bundled._heilbronn import Heilbronn
from evostudy.pipeline.problems.programs.bundled._symbolic_regression import SymbolicRegression

BUNDLED_PROBLEMS = (CirclePacking, Heilbronn, SymbolicRegression, BinPacking)

__all__ = ["BUNDLED_PROBLEMS"]
