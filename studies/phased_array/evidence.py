"""Each run's further tables and figures: the codebook, or the selected beam and its envelope."""

from typing import Any

import numpy as np

from evostudy.pipeline.results import FinishedRun

from .antenna import Setting
from .faults import ELEMENTS, Cases, held_out_cases, training_cases
from .model import SIDELOBE_LIMIT_DB, pointing_excess, setting_of

_ANGLES_DEG = np.linspace(-90, 90, 721)
_FLOOR_DB = -50.0

_CODEBOOK = {
    "name": "codebook",
    "title": "The beams of the codebook",
    "x_label": "Direction (°)",
    "y_label": "Half-power width (°)",
    "layers": [{"kind": "points", "table": "codebook", "x": "peak_theta_deg", "y": "hpbw_deg"}],
}
_ENVELOPE = {
    "name": "failure_envelope",
    "title": "The selected beam under the training faults",
    "x_label": "Angle (°)",
    "y_label": "Power (dB)",
    "layers": [
        {"kind": "lines", "table": "failure_envelope", "x": "angle_deg", "y": y, "label": label}
        for y, label in [("nominal_db", "Faultless"), ("envelope_max_db", "Worst fault")]
    ],
}


def extras(
    run: FinishedRun, formulation: str, train_seed: int, held_out_seed: int
) -> dict[str, Any] | None:
    if run.winner is None:
        return None
    cases = training_cases(train_seed), held_out_cases(held_out_seed)
    if run.formulation == "qd":
        return {"tables": _codebook(run.table("qd_archive"), *cases), "figures": [_CODEBOOK]}
    setting = setting_of(np.array(run.winner.x), formulation)
    best = _describe(setting, *cases)
    best["active"], best["positions"] = _joined(setting.active), _joined(setting.positions)
    best["constraint_pointing"] = pointing_excess(best["peak_theta_deg"])
    best["constraint_psll"] = best["worst_psll_db"] - SIDELOBE_LIMIT_DB
    tables = {"best": [best], "failure_envelope": _envelope(setting, cases[0])}
    return {"tables": tables, "figures": [_ENVELOPE]}


def _codebook(archive: dict[str, Any], training: Cases, held_out: Cases) -> dict[str, Any]:
    points = np.column_stack([archive[f"decision_{i}"] for i in range(2 * ELEMENTS)])
    niches = archive["niche_id"]
    rows = [_describe(setting_of(x, "codebook"), training, held_out) for x in points]
    return {
        "codebook": [{"niche_id": niche, **row} for niche, row in zip(niches, rows, strict=True)],
        "holdout_migration": {
            "niche_id": niches,
            "train_peak_deg": archive["descriptor_peak_deg_train"],
            "train_hpbw_deg": archive["descriptor_hpbw_deg_train"],
            "holdout_peak_deg": archive["descriptor_peak_deg_validation"],
            "holdout_hpbw_deg": archive["descriptor_hpbw_deg_validation"],
            "moved": 1 - archive["retained_niche"],
        },
    }


def _describe(setting: Setting, training: Cases, held_out: Cases) -> dict[str, Any]:
    beams = setting.beams(training)
    return {
        "peak_theta_deg": beams.peak_deg[0],
        "hpbw_deg": beams.hpbw_deg[0],
        "psll_db": beams.psll_db[0],
        "worst_psll_db": beams.psll_db.max(),
        "holdout_worst_psll_db": setting.beams(held_out).psll_db.max(),
        "taper_efficiency": setting.taper_efficiency,
        "active_count": setting.active.sum(),
        "phase_codes": _joined(setting.phase_codes),
        "attenuator_codes": _joined(setting.attenuator_codes),
    }


def _envelope(setting: Setting, cases: Cases) -> dict[str, Any]:
    relative = setting.power(_ANGLES_DEG, cases.gains) / setting.beams(cases).peak_power[:, None]
    levels = 10 * np.log10(np.maximum(relative, 10 ** (_FLOOR_DB / 10)))
    return {
        "angle_deg": _ANGLES_DEG,
        "nominal_db": levels[0],
        "envelope_min_db": levels.min(axis=0),
        "envelope_max_db": levels.max(axis=0),
    }


def _joined(values: Any) -> str:
    return ";".join(map(str, values.tolist()))
