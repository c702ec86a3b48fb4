"""The three kinds of data of a `function` problem, and its physical work."""

import pytest

from evostudy.pipeline.results import Winner
from evostudy.pipeline.settings import Refusal, deciding_fields
from evostudy.pipeline.user_code import fresh_user_code
from tests.pipeline.optimizers.running import function, problem_of, run, write

LOSS = "def loss(x): return abs(x[0])\n"


def test_the_winner_is_the_shortlisted_point_that_validates_best(tmp_path):
    source = """
        def loss(x): return abs(x[0]), 5
        def held_out(x):
            with open(__file__ + ".calls", "a") as log:
                print(abs(x[0]), file=log)
            return -abs(x[0]), 2
    """
    problem = function(tmp_path, source, validation="model.py:held_out", shortlist=5, work=["fits"])
    outcome = run(tmp_path, {"method": "random", "retries": 3}, problem).outcome
    validated = [float(line) for line in (tmp_path / "model.py.calls").read_text().split()]

    assert len(set(validated)) == outcome.details["validation_evaluations"] == 5
    assert (outcome.best.y, outcome.winner.train) == (min(validated), max(validated))
    assert outcome.winner.validation == -max(validated)
    assert outcome.actual_evaluations == 300
    work = [outcome.details[key] for key in ("tuning_fits", "selection_fits", "fits")]
    assert work == [1500, 10, 1510]


def test_a_run_whose_points_all_fail_validation_has_no_winner(tmp_path):
    source = LOSS + "def held_out(x): return math.nan"
    outcome = run(
        tmp_path, problem=function(tmp_path, source, validation="model.py:held_out")
    ).outcome
    assert outcome.best is not None
    assert outcome.winner is None


def test_only_the_final_test_touches_the_final_module(tmp_path):
    write(tmp_path, "exam.py", "open(__file__ + '.opened', 'w').close()\ndef test(x): return x[0]")
    fields = function(tmp_path, LOSS, final="exam.py:test")
    problem = problem_of(fields)
    problem.check(tmp_path)
    assert problem.final_data(tmp_path).sources == {tmp_path / "exam.py"}
    assert problem.sources(tmp_path) == {tmp_path / "model.py"}
    assert deciding_fields(problem) == deciding_fields(problem_of(function(tmp_path, LOSS)))
    winner = run(tmp_path, problem=fields).outcome.winner
    assert not (tmp_path / "exam.py.opened").exists()
    with fresh_user_code(tmp_path):
        assert problem.score_final(tmp_path, winner).value == winner.x[0]


@pytest.mark.parametrize(
    ("result", "value", "metrics"),
    [("{'value': 2, 'recall': 0.5}", 2.0, {"recall": 0.5}), ("math.nan", None, {})],
)
def test_final_scores(tmp_path, result, value, metrics):
    fields = function(tmp_path, f"{LOSS}def test(x): return {result}", final="model.py:test")
    with fresh_user_code(tmp_path):
        score = problem_of(fields).score_final(tmp_path, Winner(0.0, x=[0, 0, 0]))
    assert (score.value, score.metrics) == (value, metrics)


def test_editing_or_renaming_the_final_function_leaves_its_data_opened(tmp_path):
    def keys(name, body):
        fields = function(tmp_path, f"{LOSS}def {name}(x): return {body}", final=f"model.py:{name}")
        return set(problem_of(fields).final_data(tmp_path).keys)

    opened = keys("test", "x[0]")
    assert opened & keys("test", "x[1]")
    assert opened & keys("exam", "x[0]")
    assert not opened & keys("exam", "x[1]")


def test_declared_final_data_is_keyed_by_content_and_hidden_from_the_search(tmp_path):
    (tmp_path / "data").mkdir()
    for name, content in {"train": "1", "test": "2", "copy": "2"}.items():
        (tmp_path / "data" / name).write_text(content)

    def problem(file):
        fields = {"data": ["data"], "final": "model.py:loss", "final_data": [f"data/{file}"]}
        return problem_of(function(tmp_path, LOSS, **fields))

    keys = {file: problem(file).final_data(tmp_path).keys for file in ("train", "test", "copy")}
    assert keys["test"] == keys["copy"] != keys["train"]
    assert {file.name for file in problem("test").sources(tmp_path)} == {
        "model.py",
        "train",
        "copy",
    }
    with pytest.raises(Refusal, match="does not exist"):
        problem("absent").check(tmp_path)


def test_the_programs_that_the_code_starts_decide_its_results(tmp_path):
    source = f"""
        import subprocess, sys
        def loss(x, solver):
            "Unlike old.sh, this is quick."
            subprocess.run(["./my sim", "out.txt", "/bin/sh", "{"x" * 300}"])
            subprocess.run(f"{{sys.executable}} post.py {{x}} > out.txt", shell=True)
    """
    problem = problem_of(function(tmp_path, source, parameters={"solver": ["solve.jl"]}))
    files = {"my sim": "\x7fELF", "post.py": "import helper", "helper.py": "", "solve.jl": ""}
    for name, text in (files | {"out.txt": "1", "old.sh": ""}).items():
        (tmp_path / name).write_text(text)
    (tmp_path / "out.txt").chmod(0o777)
    assert {file.name for file in problem.sources(tmp_path)} == {"model.py", *files}


@pytest.mark.parametrize(
    "making",
    [
        "open('deck.m', 'w').write(str(x))",
        "DECK.write_text(str(x))",
        "write_deck(deck, x)",
        "shutil.copy('solve.sh', DECK)",
        "os.system(f'sed s/X/{x}/ template >deck.m')",
        "subprocess.run(['generate', '-o', 'deck.m'])",
    ],
)
def test_a_script_that_the_code_generates_is_no_source(tmp_path, making):
    source = f"""
        DECK = HERE / "deck.m"
        def loss(x, deck):
            {making}
            subprocess.Popen(["./solve.sh", "./deck.m"])
    """
    problem = problem_of(function(tmp_path, source, parameters={"deck": "deck.m"}))
    for name in ("deck.m", "solve.sh"):
        (tmp_path / name).touch()
    assert {file.name for file in problem.sources(tmp_path)} == {"model.py", "solve.sh"}
