import moocore
import numpy as np
import pytest

from tests.pipeline.optimizers.running import run
from tests.pipeline.optimizers.sets.cells import calls, matrix, problem, table


def known(kind, function, *point):
    return {"kind": kind, "function": function, "reference": {"point": point, "front": "analytic"}}


@pytest.mark.parametrize(
    ("fields", "hypervolume", "igd_plus"),
    [(known("zdt", 1, 1.1, 1.1), 0.868, 0.005), (known("dtlz", 2, 1.1, 1.1, 1.1), 0.735, 0.03)],
)
def test_mode_reaches_known_fronts(tmp_path, fields, hypervolume, igd_plus):
    cell = run(tmp_path, "mode", fields, 25_000)
    log, point = table(cell, "convergence"), list(fields["reference"]["point"])
    front, ideal = (
        matrix(table(cell, role), "objective_") for role in ("pareto", "reference_front")
    )
    assert log["hypervolume"][-1] == pytest.approx(moocore.hypervolume(front, ref=point))
    assert log["igd_plus"][-1] == pytest.approx(moocore.igd_plus(front, ref=ideal))
    assert log["hypervolume"][-1] > hypervolume
    assert log["igd_plus"][-1] < igd_plus
    assert cell.outcome.details["reference"] == {"point": point, "front": "reference_front"}
    assert cell.outcome.convergence_metrics == list(log)[2:]


def test_no_reference_is_inferred(tmp_path):
    cell = run(tmp_path, "mode", {"kind": "zdt", "function": 1})
    metrics = ["best_quality", "feasible_population", "pareto_population"]
    assert list(table(cell, "convergence")) == ["evaluations", "elapsed_seconds", *metrics]
    assert "reference" not in cell.outcome.details


def test_points_beyond_the_reference_are_counted_and_add_nothing(tmp_path):
    cell = run(tmp_path, "mode", problem(tmp_path, reference={"point": [0.5, 9]}), 1000)
    assert cell.outcome.details["points_beyond_reference"] == cell.outcome.feasible_results > 0
    assert set(table(cell, "convergence")["hypervolume"]) == {0}


def test_the_front_is_feasible_nondominated_and_marks_its_representatives(tmp_path):
    cell = run(tmp_path, {"method": "mode", "population": 20}, problem(tmp_path, "holes"), 3000)
    rows, log = table(cell, "pareto"), table(cell, "convergence")
    front = matrix(rows, "objective_")
    assert moocore.is_nondominated(front).all()
    assert len(front) == cell.outcome.feasible_results == log["pareto_population"][-1]
    assert -0.05 < max(rows["constraint_wall"]) <= 0
    assert {role: index for index, role in enumerate(rows["role"]) if rows["selected"][index]} == {
        "best_near": front[:, 0].argmin(),
        "best_far": front[:, 1].argmin(),
        "compromise": (front @ [1, 0.5]).argmin(),
    }
    x = calls(tmp_path).T
    qualities = x[0] ** 2 + x[1] ** 2 + 1 + 0.5 * ((x[0] - 2) ** 2 + x[2] ** 2)
    best_seen = np.minimum.accumulate(np.where((x[0] <= 1.5) & (x[1] <= 3), qualities, np.inf))
    assert log["best_quality"] == pytest.approx(best_seen[np.array(log["evaluations"]) - 1])
    assert cell.outcome.details["invalid_evaluations"] == (x[1] > 3).sum()


def test_without_weights_the_compromise_is_inside_even_a_concave_front(tmp_path):
    winner = run(tmp_path, "mode", {"kind": "zdt", "function": 2}, 20_000).outcome.winner
    assert winner.x[0] == pytest.approx(0.618, abs=0.02)  # Where f1 = 1 - f1 ** 2.
    assert winner.train == pytest.approx(2 * 0.618, abs=0.02)


def test_the_compromise_is_chosen_on_validation_data(tmp_path):
    fields = problem(tmp_path, "exact", validation="model.py:shifted", shortlist=100)
    cell = run(tmp_path, {"method": "mode", "population": 40}, fields, 4000)
    rows = table(cell, "pareto")
    assert cell.outcome.best.x[0] == pytest.approx(2 / 3, abs=0.1)
    assert cell.outcome.winner.x[0] == pytest.approx(2 / 3 - 0.5, abs=0.1)
    assert rows["selection_feasible"] == [int(x <= 1) for x in rows["decision_0"]]
