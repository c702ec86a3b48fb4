import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

sklearn_metrics = pytest.importorskip("sklearn.metrics")

from sklearn.calibration import calibration_curve  # noqa: E402
from sklearn.tree import DecisionTreeClassifier  # noqa: E402

from evostudy.studies.hyperparameters import dataset, forest, metrics, model  # noqa: E402
from tests.studies_reference import plain_forest  # noqa: E402
from tests.studies_reference.cells import finalized, run_cell  # noqa: E402


def test_the_bayes_floor_is_as_published():
    features, labels = dataset.draw_rows(1, 400_000)
    truth = dataset.true_probabilities(features.astype(float))
    assert sklearn_metrics.log_loss(labels, truth) == pytest.approx(0.3804, abs=0.003)
    assert np.mean((truth > 0.5) != labels) == pytest.approx(0.1622, abs=0.002)
    assert np.std(features[:, 20:] - features[:, :4]) == pytest.approx(0.03, rel=0.01)


def test_the_metrics_match_scikit_learn():
    rng = np.random.default_rng(1)
    probabilities = np.r_[0, 1, rng.beta(1, 2, 500)]
    labels = np.r_[1, 0, rng.random(500) < probabilities[2:]]
    observed, predicted = calibration_curve(labels, probabilities, n_bins=10, strategy="uniform")
    rows, _ = np.histogram(probabilities, 10, (0, 1))
    expected = {
        "log_loss": sklearn_metrics.log_loss(labels, np.clip(probabilities, 1e-6, 1 - 1e-6)),
        "brier": sklearn_metrics.brier_score_loss(labels, probabilities),
        "recall": sklearn_metrics.recall_score(labels, probabilities >= 0.5),
        "precision": sklearn_metrics.precision_score(labels, probabilities >= 0.5),
        "ece": np.average(np.abs(observed - predicted), weights=rows),
    }
    found = metrics.measure(labels, probabilities)
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_the_forest_votes_as_scikit_learns_bagging_does():
    configuration = forest.Configuration(150, 4, 5, 10, 0.7, 0.5, 3.0, "entropy")
    fitted, asked = dataset.draw_rows(1, 200), dataset.draw_rows(2, 300)
    ours = forest.fit_and_predict(configuration, fitted, asked, 1).probabilities
    # Two forests of 150 trees differ by about 0.04 through their draws alone.
    assert np.abs(ours - plain_forest.votes(configuration, fitted, asked, 1)).mean() < 0.05
    unweighted = forest.fit_and_predict(configuration._replace(positive_weight=1), fitted, asked, 1)
    assert np.abs(ours - unweighted.probabilities).mean() > 0.08


def test_the_corners_decode_to_the_published_ranges():
    assert forest.Configuration.decode(np.zeros(8), 256) == (8, 2, 1, 2, 0.4, 0.25, 0.5, "gini")
    assert forest.Configuration.decode(np.ones(8), 256) == (256, 24, 64, 64, 1, 1, 4, "entropy")


@given(st.lists(st.floats(0, 1), min_size=8, max_size=8))
def test_no_forest_has_more_nodes_than_estimated(x):
    configuration, rows = (
        forest.Configuration.decode(x, 8)._replace(trees=2),
        dataset.draw_rows(1, 100),
    )
    fit = forest.fit_and_predict(configuration, rows, rows, 1)
    assert 2 <= fit.model_bytes / 80 <= configuration.most_nodes(100)
    assert 0 <= fit.inference_work <= 2 * configuration.depth


def test_cross_validation_scores_each_row_once_by_a_model_that_never_saw_it(monkeypatch):
    seen = []

    def oracle(configuration, fitted, asked, seed):
        assert not set(fitted.features[:, 0]) & set(asked.features[:, 0])
        seen.extend(asked.features[:, 0])
        return forest.Prediction(asked.labels.astype(float), 0, 0)

    monkeypatch.setattr(model, "fit_and_predict", oracle)
    log_loss, *_ = model.tune(np.full(8, 0.5), {"seed": 1, "rows": 103}, (1, 2, 3), 8, 0.1)
    assert sorted(seen) == sorted(dataset.draw_rows(1, 103).features[:, 0])
    assert log_loss < 1e-5


def test_every_fit_is_counted(tmp_path, monkeypatch):
    trees, fit = [], DecisionTreeClassifier.fit
    monkeypatch.setattr(
        DecisionTreeClassifier, "fit", lambda *given: trees.append(1) or fit(*given)
    )
    small = [
        "budget.evaluations=6",
        *(f"problems.forest.parameters.{key}" for key in ("most_trees=8", "least_recall=0")),
    ]
    outcome, _ = run_cell(tmp_path, "hyperparameters", "lhs", "forest", *small)
    counts = [outcome.details[f"{part}model_fits"] for part in ("tuning_", "selection_", "")]
    assert counts == [6 * 3, 4 * 2, 26]
    assert outcome.details["trees_fitted"] == len(trees) - 8  # The figure repeats one fit.


@pytest.mark.system
def test_the_whole_study(tmp_path):
    bundle = finalized(tmp_path, "hyperparameters")
    plan = json.loads(bundle.file("study-plan.json").read_text())
    assert [arm["name"] for arm in plan["excluded_arms"]] == ["cmaes"]
    tested = {cell.arm for cell in bundle.record.cells if cell.final}
    assert (
        tested
        == {arm["name"] for arm in plan["arms"]}
        == {"biteopt", "mode", "map_elites", "random", "lhs"}
    )
    assert bundle.run("cmaes", "forest", 42).fields["status"] == "skipped"
    infeasible = bundle.run("default", "forest", 42).fields
    assert [infeasible[key] for key in ("status", "feasible_results", "model_fits")] == [
        "completed",
        0,
        3,
    ]
    for arm in tested:
        run = bundle.run(arm, "forest", 42).fields
        assert run["tuning_model_fits"] == 32 * 3 == run["model_fits"] - run["selection_model_fits"]
        assert "candidates" in run["artifacts"]
        assert run["selection_model_fits"] == 2 * run["validation_evaluations"] > 0
