"""The packaged comparisons of optimizers and of scaffolds."""

import pytest

from evostudy.pipeline.study import load_study
from tests.studies_reference.cells import finalized


@pytest.mark.system
@pytest.mark.parametrize(("name", "cells"), [("bbob", 36), ("gtop", 20), ("scaffolds", 21)])
def test_runs_at_smoke_size(tmp_path, name, cells):
    runs = finalized(tmp_path, name).runs.to_pylist()
    assert [run["status"] for run in runs] == ["completed"] * cells
    assert all(run["best_at_budget"] is not None for run in runs)


def test_one_override_gives_every_scaffold_a_language_model():
    assert not any(arm.method.is_paid for arm in load_study("scaffolds").arms.values())
    study = load_study("scaffolds", ["arms.independent.model={kind: openai, name: MODEL}"])
    assert {arm.method.model.name for arm in study.arms.values()} == {"MODEL"}
