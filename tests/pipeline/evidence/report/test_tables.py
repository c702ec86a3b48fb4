import io
import math

import pytest
from pyarrow import parquet

from evostudy.pipeline.evidence.report import compare_runs
from evostudy.pipeline.results import FinalScore, open_run
from tests.pipeline.evidence.report.studies import FAILED, Study, ending_at, stored_run

INF = math.inf
SUMMARY, PAIRS, TARGETS = "tables/summary.csv", "tables/pairwise.csv", "tables/targets.csv"
KILLED = stored_run(
    [(5, -100)],
    status="timed_out",
    actual_evaluations=None,
    runner={"known_evaluations_lower_bound": 5},
)
INFEASIBLE = stored_run([(100, math.nan)])
SKIPPED = stored_run(status="skipped", reason="no_licence")


def test_a_gain_in_overshoot_does_not_count_and_nothing_is_interpolated():
    run = stored_run([(10, 9), (90, 5), (101, 0), (120, 0)], requested_evaluations=100)
    row = Study().add("de", "f", run).derive().row("runs.csv")
    assert (row["best_at_budget"], row["best"]) == (5, 0)
    assert (row["requested_evaluations"], row["actual_evaluations"]) == (100, 120)


def test_the_common_budget_is_the_smallest_among_arms_that_are_not_excluded():
    run = stored_run([(1, 9), (50, 5), (100, 3), (1000, 1)])
    study = Study().arm("long", evaluations=1000).arm("old", "why", evaluations=1)
    study.add("long", "f", run).add("short", "f", run).add("old", "f", run).add("long", "g", run)
    assert study.derive().column("runs.csv", "best_at_budget") == [3, 3, 3, 1]


def test_arms_that_share_only_a_time_limit_are_compared_at_that_time():
    run = stored_run([(1000, 9), (2000, 5), (3000, 1)])
    study = Study().arm("a", wall_seconds=2.5).arm("b", wall_seconds=9, evaluations=10_000)
    row = study.add("a", "f", run).add("b", "f", run).derive().row("runs.csv", arm="b")
    assert (row["best_at_budget"], row["budget_resource"]) == (5, "wall_seconds")


def test_a_value_is_carried_forward_after_a_run_ends_and_marked():
    files = Study().add("de", "f", stored_run([(1, 9), (40, 5)])).derive()
    curve = {row["spent"]: row for row in files.rows("figures/convergence-f.csv")}
    read = [(curve[spent]["value"], curve[spent]["runs_ended"]) for spent in (38, 40, 42, 100)]
    assert read == [(9, 0), (5, 0), (5, 1), (5, 1)]


def test_every_planned_run_has_a_row_and_is_opened_once():
    study = Study().add("de", "f", 1, FAILED, KILLED, INFEASIBLE, SKIPPED, None)
    files = study.derive()
    rows = files.rows("runs.csv")
    statuses = ["completed", "failed", "timed_out", "completed", "skipped", "missing"]
    assert [row["status"] for row in rows] == statuses
    assert [row["best_at_budget"] for row in rows] == [1, *[None] * 5]
    assert [row["compared_value"] for row in rows] == [1, INF, INF, INF, None, None]
    assert rows[1]["reason"] == "ValueError: boom"
    assert parquet.read_table(io.BytesIO(files["runs.parquet"])).to_pylist() == rows
    assert list(study.opened.values()) == [1] * 5


def test_failures_rank_worst_and_count_in_every_table():
    study = Study().problem("f", targets=[5]).add("steady", "f", 7, 8, 9, 10, 11)
    files = study.add("flaky", "f", 1, FAILED, KILLED, INFEASIBLE, SKIPPED).derive()
    row = files.row(SUMMARY, arm="flaky")
    counts = ("runs", "completed", "infeasible", "failed", "timed_out", "skipped")
    assert [row[name] for name in counts] == [5, 2, 1, 1, 1, 1]
    assert (row["median"], row["success_rate"], row["rank"]) == (INF, 0.25, 1.75)
    for table in "ranking", "targets", "costs", "equal_spending":
        row = files.row(f"tables/{table}.csv", arm="flaky")
        assert (row["runs"], row["failures"]) == (4, 3)
    pair = files.row(PAIRS)
    assert (pair["probability_of_improvement"], pair["other_failures"]) == (0.75, 3)


def test_an_unknown_count_stays_unknown():
    files = Study().problem("f", targets=[5]).add("de", "f", 1, KILLED).derive()
    cost = files.row("tables/costs.csv")
    assert (cost["actual_evaluations"], cost["known_evaluations"]) == (None, 105)
    assert files.row(TARGETS)["expected_running_time"] is None


def test_runtimes_to_declared_targets():
    fast, late = stored_run([(10, 4), (30, 1), (100, 1)]), stored_run([(20, 5), (110, 0)])
    files = Study().problem("f", targets=[1, 5, -3]).add("de", "f", fast, late).derive()
    assert files.column(TARGETS, "target") == [5, 1, -3]
    assert files.column(TARGETS, "successes") == [2, 1, 0]
    assert files.column(TARGETS, "expected_running_time") == [15, 30 + 100, INF]
    assert files.column("figures/ecdf-1.csv", "value")[-1] == 3 / 6


def test_the_ecdf_weights_problems_equally_whatever_their_number_of_targets():
    study = Study().problem("f", targets=[1]).problem("g", targets=[-1, -2, -3])
    files = study.add("de", "f", 0).add("de", "g", 0).derive()
    assert files.column("figures/ecdf-1.csv", "value")[-1] == 0.5


def test_targets_come_from_a_known_optimum_and_never_from_the_runs():
    files = Study().add("de", "known", ending_at(7.5, optimum=7)).add("de", "open", 3).derive()
    assert files.column(TARGETS, "target") == [7 + 10.0**power for power in range(2, -9, -1)]
    # Of the 51 targets, those from 10^2 down to 10^-0.2 are at least 0.5.
    assert files.column(SUMMARY, "targets_reached") == [12 / 51, None]


@pytest.mark.parametrize(
    ("optimum", "budget", "targets", "chance"),
    [(None, {}, [], 1), (0, {}, [], 0.5), (0, {}, [1e-20], 1), (None, {"target": 1}, [], 0.5)],
)
def test_runs_that_are_good_enough_tie(optimum, budget, targets, chance):
    study = Study().arm("a", evaluations=100, **budget).problem("f", targets)
    study.add("a", "f", ending_at(1e-15, optimum=optimum)).add("b", "f", 1e-9)
    files = study.derive()
    assert files.row(PAIRS)["probability_of_improvement"] == chance
    assert files.column(SUMMARY, "median") == [1e-15, 1e-9]


def test_only_declared_pairs_are_tested_and_excluded_arms_never():
    study = Study(comparisons=[("b", "a"), ("a", "b"), ("old", "a")]).arm("old", "superseded")
    for place, arm in enumerate(["old", "a", "b", "c"]):
        study.add(arm, "f", *range(4 * place, 4 * place + 4))
    files = study.derive()
    pair = files.row(PAIRS)
    assert (pair["arm"], pair["verdict"], pair["p_holm"]) == ("b", "worse", pytest.approx(2 / 70))
    assert files.column("tables/ranking.csv", "arm") == ["a", "b", "c"]
    assert files.row(SUMMARY, arm="old", excluded=True)["median"] == 1.5


def test_arms_are_ranked_only_against_those_on_the_same_problems():
    study = Study().add("a", "f", 1).add("b", "f", 2).add("a", "g", 2).add("b", "g", 1)
    rows = study.add("b", "h", 2).add("c", "h", 1).derive().rows("tables/ranking.csv")
    ranks = [(row["group"], row["arm"], row["mean_rank"]) for row in rows]
    assert ranks == [(1, "a", 1.5), (1, "b", 1.5), (2, "c", 1), (2, "b", 2)]


def test_five_problems_say_nothing_beyond_the_suite():
    study = Study()
    for problem in "fghij":
        study.add("a", problem, *range(8)).add("b", problem, *range(8, 16))
    files = study.derive()
    assert files.row(PAIRS)["verdict"] == "better"
    assert files.row("tables/pairwise_beyond_suite.csv")["p_value"] == 0.0625


def test_the_final_test_has_one_winner_a_run_and_shows_the_gap():
    runs = [ending_at(y, winner={"train": y, "validation": y + 1}) for y in (1, 2, 3)]
    study = Study().add("a", "f", *runs, finals=[FinalScore(5), FinalScore(4), FinalScore(None)])
    files = study.add("b", "f", *runs, finals=[FinalScore(4.5)] * 3).derive()
    row = files.row("tables/final_test.csv", arm="a")
    assert [row[name] for name in ("train", "validation", "final", "gap")] == [2, 3, 5, 3]
    assert row["failures"] == 1
    assert files.column(SUMMARY, "final_median") == [5, 4.5]
    final = files.row("tables/final_pairwise.csv")
    assert final["probability_of_improvement"] == pytest.approx(1 / 3)


def test_there_is_no_final_table_before_the_final_test():
    files = Study().add("a", "f", ending_at(1, winner={"train": 1, "validation": 2})).derive()
    assert not [path for path in files if "final" in path]
    assert files.row("tables/winners.csv")["validation"] == 2


def test_numbers_keep_every_digit():
    assert Study().add("a", "f", 0.1 + 0.2).derive().row(SUMMARY)["median"] == 0.1 + 0.2


def compare(**runs):
    return compare_runs(
        (arm, "f", open_run("somewhere", files.__getitem__)) for arm in runs for files in runs[arm]
    )


LONG = stored_run([(50, 3), (200, 0)], requested_evaluations=200)


def test_loose_runs_are_compared_at_the_smallest_request():
    comparison = compare(a=[LONG], b=[ending_at(2, requested_evaluations=100), FAILED])
    assert comparison.summary["median"].to_pylist() == [3, INF]
    assert comparison.pairwise["probability_of_improvement"].to_pylist() == [0.5]
    assert comparison.ranking["mean_rank"].to_pylist() == [1.5, 1.5]


def test_a_loose_run_without_a_log_allows_no_common_budget():
    bare = stored_run(best={"y": 2}, requested_evaluations=100, actual_evaluations=120)
    summary = compare(a=[LONG], b=[bare]).summary.to_pydict()
    assert (summary["median"], summary["budget"]) == ([0, 2], [None, None])


def test_a_loose_run_that_states_no_value_is_not_taken_for_a_failure():
    comparison = compare(a=[LONG], b=[stored_run()])
    assert comparison.summary["infeasible"].to_pylist() == [0, 0]
    assert len(comparison.pairwise) == 0
