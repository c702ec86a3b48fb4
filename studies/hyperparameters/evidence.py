"""Each run's selected configuration, and how well its probabilities are calibrated."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import sklearn

from evostudy.pipeline.results import FinishedRun

from .forest import Configuration, fit_and_predict
from .metrics import reliability
from .model import Split, rows_of

_RELIABILITY = {
    "name": "reliability",
    "title": "The selected forest on the selection rows",
    "x_label": "Predicted probability",
    "y_label": "Share of positives",
    "layers": [
        {"kind": "lines", "table": "reliability", "x": "predicted", "y": column, "label": label}
        for column, label in [("observed", "Observed"), ("predicted", "Ideal")]
    ],
}


def extras(
    run: FinishedRun,
    tuning: Split,
    selection: Split,
    selection_seeds: Sequence[int],
    most_trees: int,
) -> dict[str, Any] | None:
    """The figure repeats one of the selection's fits, which `model_fits` does not count again."""
    if run.winner is None:
        return None
    configuration = Configuration.decode(np.array(run.winner.x), most_trees)
    asked = rows_of(selection)
    fit = fit_and_predict(configuration, rows_of(tuning), asked, selection_seeds[0])
    selected = {
        **configuration._asdict(),
        "tuning_log_loss": run.winner.train,
        "selection_log_loss": run.winner.validation,
        "scikit_learn": sklearn.__version__,
    }
    tables = {"selected": [selected], "reliability": reliability(asked.labels, fit.probabilities)}
    return {"tables": tables, "figures": [_RELIABILITY]}
