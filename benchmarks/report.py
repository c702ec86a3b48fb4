"""Time and memory to derive a bundle's tables, figures and report from its runs.

    python -m benchmarks.report [ARMSxPROBLEMSxSEEDS ...]

Each study is derived in a fresh process. Times are CPU seconds and include reading the runs from a
ZIP file, as a bundle holds them; the memory is the process's peak.
"""

import multiprocessing
import resource
import sys
import tempfile
import time
import zipfile
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np

from evostudy.pipeline.evidence._record import (
    ArmRecord,
    CellRecord,
    FinalRecord,
    ProblemRecord,
    StudyRecord,
)
from evostudy.pipeline.evidence.report import derive_files
from evostudy.pipeline.results import encode_manifest, encode_table, open_run

BUDGET = 20_000
IMPROVEMENTS = 450
"""Rows in a convergence log: about what the quickstart's BBOB runs write."""


class Case(NamedTuple):
    shape: str
    seconds: float | None = None
    megabytes: float | None = None
    grown_from: str | None = None
    """The case with a tenth of the runs."""


CASES = [
    Case("2x1x3", 1),
    Case("5x5x5", 3),
    Case("10x100x10", 12, 700),
    Case("30x100x3", 12, 700),
    Case("2x1x5000", 12, 700),
    Case("2x1000x5", 12, 700),
    Case("10x100x100", grown_from="10x100x10"),
]


def stored_run(random: np.random.Generator, skill: float) -> dict[str, bytes]:
    """A run that converges further, the more skill its arm has."""
    spent = np.append(np.sort(random.choice(BUDGET - 1, IMPROVEMENTS, replace=False)) + 1, BUDGET)
    best = 10 ** (3 - 12 * abs(random.normal(skill, 0.2)) * spent / BUDGET)
    point = random.uniform(size=10).tolist()
    manifest = {
        "schema_version": 1,
        "formulation": "single_objective",
        "requested_evaluations": BUDGET,
        "actual_evaluations": BUDGET,
        "elapsed_seconds": 0.02,
        "optimum": 0.0,
        "best": {"x": point, "y": float(best[-1])},
        "winner": {"x": point, "train": float(best[-1])},
        "artifacts": {"convergence": "convergence.csv"},
    }
    log = {"evaluations": spent, "elapsed_seconds": spent / 1e6, "best_quality": best}
    return {"run.json": encode_manifest(manifest), "convergence.csv": encode_table(log)}


def store_study(shape: str, archive: zipfile.ZipFile) -> StudyRecord:
    arms, problems, seeds = map(int, shape.split("x"))
    random, cells = np.random.default_rng(0), []
    for problem, arm, seed in np.ndindex(problems, arms, seeds):
        path = f"runs/{len(cells)}"
        cells.append(CellRecord(f"arm{arm}", f"f{problem}", seed + 1, path, path, attempts=1))
        for name, content in stored_run(random, (arm + 1) / arms).items():
            archive.writestr(f"{path}/{name}", content)
    return StudyRecord(
        name="benchmark",
        command="",
        config={},
        seeds=list(range(1, seeds + 1)),
        arms={cell.arm: ArmRecord("de", {}, {"evaluations": BUDGET}) for cell in cells},
        problems={cell.problem: ProblemRecord("function", {}, "", False) for cell in cells},
        protocol_digest="",
        cells=cells,
        final=FinalRecord("no_final_data", ""),
    )


def measure(shape: str) -> tuple[float, float, float]:
    """Seconds, peak megabytes, and the report's megabytes."""
    with tempfile.TemporaryFile() as file, zipfile.ZipFile(file, "w") as archive:
        record = store_study(shape, archive)
        started = time.process_time()
        files = derive_files(
            record, lambda run: open_run(run, lambda name: archive.read(f"{run}/{name}"))
        )
        seconds = time.process_time() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return (
        seconds,
        peak / (1e6 if sys.platform == "darwin" else 1e3),
        len(files["report.html"]) / 1e6,
    )


def beside(value: float, limit: float | None, unit: str) -> str:
    target = "" if limit is None else f" ({'<=' if value <= limit else 'MISSES'} {limit:.4g})"
    return f"{value:.4g} {unit}{target}".ljust(26)


def main() -> None:
    known, times = {case.shape: case for case in CASES}, {}
    print(f"{'arms x problems x seeds':26}{'time':26}{'memory':26}report")
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        for shape in sys.argv[1:] or known:
            case = known.get(shape, Case(shape))
            times[shape], peak, page = pool.submit(measure, shape).result()
            limit = 12 * times[case.grown_from] if case.grown_from in times else case.seconds
            figures = (times[shape], limit, "s"), (peak, case.megabytes, "MB"), (page, 10, "MB")
            print(f"{shape:26}{''.join(beside(*figure) for figure in figures)}", flush=True)


if __name__ == "__main__":
    main()
