import json

from evostudy.pipeline.results import FinalScore
from tests.pipeline.evidence.report.studies import Study, ending_at, stored_run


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
        study.add("slow", f"f{number}", 2).add("fast", f"f{number}", 1)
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
