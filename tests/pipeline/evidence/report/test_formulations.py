import math

import pytest

from tests.pipeline.evidence.report.studies import (
    FAILED,
    Study,
    archive_run,
    front_run,
    scaffold_run,
    stored_run,
)

INDICATORS = "tables/indicators.csv"
PROGRAMS = [
    ("seed", None, "a = 1\nb = 1\n", 1.0),
    ("dead_end", "seed", "a = 9\nb = 1\n", 1.5),
    ("parent", "seed", "a = 1\nb = 2\n", 0.5),
    ("migrant", "parent", "a = 1\nb = 2\n", 0.5),
    ("winner", "migrant", "a = 3\nb = 2\n", 4.0),
]


def test_fronts_rank_by_hypervolume_at_the_budget():
    study = Study().add("wide", "f", front_run([(1, 3), (2, 1)], 7))
    files = study.add("poor", "f", front_run([(3, 3)], 1), FAILED, FAILED).derive()
    assert files.column("runs.csv", "compared_value") == [-7, -1, math.inf, math.inf]
    assert files.column("tables/ranking.csv", "arm") == ["wide", "poor"]
    assert files.column(INDICATORS, "median", indicator="hypervolume") == [7, 0]


def test_a_front_is_measured_on_its_feasible_points_and_the_rest_are_counted():
    points = [(1, 3), (2, 1), (0, 0), (math.nan, 1), (0.5, 5)]
    run = front_run(points, 7, feasible=[1, 1, 0, 1, 1], ideal=[(1, 1)])
    measured, failed = Study().add("a", "f", run, FAILED).derive().rows("tables/fronts.csv")
    counts = ("points", "infeasible_points", "invalid_points", "points_beyond_reference")
    assert [measured[name] for name in counts] == [5, 1, 1, 1]
    assert (measured["hypervolume"], measured["igd_plus"]) == (7, 1)
    assert (failed["hypervolume"], failed["igd_plus"]) == (0, math.inf)


def test_without_a_declared_reference_fronts_are_shown_but_not_ranked():
    runs = [front_run([point], 0, reference=None) for point in [(1, 3), (2, 1), (3, 3)]]
    files = Study().add("a", "f", *runs).add("b", "f", *runs).derive()
    assert files.rows("tables/ranking.csv") == files.rows("tables/pairwise.csv") == []
    assert set(files.column("tables/fronts.csv", "hypervolume")) == {None}
    attained = files.row("figures/fronts-f.csv", arm="a", part="median")
    assert (attained["f1"], attained["f2"]) == (2, 3)


def test_archives_have_coverage_retention_and_a_map():
    run = archive_run([(0, 1.0, 1), (4, 2.0, 0), (5, 4.0, 1)], qd_score=1.75)
    files = Study().add("elites", "f", run).derive()
    medians = {row["indicator"]: row["median"] for row in files.rows(INDICATORS)}
    assert medians == pytest.approx({"qd_score": 1.75, "coverage": 0.5, "niche_retention": 2 / 3})
    assert files.row("runs.csv")["compared_value"] == -1.75
    assert files.row("figures/archive-f.elites.csv", x=3, y=0.5)["quality"] == 2


def test_arms_of_different_kinds_meet_on_their_best_quality():
    study = Study().add("elites", "f", archive_run([(0, 2.0, 1)], 0.5)).add("de", "f", 3)
    files = study.add("mode", "f", front_run([(1, 3)], 3)).derive()
    assert files.column("runs.csv", "compared_value") == [2, 3, 1]
    assert files.column(INDICATORS, "arm", indicator="coverage") == ["elites"]
    assert files.column(INDICATORS, "arm", indicator="hypervolume") == ["mode"]
    assert files.column("tables/fronts.csv", "arm") == ["mode"]


def test_qd_scores_over_different_niches_do_not_decide_the_ranking():
    centres = [(place, 0) for place in range(6)]
    study = Study().add("grid", "f", archive_run([(0, 2.0, 1)], qd_score=9))
    files = study.add("cvt", "f", archive_run([(0, 1.0, 1)], 1, centres)).derive()
    assert files.column("tables/ranking.csv", "arm") == ["cvt", "grid"]


@pytest.mark.parametrize(("best", "qd_score"), [(0.0, 0.0), (-0.1, 0.1)])
def test_an_archive_that_reaches_zero_does_not_lose_for_it(best, qd_score):
    study = Study().add("worse", "f", archive_run([(0, 1.0, 1), (1, 2.0, 1)], qd_score=1.5))
    files = study.add("better", "f", archive_run([(0, best, 1), (1, 1.0, 1)], qd_score)).derive()
    assert files.column("tables/ranking.csv", "arm") == ["better", "worse"]


def test_an_archive_with_more_descriptors_shows_its_best_over_the_first_two():
    elites = {"quality_train": [5.0, 3.0], "descriptor_c_train": [0.1, 0.9]}
    elites |= {"descriptor_a_train": [0.01, 0.02], "descriptor_b_train": [1.0, 0.99]}
    run = stored_run(
        [(100, 3)],
        {"qd_archive": elites},
        descriptors=[{"column": f"descriptor_{n}", "label": n, "bounds": [0, 1]} for n in "abc"],
    )
    niches = Study().add("a", "f", run).derive().rows("figures/archive-f.a.csv")
    filled = [niche for niche in niches if niche["quality"] is not None]
    assert filled == [pytest.approx({"x": 1 / 48, "y": 47 / 48, "quality": 3})]


def test_the_lineage_follows_the_best_runs_winner(tmp_path):
    runs = [
        scaffold_run(tmp_path / "1", PROGRAMS[:2], "dead_end"),
        scaffold_run(tmp_path / "2", PROGRAMS, "winner"),
    ]
    steps = Study().add("evolve", "f", *runs).derive().rows("tables/lineage.csv", seed=2)
    assert [(step["candidate_id"], step["score"]) for step in steps] == [
        ("seed", 1),
        ("parent", 0.5),
        ("winner", 4),
    ]
    assert steps[2]["diff"].splitlines()[1:] == ["-a = 1", "+a = 3", " b = 2"]


def test_scaffolds_are_compared_at_equal_tokens_and_the_control_is_given_none(tmp_path):
    study = Study().problem("f", is_program=True)
    for arm, tokens in ("small", 10), ("large", 30), ("control", None):
        study.add(arm, "f", scaffold_run(tmp_path / arm, PROGRAMS, "winner", tokens))
    files = study.derive()
    rows = files.rows("tables/equal_spending.csv", resource="tokens", amount=40)
    assert [(row["arm"], row["median"]) for row in rows] == [("small", -4), ("large", -1.5)]
    assert files.column("tables/costs.csv", "input_tokens") == [40, 120, None]
    assert set(files.column("figures/by_model_calls-f.csv", "arm")) == {"small", "large"}
    assert "figures/by_dollars-f.csv" not in files
