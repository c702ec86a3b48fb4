"""The checked study, and the identity of its cells."""

import hashlib
import shlex
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import msgspec

from evostudy.pipeline.methods import Budget, Method
from evostudy.pipeline.problems import Problem
from evostudy.pipeline.redaction import is_secret_override, redact
from evostudy.pipeline.settings import deciding_fields
from evostudy.pipeline.study._file import StudyFile, check_cell_count


def digest_of(value: object) -> str:
    """SHA-256 of plain data, whatever the order of its keys."""
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()


@dataclass(frozen=True)
class _Member:
    """An arm or a problem, under its name in the study."""

    name: str
    entry: str
    """Its key under `arms` or `problems`. A suite or a sweep makes several members of one entry."""

    @cached_property
    def definition(self) -> dict[str, Any]:
        """All that it contributes to a result."""
        raise NotImplementedError

    @cached_property
    def digest(self) -> str:
        return digest_of(self.definition)

    @cached_property
    def recorded(self) -> dict[str, Any]:
        """What a manifest says about it."""
        return dict(redact({"name": self.name, **self.definition}))


@dataclass(frozen=True)
class StudyProblem(_Member):
    spec: Problem
    sources: dict[str, str]
    """SHA-256 of the user's files, by path from the study file."""
    kernels: dict[str, str]
    """SHA-256 of our own compiled modules that those files import."""

    @cached_property
    def definition(self) -> dict[str, Any]:
        return {
            "kind": self.spec.kind,
            "version": self.spec.version,
            "settings": deciding_fields(self.spec),
            "sources": self.sources,
            **({"kernels": self.kernels} if self.kernels else {}),
        }


@dataclass(frozen=True)
class Arm(_Member):
    method: Method
    budget: Budget
    sources: dict[str, str]
    problems: tuple[str, ...]
    excluded: str | None = None

    @cached_property
    def definition(self) -> dict[str, Any]:
        return {
            "method": self.method.name,
            "version": self.method.version,
            "parameters": deciding_fields(self.method),
            "budget": deciding_fields(self.budget),
            "sources": self.sources,
        }


@dataclass(frozen=True)
class Cell:
    """One arm on one problem with one seed."""

    arm: Arm
    problem: StudyProblem
    seed: int

    @cached_property
    def id(self) -> str:
        """The digest of all that decides the result. Names, order and storage are no part of it."""
        parts = f"{self.arm.digest}:{self.problem.digest}:{self.seed}"
        return hashlib.sha256(parts.encode()).hexdigest()

    @property
    def budget(self) -> Budget:
        return self.arm.budget.on(self.problem.spec)

    def __str__(self) -> str:
        return f"{self.arm.name} on {self.problem.name}, seed {self.seed}"


@dataclass(frozen=True)
class Study:
    """A study that has passed every check."""

    reference: str
    """The name or path by which it was asked for."""
    overrides: tuple[str, ...]
    root: Path
    settings: StudyFile
    storage_url: str
    seeds: tuple[int, ...]
    problems: dict[str, StudyProblem]
    arms: dict[str, Arm]

    def __post_init__(self) -> None:
        check_cell_count(len(self.seeds) * sum(len(arm.problems) for arm in self.arms.values()))

    @property
    def name(self) -> str:
        return self.settings.name

    def cells_of(self, arm: Arm) -> list[Cell]:
        return [
            Cell(arm, self.problems[name], seed) for name in arm.problems for seed in self.seeds
        ]

    @property
    def arm_entries(self) -> list[str]:
        return list(dict.fromkeys(arm.entry for arm in self.arms.values()))

    @property
    def public_overrides(self) -> list[str]:
        """The overrides that may be recorded."""
        return [override for override in self.overrides if not is_secret_override(override)]

    def command(self, verb: str = "run") -> str:
        """The command line for this study, with any credential masked."""
        overrides = [
            f"{override.partition('=')[0]}=***" if is_secret_override(override) else override
            for override in self.overrides
        ]
        return shlex.join(["evostudy", verb, self.reference, *overrides])

    @cached_property
    def protocol_digest(self) -> str:
        """Covers all that is fixed before any result is seen."""
        arms = {
            name: [arm.digest, sorted(arm.problems), arm.excluded is None]
            for name, arm in self.arms.items()
        }
        problems = {name: problem.digest for name, problem in self.problems.items()}
        return digest_of([arms, problems, sorted(self.seeds), self.settings.analysis])

    def with_seeds(self, further: list[int]) -> Self:
        """The same study with more seeds."""
        return replace(self, seeds=tuple(dict.fromkeys([*self.seeds, *further])))
