"""The frozen final test: arrays as they might be built, with every kind of error at once."""

import json
from pathlib import Path

import numpy as np

from evostudy.native.compiling import Floats

from .faults import as_built_cases
from .model import SIDELOBE_LIMIT_DB, judge, setting_of


def as_built(x: Floats, formulation: str, final_set: str) -> dict[str, float]:
    frozen = json.loads((Path(__file__).parent / final_set).read_text())
    cases = as_built_cases(frozen["seed"], frozen["arrays"])
    beams = setting_of(x, formulation).beams(cases)
    return {
        "value": sum(judge(x, formulation, cases).objectives),
        "worst_psll_db": beams.psll_db.max(),
        "median_psll_db": np.median(beams.psll_db[1:]),
        "share_within_limit": np.mean(beams.psll_db[1:] <= SIDELOBE_LIMIT_DB),
        "worst_squint_deg": np.abs(beams.peak_deg - beams.peak_deg[0]).max(),
    }
