import json
import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evostudy.pipeline.campaigns._screening import edit_distance
from evostudy.pipeline.campaigns._stages import divide, parse_stages
from evostudy.pipeline.problems.structures import L0
from evostudy.pipeline.results import open_run, read_folder
from evostudy.pipeline.settings import Refusal
from evostudy.pipeline.study import load_study
from evostudy.pipeline.study._catalogue import parse_problem
from evostudy.pipeline.user_code import fresh_user_code
from tests.pipeline.campaigns.running import PROBLEM, ROOT, run_campaign
from tests.studies import write_study


@pytest.mark.parametrize("method", ["random", "evolution", "agent"])
def test_a_campaign_counts_its_work_and_writes_all_seven_artifacts(tmp_path, method):
    l0 = {"optimizers": [{"method": "de", "share": 3}, {"method": "cmaes"}], "retries": 2}
    result = run_campaign(tmp_path, method, {"l0": l0}, {"evaluations": 805})
    budget = result["budget"]
    assert (result["status"], result.reason) == ("completed", "candidates")
    assert set(result["artifacts"].values()) == {
        *("archive.jsonl", "archive.json", "archive.csv", "proposal_log.jsonl"),
        *("agent_log.jsonl", "promotions.csv", "convergence.csv"),
    }
    assert (
        result["actual_evaluations"] == budget["l0_actual_evaluations"] == result.calls["l0"] == 800
    )
    assert budget["l1_actual_evaluations"] == result.calls["l1"] == 3 * budget["l1_promotions"] > 0
    assert budget["l1_requested_evaluations"] == 10 * budget["l1_promotions"]
    assert budget["proposal_attempts"] == 8 + len(result.lines("proposal_log.jsonl"))

    latest = {payload["variant_key"]: payload for payload in result.revisions()}
    assert json.loads(result.run.read("archive.json")) == {"results": list(latest.values())}
    assert list(result.scores()) == list(latest)
    assert all(value % 1 < 0.01 for value in result.scores().values())
    last = result.rows("convergence")[-1]
    assert (last["accepted_candidates"], last["evaluations"]) == (8, 800)
    assert last["best_l0"] == -min(result.scores().values())
    assert (last["niches"], last["l1_promotions"]) == (budget["niches"], budget["l1_promotions"])


def test_the_seed_decides_the_run_and_a_structure_scores_alike_in_every_arm(tmp_path):
    first, again = run_campaign(tmp_path).scores(), run_campaign(tmp_path).scores()
    evolved = run_campaign(tmp_path, "evolution").scores()
    assert first == again != run_campaign(tmp_path, seed=2).scores()
    assert 2 <= len(first.items() & evolved.items()) == len(first.keys() & evolved.keys()) < 8


def test_evolution_beats_chance_where_neighbours_score_alike(tmp_path):
    problem = {"candidates": 40, "l1": None, "parameters": {"letters": "abcefgh"}}

    def best_ten(method, seed):
        scores = run_campaign(tmp_path, method, problem, {"evaluations": 200}, seed).scores()
        return sum(sorted(scores.values())[:10])

    assert sum(best_ten("evolution", s) - best_ten("random", s) for s in range(3)) < 0


def test_the_winner_is_the_best_pass_and_can_be_scored_again(tmp_path):
    result = run_campaign(tmp_path, problem={"l1": {"every": 2}})
    passes = [row for row in result.rows("promotions") if row["l1_threshold_passed"]]
    assert 0 < len(passes) == result["feasible_results"] < len(result.rows("promotions"))
    winner = result.run.manifest.winner
    assert winner.validation == result["best"]["y"] == -max(row["l1_score"] for row in passes)
    for row in passes:
        assert row["surrogate_gap"] == row["l0_estimated_score"] - row["l1_score"] > 0

    problem = parse_problem(PROBLEM | {"final": "words.py:final"}, "")
    with fresh_user_code(ROOT):
        assert problem.score_search(ROOT, winner) == winner.train
        final = problem.score_final(ROOT, winner)
    assert (final.value, final.metrics) == (winner.validation - 0.5 + 15, {"size": 2})


@pytest.mark.parametrize(
    ("l1", "failure", "each"),
    [
        ("never", "above_threshold", 3),
        ("nan", "not_finite", 3),
        ("crash", "ZeroDivisionError: singular", 3),
        ("endless", "budget_exhausted", 10),
    ],
)
def test_without_a_pass_a_run_completes_and_nothing_is_feasible(tmp_path, l1, failure, each):
    result = run_campaign(tmp_path, problem={"parameters": {"l1": l1}})
    assert (result["status"], result["budget"]["l1_threshold_passed"]) == ("completed", 0)
    assert (result["best"], result["winner"], result["feasible_results"]) == (None, None, 0)
    found = {
        (r["failure"], r["actual_evaluations"], r["l1_score"]) for r in result.rows("promotions")
    }
    assert found == {(failure, each, None)}


def test_work_that_no_meter_saw_is_null(tmp_path):
    result = run_campaign(tmp_path, problem={"parameters": {"l1": "uncounted"}})
    assert result["budget"]["l1_actual_evaluations"] is None
    assert {row["actual_evaluations"] for row in result.rows("promotions")} == {None}


@pytest.mark.parametrize(("rate", "role"), [(0, "niche"), (1, "control")])
def test_the_leader_is_promoted_with_a_new_niche_or_a_control(tmp_path, rate, role):
    result = run_campaign(tmp_path, problem={"l1": {"every": 8, "control_rate": rate}})
    ranked = sorted(result.rows("archive_csv"), key=lambda row: row["objective_l0"])
    promoted = {row["role"]: row["variant_key"] for row in result.rows("promotions")}
    assert promoted.keys() == {"leader", role}
    assert promoted["leader"] == ranked[0]["variant_key"]
    other_niches = [row for row in ranked if row["niche"] != ranked[0]["niche"]]
    allowed = ranked[4:] if rate else other_niches[:1]
    assert promoted[role] in [row["variant_key"] for row in allowed]


def test_an_exhausted_space_ends_the_run_and_a_broken_constraint_gives_no_score(tmp_path):
    result = run_campaign(tmp_path, problem={"parameters": {"letters": "d", "longest": 2}})
    assert (result["status"], result.reason) == ("completed", "no_new_proposals")
    rows = {row["variant_key"]: row for row in result.rows("archive_csv")}
    assert (rows["dd"]["evaluation_found"], rows["dd"]["constraint_l0"]) == (False, 2)
    assert [row["variant_key"] for row in result.rows("promotions")] == ["d"]


def test_a_target_counts_only_at_l1_and_time_runs_out(tmp_path):
    assert run_campaign(tmp_path, budget={"target": 9}).reason == "target"
    never = {"parameters": {"l1": "never"}}
    assert run_campaign(tmp_path, problem=never, budget={"target": 9}).reason == "candidates"
    late = run_campaign(tmp_path, budget={"evaluations": 10**12, "wall_seconds": 0.05})
    assert late["status"] == "timed_out"
    assert late["actual_evaluations"] == late.calls["l0"]


@given(st.integers(1, 10**9), st.integers(1, 40), st.floats(1, 100))
def test_retries_and_stages_share_the_evaluations_exactly(evaluations, retries, growth):
    l0 = L0([{"method": "de", "share": 4}, {"method": "cmaes"}], retries, growth)
    caps = divide(evaluations, l0, parse_stages(l0))
    assert sum(map(sum, caps)) == evaluations
    assert all(abs(first - 4 * second) <= 5 for first, second in caps)
    assert retries == 1 or abs(sum(caps[-1]) - growth * sum(caps[0])) <= growth + 1


@given(*[st.text("abc", max_size=5)] * 2)
def test_edit_distance_follows_its_definition(first, second):
    def slowly(a, b):
        if not a or not b:
            return len(a + b)
        return min(
            slowly(a[1:], b) + 1, slowly(a, b[1:]) + 1, slowly(a[1:], b[1:]) + (a[0] != b[0])
        )

    assert edit_distance(first, second) == slowly(first, second)


@pytest.mark.parametrize(
    ("problem", "keys", "message"),
    [
        ({"l0": {"optimizers": [{"method": "cmeas"}]}}, {}, "did you mean 'cmaes'"),
        ({"l0": {"optimizers": [{"method": "de", "populaton": 9}]}}, {}, "mean 'population'"),
        ({"l0": {"optimizers": [{"method": "de", "retries": 2}]}}, {}, "for a whole arm"),
        ({"l1": None, "final": "words.py:final"}, {}, "'final' needs 'l1'"),
        ({"model": "words.py:Word"}, {}, "did you mean 'Words'"),
        ({}, {"budget": {"wall_seconds": 1}}, "needs 'evaluations'"),
        ({}, {"arms": {"a": {"method": "de"}}}, "not a structure"),
    ],
)
def test_a_bad_study_is_refused_with_its_cause(tmp_path, problem, keys, message):
    study = {"problems": {"p": PROBLEM | problem}, "arms": {"a": {"method": "structure_random"}}}
    file = write_study(tmp_path, {"words.py": (ROOT / "words.py").read_text()}, **study | keys)
    with pytest.raises(Refusal, match=message):
        load_study(file)


@pytest.mark.skipif("EVOSTUDY_CORPUS" not in os.environ, reason="needs the corpus")
def test_a_published_run_has_no_key_or_general_column_that_ours_lacks(tmp_path):
    folder = Path(
        os.environ["EVOSTUDY_CORPUS"], "fcmaes-rust/gtoc1-route-search/protocol-evidence/agent"
    )
    theirs, ours = open_run("", read_folder(folder)), run_campaign(tmp_path, "agent").run
    assert theirs.fields.keys() <= ours.fields.keys()
    assert theirs.fields["budget"].keys() == ours.fields["budget"].keys()
    assert theirs.manifest.links.items() <= ours.manifest.links.items()
    for role in ("archive_csv", "promotions", "convergence"):
        lacking = set(theirs.table(role).column_names) - set(ours.table(role).column_names)
        assert lacking <= {"fixed_mass_score_l0", "flight_days"}


def test_a_structure_that_looks_like_a_number_is_read_back_as_text(tmp_path):
    result = run_campaign(tmp_path, problem={"parameters": {"letters": "01"}})
    stored = [revision["variant_key"] for revision in result.revisions()]
    assert list(result.scores()) == list(dict.fromkeys(stored))
    assert any(name.startswith("0") for name in stored)


@given(
    st.sampled_from(["method", "share", "population", "retries", "other"]),
    st.none() | st.integers() | st.floats() | st.sampled_from(["de", "1e4", "", [], {}]),
)
def test_any_stage_is_parsed_or_refused_by_its_place(key, value):
    try:
        (stage,) = parse_stages(L0(optimizers=[{"method": "de", key: value}]))
    except Refusal as refusal:
        is_right = str(refusal).startswith("l0.optimizers[0]")
    else:
        is_right = stage.optimizer.name == "de" and stage.share > 0
    assert is_right
