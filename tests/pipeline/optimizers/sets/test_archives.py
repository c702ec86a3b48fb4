from collections import defaultdict

import numpy as np
import pytest

from evostudy.pipeline.optimizers.sets._elites import qd_score
from tests.pipeline.optimizers.running import run
from tests.pipeline.optimizers.sets.cells import calls, matrix, problem, table

GRID = {"method": "map_elites", "grid": [8, 5], "population": 32}


def cell_of(u, v):
    return int(np.clip(u + 4, 0, 7)), int(np.clip(v, 0, 4))


def test_the_archive_is_what_the_calls_imply(tmp_path):
    cell = run(tmp_path, GRID, problem(tmp_path, "holes"), 2000)
    visitors = defaultdict(list)
    for u, v, w in calls(tmp_path):
        if u <= 1.5 and -3 <= v <= 3:
            visitors[cell_of(u, v)].append(u * u + v * v + 1 + 0.5 * ((u - 2) ** 2 + w * w))
    rows, log = table(cell, "qd_archive"), table(cell, "convergence")
    niches = list(zip(rows["grid_x"], rows["grid_y"], strict=True))
    best = [min(visitors[niche]) for niche in niches]
    assert sorted(niches) == sorted(visitors)
    assert rows["niche_id"] == [x + 8 * y for x, y in niches]
    assert rows["quality_train"] == pytest.approx(best)
    assert rows["visit_count"] == [len(visitors[niche]) for niche in niches]
    assert set(rows["quality_validation"]) == set(rows["retained_niche"]) == {None}
    assert {name: log[name][-1] for name in cell.outcome.convergence_metrics} == pytest.approx(
        {
            "coverage": len(visitors) / 40,
            "qd_score": sum(1 / quality for quality in best),
            "best_quality": min(best),
            "invalid_fraction": 1 - sum(map(len, visitors.values())) / 2000,
        }
    )
    assert min(best) == pytest.approx(7 / 3, abs=0.1)
    assert cell.outcome.details["qd"]["grid_shape"] == [8, 5]
    assert [column.bounds for column in cell.outcome.descriptors] == [(-4, 4), (0, 5)]


def test_validation_tells_a_broken_constraint_from_a_change_of_niche(tmp_path):
    cell = run(tmp_path, GRID, problem(tmp_path, validation="model.py:shifted"), 1000)
    rows = table(cell, "qd_archive")
    points = matrix(rows, "decision_")[:, :2]
    assert rows["descriptor_u_validation"] == pytest.approx(points[:, 0] + 0.5)
    assert rows["selection_feasible"] == [u + 0.5 <= 1.5 for u, _ in points]
    assert rows["retained_niche"] == [cell_of(u, v) == cell_of(u + 0.5, v) for u, v in points]
    assert set(rows["selection_feasible"]) == set(rows["retained_niche"]) == {0, 1}


def test_a_cvt_exports_even_centres_that_all_seeds_share(tmp_path):
    arm = {"method": "map_elites", "centers": 50}
    cell, other = (run(tmp_path, arm, problem(tmp_path, "exact"), 1000, seed) for seed in (1, 2))
    assert table(cell, "centers") == table(other, "centers")
    assert "grid_shape" not in cell.outcome.details["qd"]
    rows = table(cell, "qd_archive")
    centres = (matrix(table(cell, "centers"), "descriptor_") + np.array([4, 0])) / [8, 5]
    shares = np.clip((matrix(rows, "decision_")[:, :2] + np.array([4, 0])) / [8, 5], 0, 1)
    nearest = np.linalg.norm(shares[:, np.newaxis] - centres, axis=2).argmin(axis=1)
    assert rows["niche_id"] == nearest.tolist()
    assert np.sort(np.linalg.norm(centres[:, np.newaxis] - centres, axis=2))[:, 1].min() > 0.08


@pytest.mark.parametrize(
    ("qualities", "score"), [([], 0), ([0.5, 4], 2.25), ([-2, 5, -0.5], 2.5), ([0, 1], 0)]
)
def test_qd_score(qualities, score):
    assert qd_score(np.array(qualities, float)) == score
