"""The tables and figures that runs add of their own, brought together for the bundle."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow as pa

from evostudy.pipeline.evidence.report._csv import table_of
from evostudy.pipeline.evidence.report._names import FileNames
from evostudy.pipeline.evidence.report.analysis._contest import Contest
from evostudy.pipeline.evidence.report.analysis._trial import Trial
from evostudy.pipeline.evidence.report.drawing import Chart, Layered
from evostudy.pipeline.results import CELL_COLUMNS, SCHEMA_TABLES, figure_marks

MAX_FIGURES = 100
MAX_TABLE_BYTES = 16 << 20
"""In memory. Past this, a combined table holds only the representative runs that fit."""
MAX_TABLES = 64


class FinalMetricRow(NamedTuple):
    """One of the numbers that the final test returned beside a winner's value."""

    arm: str
    problem: str
    seed: int
    metric: str
    value: float


class CombinedRow(NamedTuple):
    table: str
    runs: int
    """Those that have the table."""
    runs_included: int
    rows: int


@dataclass
class _Pile:
    """Blocks of rows, for as long as they fit."""

    blocks: list[pa.Table] = field(default_factory=list)
    size: int = 0

    @property
    def is_whole(self) -> bool:
        return self.size <= MAX_TABLE_BYTES

    def add(self, block: pa.Table) -> None:
        self.size += block.nbytes
        if self.is_whole:
            self.blocks.append(block)


@dataclass
class _Combined:
    runs: int = 0
    every: _Pile = field(default_factory=_Pile)
    representative: _Pile = field(default_factory=_Pile)

    @property
    def blocks(self) -> list[pa.Table]:
        return (self.every if self.every.is_whole else self.representative).blocks


class ExtraEvidence:
    """Collects from one problem's runs at a time."""

    def __init__(self) -> None:
        self.charts: list[Chart] = []
        self.undrawn = 0
        self._final_metrics: list[FinalMetricRow] = []
        self._combined: dict[str, _Combined] = {}
        self._names = FileNames()

    def add(self, contest: Contest) -> None:
        for trials in contest.trials.values():
            self._final_metrics += [
                FinalMetricRow(cell.arm, cell.problem, cell.seed, *metric)
                for cell in (trial.cell for trial in trials)
                for metric in (cell.final.metrics.items() if cell.final else ())
            ]
            offering = [trial for trial in trials if trial.completed and trial.manifest.extras]
            if not offering:
                continue
            representative = sorted(offering, key=_standing)[len(offering) // 2]
            for trial in offering:
                self._add_tables(trial, trial is representative)
            if representative.arm.excluded is None:
                self._add_figures(representative)

    @property
    def contents(self) -> list[CombinedRow]:
        return [
            CombinedRow(name, found.runs, len(found.blocks), sum(map(len, found.blocks)))
            for name, found in sorted(self._combined.items())
        ]

    def tables(self) -> dict[str, pa.Table]:
        """By name; some may be empty. `combined` says how complete each `combined/NAME` is."""
        tables = {
            f"combined/{name}": _concatenate(found.blocks)
            for name, found in sorted(self._combined.items())
            if found.blocks
        }
        return {
            "final_metrics": table_of(FinalMetricRow, self._final_metrics),
            "combined": table_of(CombinedRow, self.contents),
            **tables,
        }

    def _add_tables(self, trial: Trial, is_representative: bool) -> None:
        assert trial.manifest.extras is not None
        own = [role for role in SCHEMA_TABLES if role in trial.manifest.links]
        for role in dict.fromkeys([*own, *trial.manifest.extras.tables]):
            found = self._combined.setdefault(role, _Combined())
            found.runs += 1
            piles = [found.every, found.representative] if is_representative else [found.every]
            has_room = role in list(self._combined)[:MAX_TABLES]
            if trial.run and has_room and any(pile.is_whole for pile in piles):
                block = _labelled(trial.run.table(role), trial)
                for pile in piles:
                    pile.add(block)

    def _add_figures(self, trial: Trial) -> None:
        assert trial.manifest.extras is not None
        cell = trial.cell
        for figure in trial.manifest.extras.figures:
            if len(self.charts) == MAX_FIGURES or trial.run is None:
                self.undrawn += 1
                continue
            spec = Layered(
                name=self._names.claim(f"extra-{figure.name}-{cell.problem}-{cell.arm}"),
                title=figure.title or figure.name,
                run=f"{cell.problem}: {cell.arm}, seed {cell.seed}",
                figure=figure,
            )
            self.charts.append(Chart(spec, figure_marks(figure, trial.run.table)))


def _standing(trial: Trial) -> tuple[float, int]:
    """The value that selected the winner. Final scores play no part."""
    if (winner := trial.manifest.winner) is None:
        return math.inf, trial.cell.seed
    return winner.train if winner.validation is None else winner.validation, trial.cell.seed


def _labelled(table: pa.Table, trial: Trial) -> pa.Table:
    own = {name: table[name] for name in table.column_names if name not in CELL_COLUMNS}
    cell = {name: pa.repeat(getattr(trial.cell, name), len(table)) for name in CELL_COLUMNS}
    return pa.table(cell | own)


def _concatenate(blocks: list[pa.Table]) -> pa.Table:
    """A column that a run lacks is empty there. One whose type varies is numbers or else text."""
    kinds: dict[str, set[pa.DataType]] = {}
    for column in (column for block in blocks for column in block.schema):
        kinds.setdefault(column.name, set()).update({column.type} - {pa.null()})
    common = {
        name: pa.float64() if found <= {pa.int64(), pa.float64()} else pa.string()
        for name, found in kinds.items()
        if len(found) > 1
    }
    schemas = [pa.schema((c.name, common.get(c.name, c.type)) for c in b.schema) for b in blocks]
    alike = [block.cast(schema, safe=False) for block, schema in zip(blocks, schemas, strict=True)]
    return pa.concat_tables(alike, promote_options="default")
