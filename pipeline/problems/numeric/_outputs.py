"""What one evaluation of a problem gives: objectives, constraints and behaviour descriptors."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass

from evostudy.pipeline.results import Column
from evostudy.pipeline.settings import Settings

MAX_OBJECTIVES = 32
MAX_DESCRIPTORS = 32
MAX_HYPERVOLUME_OBJECTIVES = 6
"""The time for an exact hypervolume grows exponentially with the objectives."""

_NAME = re.compile(r"[A-Za-z0-9_]{1,64}")
_LARGEST = 1e99


class Objective(Settings, frozen=True):
    """A value to minimize."""

    name: str
    label: str | None = None
    unit: str | None = None

    @property
    def column(self) -> Column:
        return Column(f"objective_{self.name}", self.label or self.name, self.unit)


class Descriptor(Settings, frozen=True):
    """A measure of behaviour, and the range of it that an archive divides into niches."""

    name: str
    lower: float
    upper: float
    label: str | None = None
    unit: str | None = None

    def __post_init__(self) -> None:
        if not -_LARGEST < self.lower < self.upper < _LARGEST:
            raise ValueError(f"the descriptor '{self.name}' needs finite bounds, lower below upper")

    @property
    def column(self) -> Column:
        bounds = float(self.lower), float(self.upper)
        return Column(f"descriptor_{self.name}", self.label or self.name, self.unit, bounds)


class Reference(Settings, frozen=True):
    """What fronts are measured against, in the objectives' own units."""

    point: tuple[float, ...]
    """The far corner of the hypervolume: worse in every objective than any point of interest."""
    front: str | None = None
    """For IGD+: a CSV file with a column for each objective, or `analytic` for a known front."""


@dataclass(frozen=True, kw_only=True)
class Outputs:
    """The named parts of a problem's row of values, in their order. Raises `ValueError`."""

    objectives: tuple[Objective, ...] = (Objective("value"),)
    constraints: tuple[str, ...] = ()
    descriptors: tuple[Descriptor, ...] = ()
    weights: tuple[float, ...] | None = None
    """A point's *quality* is this weighted sum of its objectives; without weights, their sum."""
    reference: Reference | None = None

    def __post_init__(self) -> None:
        count = len(self.objectives)
        if not 1 <= count <= MAX_OBJECTIVES:
            raise ValueError(f"a problem has 1 to {MAX_OBJECTIVES} objectives, not {count}")
        if len(self.descriptors) > MAX_DESCRIPTORS:
            raise ValueError(f"a problem has at most {MAX_DESCRIPTORS} descriptors")
        check_names("objective", [objective.name for objective in self.objectives])
        check_names("constraint", self.constraints)
        check_names("descriptor", [descriptor.name for descriptor in self.descriptors])
        if self.weights is not None:
            _check_per_objective("'weights'", self.weights, count)
            if min(self.weights) < 0 or not any(self.weights):
                raise ValueError(
                    "'weights' must be zero or more, and not all zero; "
                    "to maximize a value, return its negative"
                )
        if self.reference is not None:
            if not 2 <= count <= MAX_HYPERVOLUME_OBJECTIVES:
                raise ValueError(
                    f"a 'reference' needs 2 to {MAX_HYPERVOLUME_OBJECTIVES} objectives, not {count}"
                )
            _check_per_objective("the reference's 'point'", self.reference.point, count)

    @property
    def columns(self) -> list[str]:
        """What tables call the values of a row."""
        return [
            *(objective.column.column for objective in self.objectives),
            *(f"constraint_{name}" for name in self.constraints),
            *(descriptor.column.column for descriptor in self.descriptors),
        ]

    @property
    def effective_weights(self) -> tuple[float, ...]:
        return self.weights or (1.0,) * len(self.objectives)

    @property
    def has_scalar(self) -> bool:
        """Whether the problem itself says which of any two points is better."""
        return len(self.objectives) == 1 or self.weights is not None


def check_names(noun: str, names: Iterable[str]) -> None:
    """Raise `ValueError` unless each can be part of a column's name."""
    seen = set()
    for name in names:
        if not _NAME.fullmatch(name):
            raise ValueError(
                f"the {noun} {name!r:.80} names a column: use 1 to 64 letters, digits or _"
            )
        if name in seen:
            raise ValueError(f"the {noun} '{name}' is listed twice")
        seen.add(name)


def _check_per_objective(subject: str, numbers: tuple[float, ...], count: int) -> None:
    if len(numbers) != count:
        raise ValueError(f"{subject} has {len(numbers)} numbers for {count} objectives")
    if not all(map(math.isfinite, numbers)):
        raise ValueError(f"{subject} must be finite, not {list(numbers)}")
