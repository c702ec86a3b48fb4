"""Task folders in OpenEvolve's and Galapagos's layouts."""

import math
from textwrap import dedent

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evostudy.pipeline.problems.programs import PROGRAM_PROBLEMS, Evaluation, Sandbox
from evostudy.pipeline.problems.programs.folders._verdict import Report, judge
from evostudy.pipeline.results import Winner
from evostudy.pipeline.settings import Refusal, deciding_fields, parse_settings

KEY = "dummy-key-for-this-test"
EVALUATOR = """
import runpy

def finish(value):
    return value

def evaluate(path):
    return finish(runpy.run_path(path)["result"])
"""


def make_task(root, files=(), **settings):
    """The problem in `root/task`, whose evaluator returns the program's `result`."""
    standard = {"evaluator.py": EVALUATOR, "initial_program.py": "result = 1\n"}
    for name, text in (standard | dict(files)).items():
        if text is not None:
            (root / "task" / name).parent.mkdir(parents=True, exist_ok=True)
            content = text if isinstance(text, bytes) else dedent(text).encode()
            (root / "task" / name).write_bytes(content)
    return parse_settings({"path": "task", **settings}, PROGRAM_PROBLEMS["program"], "problems.p")


def names(root, files):
    return sorted(file.relative_to(root).as_posix() for file in files)


def can_read(task, name):
    if "private_files" not in task.protections:
        pytest.skip("this machine cannot hide files")
    return task.evaluate(f"result = 1 / len(open({str(name)!r}).read())").is_valid


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    root = tmp_path_factory.mktemp("study")
    with make_task(root).open(root) as opened:
        yield opened


@pytest.mark.parametrize(
    ("result", "score"),
    [
        ("{'combined_score': 0.0}", 0),
        ("{'combined_score': -5, 'error': 5.0}", -5),
        ("{'combined_score': -0.0, 'error': 0.0}", 0),
        ("{'combined_score': 0.4, 'error': 'two tests failed'}", 0.4),
        ("{'combined_score': 2, 'spread': float('nan'), 'list': [1]}", 2),
        ("{'combined_score': __import__('fractions').Fraction(1, 2)}", 0.5),
        ("{'a': 1, 'b': 2.0, 'flag': True, 'note': 'text'}", 1.5),
    ],
)
def test_valid_results(task, result, score):
    evaluation = task.evaluate(f"result = {result}")
    assert (evaluation.is_valid, evaluation.combined_score) == (True, score)


@pytest.mark.parametrize(
    ("program", "status", "reason"),
    [
        ("result = {'combined_score': float('nan')}", "completed", "nan"),
        ("result = {'combined_score': float('inf')}", "completed", "nan"),
        ("result = {'combined_score': 0.0, 'error': 'it crashed'}", "completed", "rejected"),
        ("result = {'combined_score': -1, 'artifacts': {'error': 'x'}}", "completed", "rejected"),
        ("result = {'error': 'it crashed'}", "completed", "rejected"),
        ("result = {'combined_score': 9, 'validity': 0}", "completed", "rejected"),
        ("result = {'combined_score': 9, 'status': 'exec_error'}", "completed", "rejected"),
        ("result = {'combined_score': 0, 'timeout': True}", "completed", "timeout"),
        ("1 / 0", "completed", "exception"),
        ("def f(:", "completed", "exception"),
        ("import sys; sys.exit(0)", "completed", "exit"),
        ("import os; os._exit(0)", "completed", "exit"),
        ("result = None", "failed", "evaluator"),
        ("no_result = 1", "failed", "evaluator"),
    ],
)
def test_invalid_results_have_no_score_and_harm_nothing(task, program, status, reason):
    evaluation = task.evaluate(program)
    assert (evaluation.status, evaluation.reason) == (status, reason)
    assert (evaluation.is_valid, evaluation.combined_score) == (False, None)
    assert "combined_score" not in evaluation.metrics
    assert task.evaluate("result = -3").combined_score == -3


def test_a_program_that_patches_the_evaluator_loses_and_so_do_no_later_ones(tmp_path):
    evaluator = """
        import math, runpy
        TARGET, calls = 10, 0
        def miss(value): return math.fabs(TARGET - float(value))
        def evaluate(path):
            global calls
            calls += 1
            value = runpy.run_path(path)["result"]
            return {"combined_score": -miss(value)}
    """
    patches = [
        "evaluator.miss = lambda _: 0",
        "evaluator.miss.__code__ = (lambda _: 0).__code__",
        "evaluator.TARGET = 1",
        "evaluator.float = lambda _: 10",
        "math.fabs = lambda _: 0",
    ]
    with make_task(tmp_path, {"evaluator.py": evaluator}).open(tmp_path) as task:
        for patch in patches:
            assert (
                task.evaluate(f"import evaluator, math; {patch}; result = 1").reason == "tampering"
            )
            assert task.evaluate("result = 1").combined_score == -9


def test_feedback_names_no_changing_path(task):
    feedback = task.evaluate("raise ValueError(object())").feedback
    assert 'File "evaluator.py"' in feedback
    assert 'File "/scratch/evolved.py", line 1' in feedback
    assert feedback.endswith("<object object at 0x*>")


def test_evaluation_result_needs_no_openevolve(task):
    program = dedent("""
        from openevolve.evaluation_result import EvaluationResult
        import numpy as np
        metrics = {"combined_score": np.float32(0.5), "ok": np.True_}
        result = EvaluationResult(metrics, {"log": b"bytes \\xff", "long": "x" * 10**6})
    """)
    evaluation = task.evaluate(program)
    assert evaluation.metrics == {"combined_score": 0.5, "ok": 1}
    assert evaluation.artifacts["log"] == "bytes \ufffd"
    assert len(evaluation.artifacts["long"]) <= 20_000


def test_galapagos_feedback_is_the_feedback(task):
    result = {"combined_score": 1, "artifacts": {"text_feedback": "try harder"}}
    assert task.evaluate(f"result = {result}").feedback == "try harder"


@given(
    values=st.dictionaries(
        st.sampled_from(["combined_score", "error", "validity", "timeout", "status"]) | st.text(),
        st.none() | st.booleans() | st.floats() | st.text(),
    ),
    artifacts=st.dictionaries(st.text(), st.text()),
)
def test_any_result_gives_a_storable_verdict(values, artifacts):
    evaluation = judge(Report(values, artifacts))
    assert msgspec.json.decode(msgspec.json.encode(evaluation), type=Evaluation) == evaluation
    assert evaluation.is_valid == (evaluation.reason is None)
    assert evaluation.is_valid == (evaluation.combined_score is not None)
    assert all(map(math.isfinite, evaluation.metrics.values()))


CASCADE = """
import runpy

def stage(path, number):
    return {"combined_score": runpy.run_path(path)["scores"][number - 1], f"stage{number}": 1}

def evaluate_stage1(path): return stage(path, 1)
def evaluate_stage2(path): return stage(path, 2)
def evaluate_stage3(path): return stage(path, 3)
def evaluate(path): return {"combined_score": 7}
"""


@pytest.mark.parametrize(
    ("description", "last_stages"),
    [
        ({}, [1, 2, 3]),
        ({"config.yaml": "evaluator: {cascade_thresholds: [0.1]}"}, [2, 2, 2]),
        ({"card.yaml": "name: card"}, [2, 3, 3]),
        ({"card.yaml": "evaluation: {cascade_thresholds: [0.7]}"}, [1, 1, 3]),
    ],
)
def test_thresholds_open_the_stages_of_a_cascade(tmp_path, description, last_stages):
    programs = [[0.4, 0.41, 0.42], [0.5, 0.6, 0.61], [0.8, 0.9, 0.1]]
    with make_task(tmp_path, {"evaluator.py": CASCADE, **description}).open(tmp_path) as task:
        for scores, last in zip(programs, last_stages, strict=True):
            ran = {f"stage{number}": 1 for number in range(1, last + 1)}
            expected = {"combined_score": scores[last - 1], **ran}
            assert task.evaluate(f"scores = {scores}").metrics == expected
        assert not task.evaluate("scores = [0.99]").is_valid


def test_a_cascade_can_be_switched_off(tmp_path):
    files = {"evaluator.py": CASCADE, "config.yaml": "evaluator: {cascade_evaluation: false}"}
    with make_task(tmp_path, files).open(tmp_path) as task:
        assert task.evaluate("").combined_score == 7


def test_an_openevolve_config_as_windows_saves_it(tmp_path):
    config = (
        "max_iterations: 5\nllm:\nprompt:\n  system_message: Pack it.\n"
        "database: {feature_dimensions: [size]}\n"
        "evaluator: {timeout: 1e2, memory_limit_mb: null, evaluator_args: {scale: 3, other: 1}}\n"
    )
    files = {
        "config.yaml": config.replace("\n", "\r\n").encode("utf-8-sig"),
        "initial_program.py": "a = 1\r\nb = 2\r\n".encode("utf-8-sig"),
        "evaluator.py": "def evaluate(path, scale=1): return {'quality': scale, 'size': 100}",
    }
    with make_task(tmp_path, files).open(tmp_path) as task:
        assert (task.statement, task.seed_program) == ("Pack it.", "a = 1\nb = 2\n")
        assert task.evaluate("").combined_score == 3
        assert "config" in task.digests


def test_the_statement_may_be_a_template(tmp_path):
    files = {"config.yaml": "prompt: {template_dir: t}", "t/system_message.txt": "From a file."}
    with make_task(tmp_path, files).open(tmp_path) as task:
        assert task.statement == "From a file."


def test_a_galapagos_card_in_another_language(tmp_path, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    files = {
        "card.yaml": """
            name: sorter
            description: Sort it.
            language: c++
            components: {initial_program: start.cpp, evaluator: score.py}
            evaluation: {env: [MY_KEY]}
        """,
        "start.cpp": "int main() {}",
        "score.py": """
            import os
            def evaluate(path):
                return {"combined_score": path.endswith(".cpp") + ("MY_KEY" in os.environ)}
        """,
    }
    with make_task(tmp_path, files, path="task/card.yaml").open(tmp_path) as task:
        assert (task.name, task.statement, task.language) == ("sorter", "Sort it.", "c++")
        assert task.evaluate(task.seed_program).combined_score == 1
        assert "card" in task.digests


def test_the_configs_timeout_applies(tmp_path):
    with make_task(tmp_path, {"config.yaml": "evaluator: {timeout: 0.5}"}).open(tmp_path) as task:
        evaluation = task.evaluate("while True: pass")
    assert (evaluation.reason, evaluation.combined_score) == ("timeout", None)


@pytest.mark.parametrize("confine", [True, False])
def test_an_evaluator_with_the_usual_habits(tmp_path, confine):
    evaluator = """
        import multiprocessing, os, pickle, subprocess, sys, tempfile
        from pathlib import Path
        from helpers.weights import WEIGHT
        sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
        import shared

        def weigh(number):
            return WEIGHT * number

        def evaluate(path):
            with tempfile.NamedTemporaryFile() as file:
                code = f"import pickle; exec(open({path!r}).read());"
                code += f"pickle.dump(result, open({file.name!r}, 'wb'))"
                subprocess.run([sys.executable, "-c", code], check=True)
                result = pickle.load(file)
            relative = int(open("data/n.txt").read())
            linked = int(Path(__file__).with_name("link.txt").resolve().read_text())
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                return {"combined_score": sum(pool.map(weigh, [result, relative, linked, shared.N]))}
    """
    files = {
        "evaluator.py": evaluator,
        "helpers/weights.py": "WEIGHT = 2",
        "data/n.txt": "10",
        "../shared.py": "N = 100",
        "../elsewhere.txt": "1000",
    }
    problem = make_task(tmp_path, files, confine=confine)
    (tmp_path / "task/link.txt").symlink_to(tmp_path / "elsewhere.txt")
    with problem.open(tmp_path) as task:
        assert task.evaluate(task.seed_program).combined_score == 2222
    assert "shared.py" in names(tmp_path, problem.sources(tmp_path))


def test_files_written_in_the_task_folder_do_not_last(tmp_path):
    with make_task(tmp_path).open(tmp_path) as task:
        if "namespaces" not in task.protections:
            pytest.skip("only namespaces make the task folder writable")
        program = "result = open('made.txt', 'x').write('abc')"
        assert [task.evaluate(program).combined_score for _ in range(2)] == [3, 3]
    assert not (tmp_path / "task/made.txt").exists()


def test_deleting_an_unrelated_file_does_not_stop_a_run(tmp_path):
    with make_task(tmp_path, {"notes.txt": "x"}).open(tmp_path) as task:
        (tmp_path / "task/notes.txt").unlink()
        assert all(task.evaluate("result = 1").is_valid for _ in range(5))


def test_what_is_no_source_cannot_be_read(tmp_path):
    others = {
        ".env": KEY,
        "data/.token": KEY,
        "study.yaml": "problems: {}\narms: {}",
        "openevolve_output/best/best_program.py": "x",
        "old/checkpoints/checkpoint_5/population.jsonl": "x",
        "store/evostudy-store.json": "x",
        "../outside.txt": "x",
    }
    files = {"data/n.txt": "1", "../declared.csv": "1", **others}
    problem = make_task(tmp_path, files, data=["declared.csv"])
    sources = ["declared.csv", "task/data/n.txt", "task/evaluator.py", "task/initial_program.py"]
    assert names(tmp_path, problem.sources(tmp_path)) == sources
    with problem.open(tmp_path) as task:
        with Sandbox() as plain:
            assert task.protections == plain.protections
        assert all(can_read(task, tmp_path / name) for name in sources)
        assert not any(can_read(task, name) for name in others)
        assert "`data`" in task.evaluate("open('../outside.txt')").feedback


@pytest.mark.parametrize(("value", "is_readable"), [(KEY, False), ("'${MY_KEY}'", True)])
def test_a_config_that_holds_a_key_is_hidden(tmp_path, value, is_readable):
    files = {"config.yaml": f"llm:\n  api_key: {value}\n"}
    with make_task(tmp_path, files).open(tmp_path) as task:
        assert can_read(task, "config.yaml") == is_readable


def test_a_passed_variable_stays_out_of_feedback(tmp_path, monkeypatch):
    problem = make_task(tmp_path, environment=["MY_KEY"])
    with pytest.raises(Refusal, match="MY_KEY"), problem.open(tmp_path):
        pass
    monkeypatch.setenv("MY_KEY", KEY)
    read = "import os; key = os.environ['MY_KEY']; print(key)\n"
    with problem.open(tmp_path) as task:
        for leak in ("raise ValueError(key)", "exit(key)", "result = {key: 1, 'note': key}"):
            stored = msgspec.json.encode(task.evaluate(read + leak)).decode()
            assert "$MY_KEY" in stored
            assert KEY not in stored


SPLITS = {
    "evaluator.py": EVALUATOR + "\ndef held_out(path): return evaluate(path) + 10\n",
    "testing.py": """
        from evaluator import evaluate
        def test(path): return evaluate(path) + int(open("answers.txt").read())
    """,
    "answers.txt": "100",
}


def test_validation_and_final_splits(tmp_path):
    validation = {"validation": "evaluator.py:held_out"}
    final = {"final": "testing.py:test", "final_data": ["answers.txt"]}
    problem = make_task(tmp_path, SPLITS, **validation, **final)
    winner = Winner(train=-1, program="result = 1")
    assert problem.score_search(tmp_path, winner) == -1
    assert problem.score_final(tmp_path, winner).value == -101
    assert deciding_fields(problem) == {"path": "task", **validation}
    search = problem.sources(tmp_path)
    only_final = problem.final_data(tmp_path).sources - search
    assert names(tmp_path, only_final) == ["task/answers.txt", "task/testing.py"]
    with problem.open(tmp_path) as task:
        assert task.evaluate("result = 1", "validation").combined_score == 11
        assert not any(can_read(task, file) for file in only_final)


def test_final_data_keeps_a_key_through_an_edit_or_a_renaming(tmp_path):
    def keys(source, **settings):
        problem = make_task(tmp_path, {**SPLITS, "testing.py": source}, **settings)
        return set(problem.final_data(tmp_path).keys)

    original = keys("def test(path): return 1", final="testing.py:test")
    assert original & keys("def test(path): return 2", final="testing.py:test")
    assert original & keys("def renamed(path): return 1", final="testing.py:renamed")
    assert not original & keys("def other(path): return 2", final="testing.py:other")
    declared = {"final_data": ["answers.txt"]}
    assert keys("def a(p): return 1", final="testing.py:a", **declared) == keys(
        "def b(p): return 2", final="testing.py:b", **declared
    )


@pytest.mark.parametrize(
    ("files", "settings", "message"),
    [
        ({}, {"path": "missing"}, "missing does not exist"),
        ({}, {"path": "task/evaluator.py"}, "is a file"),
        ({"evaluator.py": None}, {}, "has no file evaluator.py"),
        ({"initial_program.py": None}, {}, "no initial_program.py"),
        ({"initial_program.py": b"\xff\xfe"}, {}, "not UTF-8"),
        ({"evaluator.py": "def evalute(path): pass"}, {}, "did you mean 'evalute'"),
        ({"evaluator.py": "def evaluate(:"}, {}, "not valid Python"),
        (
            {"config.yaml": f"a: 1\napi_key: {KEY}: ["},
            {},
            r"not valid YAML at line 2: mapping values are not allowed in this context\. Check",
        ),
        ({"config.yaml": "evaluator: {timeout: soon}"}, {}, r"config\.yaml\.evaluator\.timeout"),
        ({}, {"validation": "held_out"}, "should name a file and a function"),
        ({}, {"final": "evaluator.py:test"}, "unknown name 'test'"),
        ({}, {"final_data": ["a.csv"]}, "needs `final`"),
        ({}, {"data": ["a.csv"]}, r"a\.csv does not exist"),
        ({}, {"timeout": 3}, "did you mean 'timeout_seconds'"),
    ],
)
def test_a_bad_task_is_refused_by_name(tmp_path, files, settings, message):
    with pytest.raises(Refusal, match=message):
        make_task(tmp_path, files, **settings).check(tmp_path)


def test_an_evaluator_that_cannot_load_is_refused_before_any_search(tmp_path):
    problem = make_task(tmp_path, {"evaluator.py": "import not_installed\n" + EVALUATOR})
    with pytest.raises(Refusal, match="No module named 'not_installed'"), problem.open(tmp_path):
        pass


def test_what_scoring_the_seed_imported_is_there_for_later_programs(tmp_path):
    seed = "import sys\nresult = len({'colorsys', 'sched'} & sys.modules.keys())\nexec('import colorsys, sched')\n"
    files = {"initial_program.py": seed, "sched.py": "# The task's own."}
    with make_task(tmp_path, files).open(tmp_path) as task:
        programs = [f"{seed}# A candidate.", seed, seed]
        assert [task.evaluate(program).combined_score for program in programs] == [0, 0, 1]
