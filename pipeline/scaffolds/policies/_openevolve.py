"""OpenEvolve: a MAP-Elites grid on each of several islands, with migration round a ring."""

import math
from dataclasses import dataclass, field
from itertools import cycle
from typing import Annotated, NamedTuple

from msgspec import Meta

from evostudy.pipeline.scaffolds._policy import Policy
from evostudy.pipeline.scaffolds._population import Ranking
from evostudy.pipeline.scaffolds._program import Program, Selection
from evostudy.pipeline.scaffolds._scaffold import Natural, Scaffold, Several
from evostudy.pipeline.settings import Count, Probability

Cell = tuple[int, ...]
_REFERENCE_PROGRAMS = 20
_NEAR_BINS = 2


class _Shape(NamedTuple):
    """The cheap outline of a source text that the `diversity` axis compares."""

    length: int
    lines: int
    characters: frozenset[str]

    def distance(self, other: "_Shape") -> float:
        return (
            0.1 * abs(self.length - other.length)
            + 10 * abs(self.lines - other.lines)
            + 0.5 * len(self.characters ^ other.characters)
        )


class _Grid:
    """Bins each axis between the least and the greatest value seen so far."""

    def __init__(self, axes: tuple[str, ...], bins: int) -> None:
        self._bins = bins
        self._ranges = dict.fromkeys(axes, (math.inf, -math.inf))
        self._references: list[_Shape] = []

    def cell(self, program: Program) -> Cell:
        return tuple(self._bin(axis, self._value(axis, program)) for axis in self._ranges)

    def _value(self, axis: str, program: Program) -> float | None:
        source = program.source
        if axis in program.metrics or axis not in ("complexity", "diversity"):
            return program.metrics.get(axis)
        if axis == "complexity":
            return len(source)
        shape = _Shape(len(source), source.count("\n"), frozenset(source))
        if len(self._references) < _REFERENCE_PROGRAMS:
            self._references.append(shape)
        return sum(map(shape.distance, self._references)) / len(self._references)

    def _bin(self, axis: str, value: float | None) -> int:
        low, high = self._ranges[axis]
        if value is None:
            if low > high:
                raise ValueError(f"feature_dimensions: the seed has no metric called '{axis}'")
            return 0
        low, high = self._ranges[axis] = min(low, value), max(high, value)
        scaled = (value - low) / (high - low) if 0 < high - low < math.inf else 0.5
        return min(self._bins - 1, int(self._bins * scaled))


@dataclass
class _Island:
    members: Ranking = field(default_factory=Ranking)
    elites: dict[Cell, Program] = field(default_factory=dict)
    children: int = 0


class _OpenEvolvePolicy(Policy):
    settings: "OpenEvolve"

    def start(self, seed: Program) -> None:
        axes = self.settings.feature_dimensions
        enough_bins = math.ceil(self.settings.archive_size ** (1 / len(axes)))
        self._grid = _Grid(axes, max(self.settings.feature_bins, enough_bins))
        self._islands = [_Island() for _ in range(self.settings.islands)]
        self._turns = cycle(range(self.settings.islands))
        self._archive = Ranking()
        self._homes: dict[Program, tuple[int, Cell]] = {}
        self._migrants: set[Program] = set()
        self._last_migration = 0
        self._settle(seed, 0)

    def select(self) -> Selection:
        index = next(self._turns)
        members = self._islands[index].members
        draw = self.rng.random() - self.settings.exploration
        if not members:
            mode, parent = "borrowed", self.population.best
        elif draw < 0:
            mode, parent = "exploration", self.rng.choice(members)
        elif draw < self.settings.exploitation:
            local = [program for program in self._archive if program in members]
            mode, parent = "exploitation", self.rng.choice(local or self._archive)
        else:
            # Lifted so that negative scores keep their order, instead of all weighing the same.
            floor = min(0.0, members[-1].score)
            weights = [max(program.score - floor, 0.001) for program in members]
            mode, parent = "weighted", self.rng.choices(members, weights)[0]
        details = {"island": index, "cell": self._homes[parent][1]}
        return Selection(parent, self._context(parent, index), mode, details=details)

    def offer(self, child: Program) -> None:
        index = child.origin.details["island"]
        self._settle(child, index)
        island = self._islands[index]
        island.children += 1
        if island.children - self._last_migration >= self.settings.migration_interval:
            self._last_migration = island.children
            self._migrate()

    def _context(self, parent: Program, index: int) -> list[Program]:
        """The island's best, some elites of cells near the parent's, and some others."""
        island, home = self._islands[index], self._homes[parent][1]
        shown = island.members.top(self.settings.top_programs, without=[parent])
        near = [
            elite
            for cell, elite in island.elites.items()
            if all(abs(a - b) <= _NEAR_BINS for a, b in zip(cell, home, strict=True))
        ]
        wanted = (near, self.settings.inspirations), (island.members, self.settings.other_programs)
        for pool, count in wanted:
            drawn = self.rng.sample(pool, min(len(pool), count + len(shown) + 1))
            shown += [p for p in drawn if p is not parent and p not in shown][:count]
        return shown

    def _settle(self, program: Program, index: int) -> None:
        island, cell = self._islands[index], self._grid.cell(program)
        occupant = island.elites.get(cell)
        takes_cell = occupant is None or program.score > occupant.score
        location = {"island": index, "cell": cell}
        self.population.admit(program, location, "elite" if takes_cell else "member")
        self._homes[program] = index, cell
        island.members.add(program)
        if takes_cell:
            if occupant is not None:
                self._evict(occupant, "displaced")
            island.elites[cell] = program
        self._archive.add(program)
        if len(self._archive) > self.settings.archive_size:
            self._archive.discard(self._archive[-1])
        if len(self.population) > self.settings.population_size:
            self._evict(self._most_dispensable(program), "population_full")

    def _most_dispensable(self, newcomer: Program) -> Program:
        """The weakest program without a cell, or else the weakest."""
        weakest_first = self.population[:0:-1]  # Without the best.
        spare = (p for p in weakest_first if p is not newcomer and not self._is_elite(p))
        return next(spare, None) or next(p for p in weakest_first if p is not newcomer)

    def _is_elite(self, program: Program) -> bool:
        index, cell = self._homes[program]
        return self._islands[index].elites.get(cell) is program

    def _evict(self, program: Program, reason: str) -> None:
        index, cell = self._homes[program]
        if self._is_elite(program):
            del self._islands[index].elites[cell]
        self._islands[index].members.discard(program)
        self._archive.discard(program)
        del self._homes[program]
        self.population.evict(program, reason)

    def _migrate(self) -> None:
        size = len(self._islands)
        leaving = [
            (index, program)
            for index, island in enumerate(self._islands)
            for program in island.members.top(
                max(1, int(self.settings.migration_rate * len(island.members)))
            )
            if program not in self._migrants
        ]
        for origin, program in leaving:
            for index in sorted({(origin + 1) % size, (origin - 1) % size} - {origin}):
                is_there = any(p.source == program.source for p in self._islands[index].members)
                if program in self.population and not is_there:
                    migrant = self.population.copy(program, {"island": index})
                    self._migrants.add(migrant)
                    self._settle(migrant, index)


class OpenEvolve(Scaffold, frozen=True, kw_only=True):
    """MAP-Elites on islands, with migration."""

    name = "openevolve"
    policy = _OpenEvolvePolicy

    attempts: Several = 1
    islands: Several = 5
    """How many populations take turns."""
    population_size: Annotated[int, Meta(ge=2)] = 1000
    """The most programs on all islands together."""
    archive_size: Count = 100
    """How many of the best programs exploitation draws from."""
    feature_dimensions: Annotated[tuple[str, ...], Meta(min_length=1)] = ("complexity", "diversity")
    """The grid's axes: `complexity`, `diversity`, or the evaluator's metrics."""
    feature_bins: Count = 10
    """Cells along each axis; more, if the archive would not fit the grid."""
    exploration: Probability = 0.2
    """The share of parents drawn uniformly from their island."""
    exploitation: Probability = 0.7
    """The share drawn from the archive. The rest are drawn by score."""
    migration_interval: Count = 50
    """How many children an island gets between migrations."""
    migration_rate: Probability = 0.1
    """The share of each island's best that is copied to its neighbours."""
    top_programs: Natural = 3
    """How many of the island's best a prompt shows."""
    other_programs: Natural = 2
    """How many of its members it shows at random."""
    inspirations: Natural = 2
    """How many elites it shows from cells near the parent's."""

    def __post_init__(self) -> None:
        if self.exploration + self.exploitation > 1 + 1e-9:
            raise ValueError("exploration and exploitation are shares that add up to at most 1")
