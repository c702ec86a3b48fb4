"""The 24 noiseless BBOB functions, from `ioh`."""

import itertools
import math
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evostudy.pipeline.problems import Problem
from evostudy.pipeline.problems.numeric._box import Box
from evostudy.pipeline.problems.numeric._problem import NumericProblem

if TYPE_CHECKING:
    from evostudy.pipeline.problems.numeric.loaded import LoadedProblem

Selection = int | list[int] | str
"""A number, a list, or text such as `1-5,8`."""

_MAX_SUITE = 100_000
_RANGES = {"function": (1, 24), "instance": (1, 100_000), "dimension": (2, 1000)}


class Bbob(NumericProblem, frozen=True):
    """The 24 noiseless BBOB functions: one, or with lists and ranges a suite."""

    kind = "bbob"

    dimension: Selection
    """2 to 1,000. Here and below, a list or a text such as `1-5,8` makes a suite."""
    function: Selection = "all"
    """1 to 24."""
    instance: Selection = 1
    """1 to 100,000."""

    def __post_init__(self) -> None:
        if (size := math.prod(len(self._chosen(key)) for key in _RANGES)) > _MAX_SUITE:
            raise ValueError(f"this suite has {size:,} problems; the limit is {_MAX_SUITE:,}")

    def expand(self) -> dict[str, Problem]:
        # A list of one also gets its suffix, so that adding to the list renames nothing.
        listed = [not isinstance(getattr(self, key), int) for key in _RANGES]
        problems: dict[str, Problem] = {}
        for function, instance, dimension in itertools.product(*map(self._chosen, _RANGES)):
            parts = (f"_f{function}", f"_i{instance}", f"_d{dimension}")
            suffix = "".join(itertools.compress(parts, listed))
            problems[suffix] = Bbob(dimension=dimension, function=function, instance=instance)
        return problems

    def bounds(self) -> Box:
        (dimension,) = self._chosen("dimension")
        return [-5.0] * dimension, [5.0] * dimension

    def load(self, root: Path) -> "LoadedProblem":
        import ioh
        import numpy as np

        from evostudy.pipeline.problems.numeric.loaded import LoadedProblem

        (function,), (instance,), (dimension,) = map(self._chosen, _RANGES)
        problem: Any = ioh.get_problem(function, instance, dimension, ioh.ProblemClass.BBOB)
        return LoadedProblem(
            lower=np.array(problem.bounds.lb),
            upper=np.array(problem.bounds.ub),
            evaluate=problem,
            vectorized=True,
            library="ioh",
            optimum=problem.optimum.y,
        )

    def _chosen(self, key: str) -> list[int]:
        selection, (least, most) = getattr(self, key), _RANGES[key]
        if key == "function" and selection == "all":
            selection = f"{least}-{most}"
        items = selection if isinstance(selection, list) else str(selection).split(",")
        numbers: dict[int, None] = {}
        for item in items or [""]:
            span = re.fullmatch(r"\s*(\d{1,9})\s*(?:-\s*(\d{1,9})\s*)?", str(item))
            if not span or not least <= int(span[1]) <= int(span[2] or span[1]) <= most:
                raise ValueError(
                    f"'{key}' is {selection!r}; give a number from {least} to {most}, "
                    f"a list of them or a range such as {least}-{least + 3}"
                )
            numbers.update(dict.fromkeys(range(int(span[1]), int(span[2] or span[1]) + 1)))
        return list(numbers)
