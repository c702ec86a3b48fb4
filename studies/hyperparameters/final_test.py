"""The frozen final test: fits on the tuning and selection rows together, scored on new rows."""

import json
from pathlib import Path

from evostudy.native.compiling import Floats

from .forest import Configuration
from .model import Split, refit, rows_of


def on_test_rows(
    x: Floats, tuning: Split, selection: Split, most_trees: int, final_set: str
) -> dict[str, float]:
    frozen = json.loads((Path(__file__).parent / final_set).read_text())
    configuration, seeds = Configuration.decode(x, most_trees), frozen["model_seeds"]
    metrics = refit(
        configuration, rows_of(tuning).joined(rows_of(selection)), rows_of(frozen), seeds
    )
    work = {"model_fits": len(seeds), "trees_fitted": len(seeds) * configuration.trees}
    return {"value": metrics["log_loss"], **metrics, **work}
