"""The frozen final test: scenarios that neither search, monitoring nor selection has seen."""

import json
from pathlib import Path

from evostudy.native.compiling import Floats

from .model import assess


def on_final_scenarios(x: Floats, final_set: str) -> dict[str, float]:
    frozen = json.loads((Path(__file__).parent / final_set).read_text())
    metrics = assess(x, frozen["seed"], frozen["scenarios"])
    return {"value": metrics.pop("score"), "scenarios": frozen["scenarios"], **metrics}
