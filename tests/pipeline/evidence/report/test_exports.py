import csv
import io
import shutil
import subprocess
import zipfile

import pytest

from tests.pipeline.evidence.report.studies import (
    FAILED,
    Study,
    ending_at,
    stored_run,
    with_every_section,
)


@pytest.mark.parametrize("text", ["=1+1", "+1", "-a", "@SUM(A1)", "\t=1"])
def test_no_csv_cell_starts_a_formula(tmp_path, text):
    tables = {
        p: data for p, data in with_every_section(tmp_path, text).derive().items() if ".csv" in p
    }
    cells = {
        cell
        for data in tables.values()
        for row in csv.reader(io.StringIO(data.decode()))
        for cell in row
    }
    assert f"'{text}" in cells
    assert not [cell for cell in cells if cell.startswith((text, "@@"))]


def test_the_markdown_table_shows_values_as_readers_think_of_them():
    study = Study().problem("pack", is_program=True).add("a|<b>", "pack", -2.5, -2.75, FAILED)
    study.add("c", "pack", -1, -1, -1).add("c", "bbob", ending_at(79.5, optimum=79))
    lines = study.derive()["tables/main.md"].decode().splitlines()
    assert "**pack**: score, higher is better, at 100 evaluations" in lines
    row = r"| a\|\<b\> | 3 | 1 | **2.5 [no result, 2.75]** | no result | "
    assert lines[6].startswith(row)
    assert lines[7].startswith("| c | 3 | 0 | 1 [no spread] | ")
    assert lines[-1] == "| c | 1 | 0 | 0.5 | 0.5 | 0% [0%, 79%] |"


def suite():
    """On f1 both arms reach the optimum. On f2 `mine` is better, and on pack worse."""
    study = Study()
    for number, optimum, distances in [
        (1, 79.48, {"mine": [1e-12] * 3, "cma": [1e-10] * 3}),
        (2, -200, {"mine": [1, 2, 3], "cma": [1500, 2500, 3500]}),
    ]:
        for instance in (1, 2):
            name = f"bbob_f{number}_i{instance}_d5"
            study.problem(name, kind="bbob", function=number, instance=instance, dimension=5)
            for arm, values in distances.items():
                shift = optimum * instance
                runs = [
                    ending_at(shift + y * instance, optimum=shift) for y in [*values, 9 * values[2]]
                ]
                study.add(arm, name, *runs)
    study.problem("pack", is_program=True).add("mine", "pack", -1, -1, -1, FAILED)
    return study.add("cma", "pack", -2, -3, -4, -5).derive()


def test_the_compact_table_pools_instances_and_marks_differences_from_the_first_arm():
    lines = suite()["tables/compact.md"].decode().splitlines()
    assert "better or worse than mine" in lines[0]
    assert [line for line in lines if line.startswith(("| b", "| p", "| 5"))] == [
        r"| bbob\_f1\_d5 | ≤ 1e-8 | ≤ 1e-8 |",
        r"| bbob\_f2\_d5 | **3.5** | 4250 ⊖ |",
        "| pack | 1 | **3.5** ⊕ |",
        "| 5 problems | 1.40 | 1.60 |",
    ]


def test_many_arms_get_several_compact_tables():
    study = Study()
    for number in range(8):
        study.add(f"a{number}", "f", number)
    lines = study.derive()["tables/compact.md"].decode().splitlines()
    assert [line for line in lines if line.startswith("| f | ") and "." not in line] == [
        "| f | **0** | 1 | 2 | 3 |",
        "| f | 4 | 5 | 6 | 7 |",
    ]


def compact_lines(study):
    return study.derive()["tables/compact.md"].decode().splitlines()


def test_arms_on_other_problems_get_a_table_and_a_reference_of_their_own():
    study = Study().add("de", "f", 1).add("cma", "f", 2)
    lines = compact_lines(study.add("mode", "g", 1, 2, 3, 4).add("nsga", "g", 5, 6, 7, 8))
    assert "| Problem | mode | nsga |" in lines
    assert "| g | **2.5** | 6.5 ⊖ |" in lines
    captions = [line for line in lines if line.startswith("Median over 4 seeds")]
    assert [line.split("worse than ")[1].split()[0] for line in captions] == ["de", "mode"]


def test_the_reference_is_the_arm_declared_most_and_untested_arms_are_named():
    study = Study(comparisons=[("a", "mine"), ("b", "mine")])
    for arm, start in {"a": 10, "b": 20, "c": 30, "mine": 0}.items():
        study.add(arm, "f", *range(start, start + 5))
    lines = compact_lines(study)
    assert "| f | 12 ⊖ | 22 ⊖ | 32 | **2** |" in lines
    assert "worse than mine" in lines[0]
    assert lines[0].endswith(r"Not tested\: c.")


def test_a_study_of_excluded_arms_has_an_empty_compact_table():
    assert compact_lines(Study().arm("old", "superseded").add("old", "f", 1)) == [""]


def test_a_bound_is_not_rounded():
    study = Study().problem("pack", is_program=True)
    for arm, score in {"a": 3, "b": 1, "c": 2}.items():
        study.arm(arm, evaluations=100, target=2.636).add(arm, "pack", -score)
    assert "| pack | **≥ 2.636** | 1 | 2 |" in compact_lines(study)
    study = Study()
    for arm, distance in {"a": 0, "b": 0.99495906, "c": 0.99495907}.items():
        study.add(arm, "f", ending_at(distance - 462.09, optimum=-462.09))
    assert "| f | **≤ 1e-8** | 0.99495906 | 0.99495907 |" in compact_lines(study)


def test_instances_that_stop_at_different_distances_are_not_pooled():
    study = Study().arm("a", evaluations=100, target=0)
    for instance, optimum in (1, -200), (2, 79):
        study.problem(f"f_i{instance}", kind="bbob", function=1, instance=instance)
        study.add("a", f"f_i{instance}", ending_at(optimum + 3, optimum=optimum))
    assert compact_lines(study)[-2:] == [r"| f\_i1 | ≤ 200 |", r"| f\_i2 | 3 |"]


def test_medians_that_look_the_same_are_bold_alike():
    files = Study().add("a", "f", 0.5).add("b", "f", 0.5 + 1e-15).add("c", "f", 2).derive()
    assert files["tables/compact.md"].count(b"**0.5**") == 2
    assert files["tables/main.md"].count(b"**0.5**") == 2


def test_close_medians_get_enough_digits_to_differ():
    table = Study().add("a", "f", 79.48001).add("b", "f", 79.48002).derive()["tables/main.md"]
    assert b"**79.48001**" in table
    assert b"| 79.48002 |" in table


def test_latex_escapes_names_and_sets_numbers_as_mathematics():
    table = Study().add(r"[a]_&\input{x}", "f", -1.5e-7).derive()["tables/main.tex"].decode()
    assert r"{[}a{]}\_\&\textbackslash{}input\{x\} & $1$ & $0$ & $-1.5{\cdot}10^{-7}$ &" in table


def test_latex_keeps_hyphens_apart_and_sets_greek_capitals():
    assert rb"$\Delta$-{}-de & " in Study().add("Δ--de", "f", 1).derive()["tables/main.tex"]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_table_compiles(tmp_path):
    files = with_every_section(tmp_path, r"[1]*_&%$#{~^\relax<>|(μλ,λ)ΔΛΩ--").derive()
    tables = files["tables/main.tex"], files["tables/compact.tex"], suite()["tables/compact.tex"]
    (tmp_path / "main.tex").write_bytes(b"".join(tables))
    paper = r"\documentclass{article}\usepackage{booktabs,longtable}\begin{document}\input{main}"
    (tmp_path / "paper.tex").write_text(paper + r"\end{document}")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper"]
    assert subprocess.run(command, cwd=tmp_path).returncode == 0


def test_iohinspector_reads_every_run_apart(tmp_path):
    iohinspector = pytest.importorskip("iohinspector")
    first = stored_run([(1, 19), (7, 10.5), (100, 10.5)], optimum=10, best={"x": [0, 1], "y": 10.5})
    late = stored_run([(30, 12), (100, 12)], optimum=10)
    study = Study().problem("f8", kind="bbob", function=8, instance=3).arm("old", "excluded")
    study.problem("pack", is_program=True).add("de", "f8", first, FAILED, late, None)
    files = study.add("old", "f8", 1).add("evolve", "pack", -2.5).derive()
    zipfile.ZipFile(io.BytesIO(files["iohprofiler.zip"])).extractall(tmp_path)

    manager = iohinspector.DataManager()
    manager.add_folder(str(tmp_path))
    assert sorted(manager.overview["algorithm_name"]) == ["de", "de", "de", "evolve"]
    bbob = manager.select(function_ids=[8], instances=[3], dimensions=[2]).load(monotonic=False)
    assert bbob.select("run_id", "evaluations", "raw_y").rows() == [
        *[(1, 1, 9), (1, 7, 0.5), (1, 100, 0.5)],
        (2, 1, 1e99),
        *[(3, 1, 1e99), (3, 30, 2), (3, 100, 2)],
    ]
    assert manager.select(algorithms=["evolve"]).overview["best_y"].to_list() == [2.5]
