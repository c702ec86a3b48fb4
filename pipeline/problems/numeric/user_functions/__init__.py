"""Turns the user's functions into one row of values: as Python always, compiled when safe.

Compiling never changes what a function means. Four layers see to that:

1. `_freezing` admits only functions that depend on nothing but `x` and constants.
2. `_checked_compiler` refuses types whose arithmetic differs in Numba, and adds bounds and overflow
   checks.
3. A point at which the compiled code raises, or meets an invalid operation, goes to Python.
4. `_compiling` compares the two at probe points, and at the points that a run would report.
"""

from evostudy.pipeline.problems.numeric.user_functions._compiling import compile_parts
from evostudy.pipeline.problems.numeric.user_functions._freezing import is_users
from evostudy.pipeline.problems.numeric.user_functions._own_numba import (
    load_function,
    numba_random_state,
)
from evostudy.pipeline.problems.numeric.user_functions._parts import Part, join_parts

__all__ = ["Part", "compile_parts", "is_users", "join_parts", "load_function", "numba_random_state"]
