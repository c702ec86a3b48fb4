"""`compare`."""

import os
from argparse import Namespace

import pyarrow as pa

from evostudy.api import comparing
from evostudy.cli._output import print_json, print_note, print_table
from evostudy.cli._reading import storage_options

_SHOWN = {
    "summary": [
        "problem",
        "arm",
        "runs",
        "completed",
        "budget",
        "metric",
        "median",
        "median_low",
        "median_high",
    ],
    "ranking": ["group", "arm", "problems", "mean_rank", "mean_rank_low", "mean_rank_high"],
    "pairwise": ["arm", "other", "problems", "probability_of_improvement", "p_holm", "verdict"],
}


def compare(arguments: Namespace) -> int:
    found = comparing.compare(arguments.paths, storage_options(arguments))
    for warning in found.warnings:
        print_note(f"warning: {warning}")
    tables = {name: getattr(found, name) for name in ("runs", *_SHOWN)}
    if arguments.json:
        rows = {
            name: None if table is None else table.to_pylist() for name, table in tables.items()
        }
        print_json({"descriptive": found.summary is None, "warnings": found.warnings, **rows})
        return 0
    if found.summary is None or found.warnings:
        _show_runs(found.runs)
    for name, columns in _SHOWN.items():
        if tables[name] is not None and tables[name].num_rows:
            print(f"\n{name.capitalize()}")
            _show(tables[name].select(columns))
    if found.summary is not None:
        print("\nLower is better: scores, hypervolumes and QD scores are negated.")
    return 0


def _show_runs(runs: pa.Table) -> None:
    locations = runs["run"].to_pylist()
    shared = "/".join(os.path.commonprefix([location.split("/")[:-1] for location in locations]))  # noqa: RUF071 - of lists
    short = pa.array([location.removeprefix(f"{shared}/") for location in locations])
    _show(runs.set_column(0, "run", short))


def _show(table: pa.Table) -> None:
    filled = table.select(
        [name for name in table.column_names if table[name].null_count < len(table)]
    )
    header = [name.replace("_evaluations", "").replace("_", " ") for name in filled.column_names]
    print_table(header, [list(row.values()) for row in filled.to_pylist()])
