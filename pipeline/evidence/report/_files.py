"""The derived files of a bundle."""

import html
import io
import math
import statistics
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import pyarrow as pa
from pyarrow import parquet

from evostudy.pipeline.evidence._record import StudyRecord
from evostudy.pipeline.results import Run, encode_table

PLOTTING_PACKAGES = ("matplotlib", "fonttools")


def derive_files(
    record: StudyRecord, open_run: Callable[[str], Run], figures: bool = True
) -> dict[str, bytes]:
    """Every derived file, by its path in the bundle."""
    rows: list[dict[str, Any]] = []
    groups = defaultdict(list)
    curves = defaultdict(list)
    for cell in record.cells:
        row: dict[str, Any] = {"arm": cell.arm, "problem": cell.problem, "seed": cell.seed}
        row |= {"status": "missing", "best_at_budget": None, "run": cell.run}
        row["final"] = cell.final.value if cell.final else None
        if cell.run is not None:
            run = open_run(cell.run)
            row["status"] = run.manifest.status
            if "convergence" in run.manifest.links and row["status"] == "completed":
                budget = record.arms[cell.arm].budget.get("evaluations", math.inf)
                steps = [
                    (step["evaluations"], step["best_quality"])
                    for step in run.table("convergence").to_pylist()
                    if step["best_quality"] is not None and step["evaluations"] <= budget
                ]
                row["best_at_budget"] = min((float(value) for _, value in steps), default=None)
                curves[cell.arm].append(steps)
        rows.append(row)
        groups[cell.arm, cell.problem].append(row)
    summary = [
        {
            "arm": arm,
            "problem": problem,
            "runs": len(group),
            "completed": sum(row["status"] == "completed" for row in group),
            "median": _median([row["best_at_budget"] for row in group]),
            "final_median": _median([row["final"] for row in group]),
        }
        for (arm, problem), group in groups.items()
    ]
    runs, sink = pa.Table.from_pylist(rows), io.BytesIO()
    parquet.write_table(runs, sink)
    files = {
        "runs.csv": encode_table(runs.to_pydict()),
        "runs.parquet": sink.getvalue(),
        "tables/summary.csv": encode_table(pa.Table.from_pylist(summary).to_pydict()),
    }
    if figures:
        files["figures/convergence.svg"] = _draw(curves)
        text = html.escape(files["tables/summary.csv"].decode())
        files["report.html"] = f"<!doctype html><meta charset=utf-8><pre>{text}</pre>".encode()
    return files


def _median(values: list[float | None]) -> float | None:
    median = statistics.median(math.inf if value is None else value for value in values)
    return median if math.isfinite(median) else None


def _draw(curves: dict[str, list[list[tuple[int, float]]]]) -> bytes:
    import matplotlib
    from matplotlib.figure import Figure

    with matplotlib.rc_context({"svg.hashsalt": "evostudy"}):
        figure, sink = Figure(), io.BytesIO()
        axes = figure.subplots()
        for first, *_ in curves.values():
            axes.step([x for x, _ in first], [y for _, y in first], where="post")
        figure.savefig(sink, format="svg", metadata={"Date": None, "Creator": None})
    return sink.getvalue()
