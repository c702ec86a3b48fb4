import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evostudy.studies.phased_array import faults, model, starts
from evostudy.studies.phased_array.antenna import HALF_WAVE, Setting, to_codes
from tests.studies_reference import plain_array
from tests.studies_reference.cells import finalized, run_cell

ZEROS = np.zeros(16, int)
UNIFORM = Setting(ZEROS, ZEROS)
TRAINING, HELD_OUT = faults.training_cases(2001), faults.held_out_cases(2002)
seeds = st.integers(0, 2**32)


def plain(excitations, positions, cases):
    rows = zip(cases.gains * excitations, positions + cases.shifts, strict=True)
    if not cases.shifts.any():
        return plain_array.beams(cases.gains * excitations, positions, cases.points)
    return np.vstack([plain_array.beams(*row, cases.points) for row in rows])


def check_codebook(rows):
    """Rebuild each row from its integers alone."""
    for row in rows:
        phases, attenuations = (
            [int(code) for code in row[key].split(";")]
            for key in ("phase_codes", "attenuator_codes")
        )
        assert len(phases) == len(attenuations) == row["active_count"] == 16
        assert set(phases) <= set(range(64))
        assert set(attenuations) <= set(range(32))
        excitations = plain_array.excitations(phases, attenuations)
        beams, amplitudes = plain(excitations, HALF_WAVE, TRAINING), np.abs(excitations)
        rebuilt = {
            "peak_theta_deg": beams[0, 0],
            "hpbw_deg": beams[0, 1],
            "psll_db": beams[0, 2],
            "worst_psll_db": beams[:, 2].max(),
            "holdout_worst_psll_db": max(
                plain(excitations, HALF_WAVE, part)[:, 2].max() for part in HELD_OUT_PARTS
            ),
            "taper_efficiency": amplitudes.mean() ** 2 / (amplitudes**2).mean(),
            "niche_id": (beams[0, 0] + 52) // (104 / 12) + 12 * ((beams[0, 1] - 6) // 0.8),
        }
        assert {key: row[key] for key in rebuilt} == pytest.approx(rebuilt, abs=1e-7)
        assert row["worst_psll_db"] <= -10


# The cases that move no element can share one matrix, which is far quicker.
HELD_OUT_PARTS = [
    faults.Cases(HELD_OUT.gains[part], HELD_OUT.shifts[part], HELD_OUT.points)
    for part in (slice(-2), slice(-2, None))
]


def test_a_uniform_array_follows_the_dirichlet_kernel():
    degrees = np.linspace(0.01, 90, 200_001)
    half_phase = np.pi / 2 * np.sin(np.radians(degrees))
    dirichlet = (np.sin(16 * half_phase) / np.sin(half_phase)) ** 2
    assert UNIFORM.power(degrees[::100]) == pytest.approx(dirichlet[::100], abs=1e-9)
    width = 2 * degrees[np.argmax(dirichlet < 128)]
    sidelobe = 10 * np.log10(dirichlet[half_phase > np.pi / 16].max() / 256)
    assert np.ravel(UNIFORM.beams(faults.FAULTLESS)) == pytest.approx(
        [0, width, sidelobe, 256], abs=2e-3
    )


@pytest.mark.parametrize("level", [20, 30, 40])
def test_a_chebyshev_taper_measures_its_design_level(level):
    cases = faults.FAULTLESS._replace(gains=starts.chebyshev_taper(level)[np.newaxis] + 0j)
    assert UNIFORM.beams(cases).psll_db == pytest.approx(-level, abs=1e-3)


@given(seeds)
def test_the_sum_matches_an_fft(seed):
    setting = model.setting_of(np.random.default_rng(seed).random(32), "beam")
    spectrum = np.abs(np.fft.fftshift(4000 * np.fft.ifft(setting.excitations, 4000))) ** 2
    expected = plain_array.measure(np.append(spectrum, spectrum[0]), np.linspace(-1, 1, 4001))
    # At half-wave spacing u = -1 and u = 1 are one point, so a peak there has no single direction.
    if abs(expected[0]) < 90:
        assert np.ravel(setting.beams(faults.FAULTLESS)) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("formulation", "size"), [("beam", 32), ("trade_off", 49), ("geometry", 64)]
)
@pytest.mark.parametrize(
    "cases",
    [TRAINING, HELD_OUT, faults.as_built_cases(1, 3)],
    ids=["training", "held_out", "as_built"],
)
def test_the_kernel_matches_direct_sums(formulation, size, cases):
    x = starts.starts(formulation)[0] + np.random.default_rng(1).normal(0, 0.1, size)
    setting = model.setting_of(np.clip(x, 0, 1), formulation)
    expected = plain(setting.excitations, setting.positions, cases)
    assert np.transpose(setting.beams(cases)) == pytest.approx(expected, abs=1e-7)


def test_the_held_out_faults_are_of_other_kinds():
    def failures(cases):
        return {tuple(np.flatnonzero(row == 0)) for row in cases.gains} - {()}

    assert (len(TRAINING.gains), len(failures(TRAINING))) == (49, 40)
    assert failures(HELD_OUT) == {(n, n + 1) for n in range(15)}
    assert not failures(TRAINING) & failures(HELD_OUT)


def test_codes_have_equal_bins_and_the_count_sets_the_active_elements():
    assert np.bincount(to_codes(np.linspace(0, 1, 6400), 64)).tolist() == [100] * 64
    counts = [model.setting_of(x, "trade_off").active.sum() for x in starts.starts("trade_off")]
    assert counts == list(range(8, 15))


def test_every_codebook_row_is_rebuilt_from_its_integers(tmp_path):
    outcome, tables = run_cell(tmp_path, "phased_array", "map_elites", "codebook")
    assert len(tables["codebook"]) == outcome.feasible_results > 30
    check_codebook(tables["codebook"])


@pytest.mark.system
def test_the_whole_study(tmp_path):
    bundle = finalized(tmp_path, "phased_array")
    codebook, archive = bundle.rows("combined/codebook"), bundle.rows("combined/qd_archive")
    assert len(codebook) > 30
    check_codebook(codebook)
    assert [row["phase_codes"] for row in codebook] == [
        row["decision_phase_codes"] for row in archive
    ]
    assert {row["objective_active_count"] for row in bundle.rows("combined/pareto")} == set(
        range(8, 15)
    )
    assert all(cell.final.metrics["median_psll_db"] < -6 for cell in bundle.record.cells)
