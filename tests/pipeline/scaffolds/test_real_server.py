"""Opt-in: set EVOSTUDY_REAL_SERVER to the base URL of a server on this machine."""

import os

import pytest

from tests.pipeline.scaffolds.toy import isolated

BASE_URL = os.environ.get("EVOSTUDY_REAL_SERVER")
NAME = os.environ.get("EVOSTUDY_REAL_MODEL", "HuggingFaceTB/SmolLM2-135M-Instruct")

pytestmark = pytest.mark.skipif(not BASE_URL, reason="EVOSTUDY_REAL_SERVER is not set")

EVALUATOR = """
import runpy

def evaluate(path):
    return {"combined_score": -abs(runpy.run_path(path)["guess"]() - 42)}
"""


@pytest.fixture
def arm(tmp_path):
    (tmp_path / "task").mkdir()
    (tmp_path / "task/initial_program.py").write_text("def guess():\n    return 1\n")
    (tmp_path / "task/evaluator.py").write_text(EVALUATOR)
    task = isolated("program", path="task", statement="guess() should return 42.")
    return {"problem": task, "edit_format": "rewrite"}


def model(**settings):
    return {"kind": "openai", "name": NAME, "base_url": BASE_URL, "temperature": 0.8, **settings}


def test_a_real_model_is_called_counted_and_replayed(run, arm):
    budget, settings = {"model_calls": 3}, arm | {"children_per_model_call": 2}
    result = run("topk", budget, model=model(max_tokens=400), **settings)
    usage = result.outcome.usage
    assert (result.outcome.status, usage.model_calls, usage.dollars) == ("completed", 3, None)
    assert usage.input_tokens > 0
    assert 0 < usage.output_tokens <= 6 * 400
    assert len(result.candidates) == 7
    replayed = run("topk", budget, model={"kind": "replay", "path": str(result.folder)}, **settings)
    assert replayed.lineage == result.lineage


def test_a_real_cut_off_reply_is_not_applied(run, arm):
    result = run("topk", {"model_calls": 1}, model=model(max_tokens=2), **arm)
    assert result.events("evaluation")[-1].details["reason"] == "cut_off"
