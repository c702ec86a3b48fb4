"""Runs in IOHprofiler's format, for IOHanalyzer and iohinspector."""

import json
import zipfile
from typing import IO, Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

from evostudy.pipeline.evidence.report._names import FileNames
from evostudy.pipeline.evidence.report.analysis import (
    BEST,
    EVALUATIONS,
    HYPERVOLUME,
    OBJECTIVE,
    Contest,
    Trial,
    spending,
)

NO_VALUE = 1e99
"""Stands for a failure, or for nothing feasible yet: the format has no empty value."""

_FORMAT_VERSION = "0.3.18"
_FIRST_CUSTOM_ID = 1001
_ROWS = csv.WriteOptions(include_header=False, delimiter=" ")


class IohArchive:
    """A ZIP file with a folder for each arm. Excluded arms and Pareto fronts are left out."""

    def __init__(self, sink: IO[bytes], arms: list[str]) -> None:
        # Not compressed, since the bytes would then depend on the version of zlib.
        self._archive = zipfile.ZipFile(sink, "w")
        self._folders = dict(zip(arms, map(FileNames().claim, arms), strict=True))
        self._problem_names = FileNames()
        self._custom_id = _FIRST_CUSTOM_ID

    def add(self, contest: Contest) -> None:
        if contest.metric == HYPERVOLUME:
            return
        settings, is_bbob = contest.problem.settings, contest.problem.kind == "bbob"
        function = settings["function"] if is_bbob else self._custom_id
        self._custom_id += not is_bbob
        stem = f"f{function}_{self._problem_names.claim(contest.name)}"
        dimension = _dimension(contest)
        data_path = f"data_{stem}/IOHprofiler_f{function}_DIM{dimension}.dat"
        for arm, trials in contest.entrants.items():
            blocks, runs = zip(*(_describe_run(contest, trial) for trial in trials), strict=True)
            index = {
                "version": _FORMAT_VERSION,
                "suite": "BBOB" if is_bbob else "evostudy",
                "function_id": function,
                "function_name": f"f{function}" if is_bbob else contest.name,
                "maximization": contest.problem.is_program,
                "algorithm": {"name": arm, "info": trials[0].arm.method},
                "attributes": ["evaluations", "raw_y"],
                "scenarios": [{"dimension": dimension, "path": data_path, "runs": runs}],
            }
            self._write(arm, f"IOHprofiler_{stem}.json", json.dumps(index).encode())
            self._write(arm, data_path, b"".join(blocks))

    def close(self) -> None:
        self._archive.close()

    def _write(self, arm: str, path: str, content: bytes) -> None:
        entry = zipfile.ZipInfo(f"{self._folders[arm]}/{path}")
        entry.create_system, entry.external_attr = 3, 0o644 << 16  # Unix, wherever this runs.
        self._archive.writestr(entry, content)


def _dimension(contest: Contest) -> int:
    bests = (trial.manifest.best for trials in contest.trials.values() for trial in trials)
    return next((len(best.x) for best in bests if best and best.x), 1)


def _describe_run(contest: Contest, trial: Trial) -> tuple[bytes, dict[str, Any]]:
    """A run's block of the data file, and its entry in the index."""
    best = trial.log.get(BEST, np.empty(0)) if trial.completed else np.empty(0)
    logged = spending(trial, EVALUATIONS, len(best))[: len(best)]
    # Readers take a row at evaluation 1 for the start of a run, so there must be exactly one.
    start = logged.searchsorted(1, "right")
    evaluations = np.concatenate(([1], logged[start:])).astype(np.int64)
    values = np.concatenate(([np.inf], best))[start:]
    raw = np.clip(contest.scale_of(OBJECTIVE).show(values), -NO_VALUE, NO_VALUE)

    sink = pa.BufferOutputStream()
    sink.write(b"evaluations raw_y\n")
    csv.write_csv(pa.record_batch([evaluations, raw], ["evaluations", "raw_y"]), sink, _ROWS)
    found, point = int(values.argmin()), trial.manifest.best
    entry = {
        "instance": contest.problem.settings["instance"] if contest.problem.kind == "bbob" else 1,
        "evals": trial.total(EVALUATIONS) or int(evaluations[-1]),
        "best": {
            "evals": int(evaluations[found]),
            "y": float(raw[found]),
            "x": point.x if point and point.x else [],
        },
    }
    return sink.getvalue().to_pybytes(), entry
