"""A formula for noisy measurements that the program never sees."""

import math
import statistics
from typing import ClassVar

from evostudy.pipeline.problems.programs._evaluation import Evaluation, scored
from evostudy.pipeline.problems.programs._task import Split
from evostudy.pipeline.problems.programs.bundled._bundled import (
    BundledProblem,
    Candidate,
    require_finite,
)
from evostudy.pipeline.problems.programs.bundled._datasets import oscillator_measurements

_INPUTS = ("position", "velocity", "time")
_SHOWN_MISSES = 8


class SymbolicRegression(BundledProblem, frozen=True):
    """Evolve a formula for a nonlinear oscillator's acceleration, from noisy measurements."""

    kind: ClassVar[str] = "symbolic_regression"
    has_splits: ClassVar[bool] = True
    statement: ClassVar[str] = """\
Find a formula for the acceleration of a driven, damped, nonlinear oscillator.
`acceleration(position, velocity, time)` takes three numbers and returns one. Position and velocity
lie between -2 and 2, and time between 0 and 10. The program has no access to the measurements.
The score is R squared on noisy measurements: 1 is a perfect fit, and a poor fit is negative.
The winner is tested on other measurements, so prefer a short law to a table of cases."""

    def score(self, candidate: Candidate, split: Split) -> Evaluation:
        inputs, measured = oscillator_measurements(split)
        predicted = candidate.ask("acceleration", inputs, float)
        require_finite(predicted)
        misses = [truth - guess for truth, guess in zip(measured, predicted, strict=True)]
        squared_error = sum(miss * miss for miss in misses) / len(misses)
        mean = statistics.fmean(measured)
        variance = statistics.fmean((truth - mean) ** 2 for truth in measured)
        return scored(
            1 - squared_error / variance,
            {"root_mean_squared_error": math.sqrt(squared_error)},
            _describe_misses(inputs, misses) if split == "train" else "",
        )


def _describe_misses(inputs: list[tuple[float, ...]], misses: list[float]) -> str:
    worst = sorted(zip(misses, inputs, strict=True), key=lambda pair: -abs(pair[0]))
    lines = [f"Largest misses (measured less predicted) at ({', '.join(_INPUTS)}):"]
    lines += [f"{miss:+.3g} at {point}" for miss, point in worst[:_SHOWN_MISSES]]
    return "\n".join(lines)
