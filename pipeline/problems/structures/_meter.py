"""Counts the evaluations of a refinement, whichever solver makes them."""

import math
import time
from collections.abc import Callable


class OutOfBudget(BaseException):
    """Ends a refinement that asks for too much. An `except Exception` cannot swallow this."""


class Meter:
    """Each call of a function from `count` is one evaluation."""

    def __init__(self, allowed: int, seconds: float = math.inf) -> None:
        self.evaluations: int | None = None
        """Unknown until a function is counted."""
        self._allowed = allowed
        self._deadline = time.monotonic() + seconds

    @property
    def remaining(self) -> int:
        return self._allowed - (self.evaluations or 0)

    def count[**P, T](self, function: Callable[P, T]) -> Callable[P, T]:
        """The same function, which raises `OutOfBudget` once evaluations or time are used up."""
        self.evaluations = self.evaluations or 0

        def counted(*arguments: P.args, **keywords: P.kwargs) -> T:
            if self.remaining < 1 or time.monotonic() > self._deadline:
                raise OutOfBudget
            self.evaluations = (self.evaluations or 0) + 1
            return function(*arguments, **keywords)

        return counted
