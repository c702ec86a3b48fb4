"""A quality-diversity run's results: `qd_archive.csv`, its niches and its indicators."""

import math
from pathlib import Path

import numpy as np

from evostudy.native.compiling import Floats, Integers
from evostudy.native.optimizers.map_elites import new_archive
from evostudy.native.optimizers.niches import Niches, locate
from evostudy.pipeline.methods import RunRequest
from evostudy.pipeline.optimizers.search import Search
from evostudy.pipeline.optimizers.sets._collection import (
    Collection,
    Columns,
    Members,
    Validation,
    cells,
    flags,
)
from evostudy.pipeline.results import Outcome, write_table

_ARCHIVE = "qd_archive.csv"
_CENTRES = "centers.csv"
_AXES = ("x", "y", "z")


class Elites(Collection):
    """An archive for a kernel to fill, and the record of how it filled."""

    def __init__(self, search: Search, niches: Niches) -> None:
        super().__init__(search)
        self._niches = niches
        self._count = len(niches.centres) or math.prod(niches.shape.tolist())
        self.archive = new_archive(self._count, search.dimension, search.problem.width)

    def observe(self) -> None:
        """Add a row to the convergence table."""
        archive, evaluations = self.archive, self._search.evaluations
        qualities = archive.costs[archive.occupied[: archive.filled[0]]]
        self._log(
            coverage=len(qualities) / self._count,
            qd_score=qd_score(qualities),
            best_quality=float(qualities.min()) if len(qualities) else None,
            invalid_fraction=(evaluations - int(archive.visits.sum())) / max(evaluations, 1),
        )

    def members(self) -> Members:
        """The elites, in the order of their niches."""
        elites = Members(*self.archive[:3]).take(self._occupied())
        return elites._replace(points=self.problem.rounded(elites.points))

    def outcome(self, request: RunRequest) -> Outcome:
        elites, niches = self.members(), self._niches
        best_first = np.argsort(elites.costs, stable=True)
        validation = self._validate(elites, best_first, request.budget)
        qualities = validation.qualities if self.problem.validate else elites.costs
        winner = None if np.isnan(qualities).all() else int(np.nanargmin(qualities))
        self._write_archive(request.folder, elites, validation, winner)

        outcome = self._conclude(request.folder, elites, validation, winner)
        outcome.formulation = "qd"
        outcome.artifacts["qd_archive"] = _ARCHIVE
        described = elites.values[:, niches.first_column :][:, : len(niches.lower)]
        outside = ((described < niches.lower) | (described > niches.upper)).any(axis=1)
        outcome.details["qd"] = {
            "archive": "grid" if len(niches.shape) else "cvt",
            **({"grid_shape": niches.shape.tolist()} if len(niches.shape) else {}),
            "capacity": self._count,
            "occupied": len(elites.costs),
            "elites_beyond_bounds": int(outside.sum()),
        }
        if len(niches.centres):
            self._write_centres(request.folder)
            outcome.artifacts["centers"] = _CENTRES
        return outcome

    def _occupied(self) -> Integers:
        return np.flatnonzero(self.archive.visits)

    def _write_archive(
        self, folder: Path, elites: Members, validation: Validation, winner: int | None
    ) -> None:
        occupied, tried = self._occupied(), validation.tried
        columns = {
            "niche_id": occupied,
            **self._grid_columns(occupied),
            "quality_train": elites.costs,
            "quality_validation": cells(validation.qualities),
            **self._named("descriptor_", elites.values, "_train"),
            **self._named("descriptor_", validation.values, "_validation"),
            "visit_count": self.archive.visits[occupied],
            "selected": flags(np.arange(len(occupied)) == winner),
            "selection_feasible": flags(~np.isnan(validation.qualities), tried),
            "retained_niche": flags(locate(self._niches, validation.values) == occupied, tried),
            **self._named("objective_", elites.values),
            **self._decisions(elites.points),
            **self._named("constraint_", elites.values),
        }
        write_table(folder / _ARCHIVE, columns)

    def _grid_columns(self, occupied: Integers) -> Columns:
        shape = self._niches.shape.tolist()
        indices = np.unravel_index(occupied, shape, order="F") if shape else ()
        names = (*_AXES, *range(len(_AXES) + 1, len(shape) + 1))
        return {f"grid_{name}": index.copy() for name, index in zip(names, indices, strict=False)}

    def _write_centres(self, folder: Path) -> None:
        niches, descriptors = self._niches, self.problem.outputs.descriptors
        centres = niches.lower + niches.centres * (niches.upper - niches.lower)
        columns = {d.column.column: x for d, x in zip(descriptors, centres.T.copy(), strict=True)}
        write_table(folder / _CENTRES, {"niche_id": np.arange(self._count), **columns})


def qd_score(qualities: Floats) -> float:
    """The sum of 1 / quality if all are positive, or else of the sizes of the negative ones."""
    with np.errstate(over="ignore"):
        terms = 1 / qualities if (qualities > 0).all() else -qualities[qualities < 0]
        return float(terms.sum())
