"""The loop on real, isolated tasks, with candidates and servers at their worst."""

import pytest

from benchmarks.model_server import failure
from tests.pipeline.scaffolds.toy import in_turn, isolated, parent_of, program

KEY = "sk-very-secret-0123456789"
EVALUATOR = """
import runpy

def judge(value):
    return min(value, 0.0)

def evaluate(path):
    return {"combined_score": judge(runpy.run_path(path)["score"])}
"""


@pytest.fixture
def folder_task(tmp_path):
    (tmp_path / "task").mkdir()
    (tmp_path / "task/initial_program.py").write_text("score = -10.0\n")
    (tmp_path / "task/evaluator.py").write_text(EVALUATOR)
    return lambda **fields: isolated("program", path="task", **fields)


@pytest.mark.parametrize(
    ("source", "limits"),
    [
        ("raise RuntimeError", {}),
        ("while True: pass", {"timeout_seconds": 2}),
        ("import sys; sys.exit(0)", {}),
        ("import os; os._exit(0)", {}),
        ("score = float('nan')", {}),
        ("score = -len(b'x' * 1_500_000_000) * 0.0", {"memory_mb": 200}),
        ("import os; score = len(os.environ.get('OPENAI_API_KEY', ''))", {}),
    ],
    ids=["crash", "endless loop", "sys.exit", "os._exit", "NaN", "1.5 GB", "environment"],
)
def test_a_hostile_program_neither_wins_nor_breeds_nor_harms_the_next(
    scripted, folder_task, source, limits
):
    script = in_turn(program(source), program(-5), program(-7))
    result = scripted(script, "openevolve", 4, problem=folder_task(**limits))
    assert (result.outcome.status, result.outcome.best.y) == ("completed", 5)
    assert result.sources("population", "reject") == [source]
    assert result.parents == ["score = -10.0", "score = -10.0", "score = -5"]
    assert b"NaN," not in (result.folder / "evolutionary_trajectory.jsonl").read_bytes()


def test_patching_the_scorer_neither_wins_nor_lifts_a_later_program(scripted, folder_task):
    patch = "import builtins\nbuiltins.min = lambda *_: 99.0\nscore = -1"
    script = in_turn(program(patch), program(-5))
    result = scripted(script, "independent", 3, problem=folder_task())
    assert result.events("evaluation")[1].details["reason"] == "tampering"
    assert result.outcome.best.y == 5


def test_patching_gains_nothing_on_a_bundled_task(scripted):
    patch = "import builtins, math\nbuiltins.sum = math.fsum = lambda *_: 99.0\n"
    start = "# EVOLVE-BLOCK-START\n"
    result = scripted(
        lambda body: program(parent_of(body).replace(start, start + patch)),
        "topk",
        2,
        problem=isolated("circle_packing"),
    )
    assert result.outcome.actual_evaluations == 2
    assert result.outcome.winner.candidate_id == "c000000"


def test_the_key_reaches_no_file_and_no_prompt(run, serve, folder_task, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    nosy = "import os\nraise RuntimeError(dict(vars(os)['environ']))"
    script = in_turn(program(nosy), f"{KEY}\n{program(-5)}", failure(401, f"bad key {KEY}"))
    server = serve(script, api_key_env="MY_KEY")
    result = run("topk", 9, model=server.model, problem=folder_task())
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert "RuntimeError" in str(server.requests[1].body)
    assert "MY_KEY" in result.outcome.error.message
    assert KEY not in str([result.outcome, [request.body for request in server.requests]])
    files = [file for file in result.folder.rglob("*") if file.is_file()]
    assert not [file for file in files if KEY.encode() in file.read_bytes()]


def test_the_mutator_improves_circle_packing_and_repeats_itself(run):
    packing = isolated("circle_packing")
    first, second = (run("openevolve", 40, problem=packing, concurrency=2) for _ in range(2))
    seed_score = first.events("evaluation")[0].details["result"]["metrics"]["combined_score"]
    assert -first.outcome.best.y > seed_score
    assert first.lineage == second.lineage
