"""Scores a frozen winner with a `Function`'s `final`."""

import math
from pathlib import Path

import numpy as np

from evostudy.native.costs import VALID_BELOW
from evostudy.pipeline.problems.numeric._function import Function
from evostudy.pipeline.problems.numeric.loaded import as_numbers, quality_of
from evostudy.pipeline.results import FinalScore, Winner


def score_final(settings: Function, root: Path, winner: Winner) -> FinalScore:
    assert settings.final is not None
    result = settings.load_function(root, settings.final)(np.array(winner.x, dtype=float))
    if not isinstance(result, dict) and len(as_numbers(result, None, settings.final)) > 1:
        return _score_row(
            settings, as_numbers(result, len(settings.returned_columns), settings.final)
        )
    named = result if isinstance(result, dict) else {"value": result}
    if "value" not in named:
        raise TypeError(f"{settings.final} returned a dict without the key 'value'")
    numbers = {str(key): as_numbers(item, 1, settings.final)[0] for key, item in named.items()}
    value = numbers.pop("value")
    metrics = {key: number for key, number in numbers.items() if math.isfinite(number)}
    if -math.inf < value < VALID_BELOW:
        return FinalScore(value, metrics)
    return FinalScore(None, metrics, error=f"{settings.final} returned {value}")


def _score_row(settings: Function, numbers: list[float]) -> FinalScore:
    """For a `final` that returns what `objective` does."""
    names, columns = settings.row_names, list(settings.returned_columns)
    row = np.zeros(len(names))
    row[columns] = numbers
    metrics = {names[i]: float(row[i]) for i in columns if math.isfinite(row[i])}
    if (quality := quality_of(settings.outputs(), row)) is None:
        return FinalScore(None, metrics, error=f"invalid or infeasible: {numbers}")
    return FinalScore(quality, metrics)
