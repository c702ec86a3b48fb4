"""What the UI shows on assets and checks."""

import base64
from collections import Counter
from typing import Any

import dagster as dg

from evostudy.pipeline.evidence import Bundle
from evostudy.pipeline.execution import CellState, Launch
from evostudy.pipeline.storage import LocalStore

_MAX_ROWS = 30
_MAX_PICTURE_BYTES = 400_000


def arm_metadata(launch: Launch, entry: str) -> dict[str, Any]:
    states = launch.states([entry])
    runs = [state.run for state in states if state.run]
    best: dict[str, float] = {}
    for state in states:
        if state.run and state.run.best is not None:
            problem = state.cell.problem.name
            best[problem] = min(best.get(problem, state.run.best), state.run.best)
    metadata: dict[str, Any] = {
        "cells": len(states),
        "run now": sum(launch.has_run(state.cell) for state in states),
        **Counter(state.status for state in states),
    }
    if best:
        metadata["best value"] = _table([{"problem": p, "best": y} for p, y in best.items()])
    if costs := [run.dollars for run in runs if run.dollars is not None]:
        metadata["dollars"] = sum(costs)
    return metadata


def arm_checks(launch: Launch, entry: str, key: dg.AssetKey) -> list[dg.AssetCheckResult]:
    states = launch.states([entry])
    invalid = [(state, state.run.faults[0]) for state in states if state.run and state.run.faults]
    incomplete = [
        (state, f"{state.status}: {state.run.cause}" if state.run else "has not run")
        for state in states
        if state.status != "completed" and not state.cell.arm.excluded
    ]
    return [_check(launch, key, "completed", incomplete), _check(launch, key, "valid", invalid)]


def bundle_metadata(bundle: Bundle) -> dict[str, Any]:
    link = dg.MetadataValue.path if isinstance(bundle.store, LocalStore) else dg.MetadataValue.text
    metadata: dict[str, Any] = {
        "report": link(bundle.store.location("report.html")),
        "bundle": link(bundle.location),
        "id": bundle.manifest.id,
        "partial": bundle.manifest.partial,
        "final test": bundle.manifest.final_test,
    }
    if ranking := bundle.rows("ranking"):
        metadata["ranking"] = _table(ranking)
    pictures = [path for path in bundle.manifest.files if "/convergence" in path and ".svg" in path]
    picture = bundle.file(pictures[0]).read_bytes() if pictures else b""
    if 0 < len(picture) <= _MAX_PICTURE_BYTES:
        source = f"data:image/svg+xml;base64,{base64.b64encode(picture).decode()}"
        metadata["convergence"] = dg.MetadataValue.md(f"![convergence]({source})")
    return metadata


def _check(
    launch: Launch, key: dg.AssetKey, name: str, problems: list[tuple[CellState, str]]
) -> dg.AssetCheckResult:
    if not problems:
        return dg.AssetCheckResult(passed=True, asset_key=key, check_name=name)
    rows = [
        {
            "cell": str(state.cell),
            "what": what,
            "where": launch.store.location(state.run.path) if state.run else "",
        }
        for state, what in problems[:_MAX_ROWS]
    ]
    return dg.AssetCheckResult(
        passed=False,
        asset_key=key,
        check_name=name,
        description=f"{len(problems)} of this arm's cells; each is listed under 'cells'.",
        metadata={"count": len(problems), "cells": _table(rows)},
    )


def _table(rows: list[dict[str, Any]]) -> dg.TableMetadataValue:
    """A table's cells stay text, which Markdown would not promise."""
    shown = [{key: _shown(value) for key, value in row.items()} for row in rows[:_MAX_ROWS]]
    schema = dg.TableSchema([dg.TableColumn(name) for name in rows[0]])
    return dg.TableMetadataValue([dg.TableRecord(dict(row)) for row in shown], schema)


def _shown(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)
