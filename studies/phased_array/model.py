"""Four problems on one array. Each decodes unit coordinates, and judges that setting."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from evostudy.native.compiling import Floats

from .antenna import ATTENUATOR_CODES, PHASE_CODES, Setting, steering_codes, to_codes
from .faults import ELEMENTS, FAULTLESS, Cases, held_out_cases, training_cases

TARGET_DEG = 20.0
POINTING_TOLERANCE_DEG = 0.25
SIDELOBE_LIMIT_DB = -10.0
SCAN_DEG = 52.0
WIDTHS_DEG = (6.0, 14.0)
SLOTS = 24

_QUIET_SECTOR_DEG = np.linspace(-5, 5, 101)
_QUIET_LIMIT_DB = -6.0
_ACTIVE_COUNTS = range(8, 15)
_SLOT_PLAY = 0.2
_LEAST_SPACING = 0.25
_WIDEST_SPARSE_BEAM_DEG = 10.0


class Judgement(NamedTuple):
    objectives: list[float]
    constraints: list[float]
    descriptors: list[float]


class Formulation(NamedTuple):
    decode: Callable[[Floats], Setting]
    judge: Callable[[Setting, Cases], Judgement]


def train(x: Floats, formulation: str, train_seed: int) -> list[float]:
    # The layout is searched without faults, so its held-out value shows what that costs.
    cases = FAULTLESS if formulation == "geometry" else training_cases(train_seed)
    objectives, constraints, descriptors = judge(x, formulation, cases)
    return objectives + constraints + descriptors


def held_out(x: Floats, formulation: str, held_out_seed: int) -> list[float]:
    """The limits were set for the training cases, so here they exclude nothing."""
    cases = held_out_cases(held_out_seed)
    objectives, constraints, descriptors = judge(x, formulation, cases)
    if descriptors:  # The faultless beam could never leave its niche, but the average one can.
        beams = setting_of(x, formulation).beams(cases)
        descriptors = [beams.peak_deg.mean(), beams.hpbw_deg.mean()]
    return objectives + [0.0] * len(constraints) + descriptors


def judge(x: Floats, formulation: str, cases: Cases) -> Judgement:
    return FORMULATIONS[formulation].judge(setting_of(x, formulation), cases)


def setting_of(x: Floats, formulation: str) -> Setting:
    return FORMULATIONS[formulation].decode(np.asarray(x, dtype=float))


def controls(x: Floats, formulation: str) -> dict[str, Any]:
    """The integers that the hardware is sent."""
    setting = setting_of(x, formulation)
    names = ["phase_codes", "attenuator_codes", *(["active"] if formulation == "trade_off" else [])]
    return {name: getattr(setting, name) for name in names}


def _full_array(x: Floats) -> Setting:
    """16 phases and 16 attenuations."""
    phases, attenuations = x[:ELEMENTS], x[ELEMENTS : 2 * ELEMENTS]
    return Setting(to_codes(phases, PHASE_CODES), to_codes(attenuations, ATTENUATOR_CODES))


def _thinned_array(x: Floats) -> Setting:
    """The same, then a key for each element, and how many of the lowest keys are switched on."""
    count = _ACTIVE_COUNTS[to_codes(x[-1:], len(_ACTIVE_COUNTS))[0]]
    ranks = x[2 * ELEMENTS : -1].argsort(stable=True).argsort()
    return _full_array(x)._replace(active=(ranks < count).astype(np.int64))


def _sparse_array(x: Floats) -> Setting:
    """For each half-wave slot a key and an offset, then 16 attenuations. The phases just steer."""
    keys, offsets, attenuations = np.split(x, [SLOTS, 2 * SLOTS])
    slots = np.sort(keys.argsort(stable=True)[:ELEMENTS])
    positions = 0.5 * slots + _SLOT_PLAY * (2 * offsets[slots] - 1)
    codes = steering_codes(positions, TARGET_DEG), to_codes(attenuations, ATTENUATOR_CODES)
    return Setting(*codes, positions=positions)


def pointing_excess(peak_deg: float) -> float:
    return abs(peak_deg - TARGET_DEG) - POINTING_TOLERANCE_DEG


def _beam(setting: Setting, cases: Cases) -> Judgement:
    beams = setting.beams(cases)
    worst = beams.psll_db.max()
    penalty = 50 * max(pointing_excess(beams.peak_deg[0]), 0)
    return Judgement([worst + penalty + 20 * max(worst - SIDELOBE_LIMIT_DB, 0)], [], [])


def _codebook(setting: Setting, cases: Cases) -> Judgement:
    beams = setting.beams(cases)
    worst, direction, width = beams.psll_db.max(), beams.peak_deg[0], beams.hpbw_deg[0]
    # An archive would file a beam beyond its bounds under the nearest niche.
    beyond = max(abs(direction) - SCAN_DEG, WIDTHS_DEG[0] - width, width - WIDTHS_DEG[1])
    return Judgement([10 ** (worst / 20)], [worst - SIDELOBE_LIMIT_DB, beyond], [direction, width])


def _trade_off(setting: Setting, cases: Cases) -> Judgement:
    beams = setting.beams(cases)
    gain = setting.power(np.array([TARGET_DEG]))[0] / np.sum(np.abs(setting.excitations) ** 2)
    leak = setting.power(_QUIET_SECTOR_DEG).max() / beams.peak_power[0]
    nominal, worst = beams.psll_db[0], beams.psll_db.max()
    objectives = [-10 * np.log10(gain), nominal, int(setting.active.sum()), worst - nominal]
    return Judgement(objectives, [10 * np.log10(leak) - _QUIET_LIMIT_DB], [])


def _geometry(setting: Setting, cases: Cases) -> Judgement:
    beams = setting.beams(cases)
    constraints = [
        _LEAST_SPACING - np.diff(setting.positions).min(),
        pointing_excess(beams.peak_deg[0]),
        beams.hpbw_deg[0] - _WIDEST_SPARSE_BEAM_DEG,
    ]
    return Judgement([beams.psll_db.max()], constraints, [])


FORMULATIONS = {
    "beam": Formulation(_full_array, _beam),
    "codebook": Formulation(_full_array, _codebook),
    "trade_off": Formulation(_thinned_array, _trade_off),
    "geometry": Formulation(_sparse_array, _geometry),
}
