import json

from evostudy.pipeline.evidence._record import FinalRecord, Opening
from evostudy.pipeline.results import FinalScore
from tests.pipeline.evidence.report.studies import Study, ending_at, front_run, stored_run


def overview(study):
    return json.loads(study.derive()["overview.json"])


def won(train, validation, x):
    return ending_at(train, winner={"train": train, "validation": validation, "x": x})


def test_values_are_shown_as_in_the_report_and_say_what_they_are():
    proxy = stored_run([(100, 1)], log={"best_l0": [7.5]}, formulation="structure_search")
    study = Study().problem("pack", is_program=True).add("a", "pack", -2.5).add("a", "route", proxy)
    shown = overview(study.add("a", "bbob", ending_at(79.5, optimum=79)))
    assert [row[shown["headings"].index("median")] for row in shown["rows"]] == [
        "2.5",
        "7.5",
        "0.5",
    ]
    assert [line.partition(", at")[0] for line in shown["legend"]] == [
        "Median on pack: score, higher is better",
        "Median on route: L0 proxy score, higher is better",
        "Median on bbob: distance to optimum, lower is better",
    ]


def test_a_large_study_shows_its_ranking():
    study = Study()
    for number in range(21):
        study.add("slow", f"f{number}", 2, 2).add("fast", f"f{number}", 1, 1)
    shown = overview(study)
    assert [(row[1], row[-1]) for row in shown["rows"]] == [("fast", "1.00"), ("slow", "2.00")]
    assert shown["verdict"] == ["fast beats slow across 21 problems."]


def test_the_best_solution_is_chosen_on_validation_data_and_never_on_final_data():
    study = Study().problem("wing", decisions=["span", "twist"])
    finals = [FinalScore(0.0), FinalScore(9.0)]
    study.add("lucky", "wing", won(0, 5, [1, 1]), won(1, 4, [2, 2]), finals=finals)
    study.add("sound", "wing", won(2, 3, [3, 0.1]), None)
    files = study.derive(figures=True)
    rows = files.rows("tables/solutions.csv")
    assert [(row["arm"], row["seed"], row["final"]) for row in rows] == [
        ("sound", 1, None),
        ("lucky", 2, 9),
    ]
    assert json.loads(rows[0]["solution"]) == {"span": 3, "twist": 0.1}
    assert rows[0]["solution"] in json.loads(files["overview.json"])["solutions"][0]
    assert b"&#34;twist&#34;: 0.1" in files["report.html"]


def test_an_objective_that_mostly_gives_no_value_is_pointed_out():
    study = Study().add("blind", "f", ending_at(1, invalid_evaluations=51))
    study.add("fine", "f", ending_at(1, invalid_evaluations=50))
    assert study.derive().column("tables/costs.csv", "invalid_evaluations") == [51, 50]
    assert [line.partition(" were")[0] for line in overview(study)["caveats"]] == [
        "Most evaluations of blind"
    ]


def test_a_ranking_that_is_cut_short_says_so():
    study = Study()
    for number in range(41):
        study.add(f"a{number}", "f", number)
    shown = overview(study)
    assert len(shown["rows"]) == 40
    assert shown["legend"] == ["The first 40 of 41 rows; all are in tables/ranking.csv."]


def test_what_a_larger_budget_won_never_passes_for_a_win_at_the_common_one():
    study = Study().arm("rich", evaluations=1000)
    late = stored_run([(100, 9), (1000, 0)], winner={"train": 0, "x": [0]})
    study.add("rich", "f", *[late] * 4, finals=[FinalScore(0.0)] * 4)
    files = study.add("poor", "f", *[won(1, None, [1])] * 4, finals=[FinalScore(1.0)] * 4).derive()
    shown = json.loads(files["overview.json"])
    assert shown["verdict"] == [
        "poor beats rich on f.",
        "rich beats poor in the final test on f (at unequal budgets).",
    ]
    assert shown["solutions"][0].startswith("Best on f (at unequal budgets), by rich")
    assert shown["legend"][1].endswith("at each arm's own budget.")
    assert b"final test: objective, lower is better, at each arm's own" in files["tables/main.md"]


def test_a_final_value_does_not_take_on_the_direction_of_a_hypervolume():
    run = front_run([(1, 3)], 3, winner={"train": 4})
    files = Study().add("mode", "f", run, finals=[FinalScore(4.5)]).derive()
    assert json.loads(files["overview.json"])["legend"] == [
        "Median on f: hypervolume, higher is better, at 100 evaluations.",
        "Validation and final values on f: objective, lower is better.",
    ]
    assert b"evaluations; final test: objective, lower is better" in files["tables/main.md"]


def test_close_validation_and_final_values_get_enough_digits_to_differ():
    study = Study().add("a", "f", won(1, 1234.51, [0]), finals=[FinalScore(1234.501)])
    study.add("b", "f", won(1, 1234.52, [0]), finals=[FinalScore(1234.502)])
    assert [row[-2:] for row in overview(study)["rows"]] == [
        ["1234.51", "1234.501"],
        ["1234.52", "1234.502"],
    ]


def test_reopened_final_data_is_a_caveat():
    again = Opening("data", 2, "2026-01-01", "example", ["f"], "winners", "protocol", "plan")
    study = Study(final=FinalRecord("done", "", [again])).add("a", "f", 1, finals=[FinalScore(1.0)])
    assert "opened 2 times" in overview(study)["caveats"][-1]


def test_a_target_that_was_meant_as_a_distance_is_a_caveat():
    study = Study().problem("f", targets=[1e-8]).add("a", "f", ending_at(79, optimum=79))
    assert "target lies below the optimum" in overview(study)["caveats"][0]


def test_a_winning_program_stays_text():
    source = '=1+1\n</pre><script>alert("x")</script>,\n'
    run = ending_at(-1, winner={"train": -1, "program": source})
    files = Study().problem("pack", is_program=True).add("a", "pack", run).derive(figures=True)
    assert files.column("tables/solutions.csv", "solution") == [f"'{source}"]
    assert b"&lt;/pre&gt;&lt;script&gt;" in files["report.html"]
    assert b"<script" not in files["report.html"] + files["overview.json"]
