import importlib
import math
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec

import pytest
from hypothesis import given
from hypothesis import strategies as st

import evostudy
from evostudy.pipeline.settings import Refusal
from evostudy.pipeline.study import load_study
from evostudy.studies.route_search import grammar

needs_pykep = pytest.mark.skipif(find_spec("pykep") is None, reason="needs pykep")


@pytest.fixture(scope="module")
def measure():
    """Measures in a child that skips exit handlers: those of pykep 3.1's wheel can crash."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        yield lambda name: pool.submit(measured, name).result()


def measured(name):
    return getattr(importlib.import_module("tests.studies_reference.route_measurements"), name)()


@needs_pykep
def test_jpls_route_has_its_published_impulsive_score(measure):
    score, metrics = measure("best_timing")
    assert score == pytest.approx(1_841_019, rel=1e-5)
    assert metrics["delta_v_km_s"] == pytest.approx(1.087, abs=5e-4)
    assert metrics["fixed_mass_score_l0"] == pytest.approx(1_851_240, rel=1e-5)


@needs_pykep
def test_integrating_each_lambert_arc_reaches_its_target(measure):
    misses = measure("integration_misses")
    assert len(misses) >= 10
    assert (misses < [5, 1e-5]).all()


@needs_pykep
def test_the_compiled_lambert_solver_finds_pykeps_arcs(measure):
    differing, worst = measure("lambert_differences")
    assert differing == 0
    assert worst < 1e-5


@needs_pykep
def test_dynamic_programming_finds_the_best_of_all_chains(measure):
    ours, exhaustive = measure("scores_beside_exhaustive_search").T
    assert ours == pytest.approx(exhaustive, rel=1e-5)


@needs_pykep
def test_jpls_route_passes_l1_and_the_final_test_notices_small_errors(measure):
    refined, evaluations, (final, weaker, faster) = measure("refined_jpl")
    assert refined.violation <= 1e-7
    assert 0 < evaluations <= 300
    assert -refined.objective == pytest.approx(1_850_000, rel=0.015)
    assert final["value"] == pytest.approx(refined.objective, rel=1e-7)
    assert math.isnan(weaker["value"])
    assert math.isnan(faster["value"])


@needs_pykep
def test_a_route_beyond_the_engine_fails_l1(measure):
    assert measure("refined_hopeless_route").violation > 0.01


@given(st.randoms(use_true_random=True))
def test_proposals_keep_to_the_grammar(rng):
    route = grammar.sample(rng)
    for _ in range(20):
        assert grammar.parse(f" {route} ".lower()) == route
        parent, route = route, grammar.mutate(route, rng)
        assert route != parent


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("VEA|00", "starts at E"),
        ("EMA|00", "passes only"),
        ("EA|0", "3 to 14"),
        ("E" + "VE" * 6 + "VA|" + "0" * 14, "3 to 14"),
        ("EEEEEA|00000", "4 times in a row"),
        ("EJSJSJA|000000", "4 times together"),
        ("EVA", "2 legs"),
        ("EVA|02", "2 legs"),
    ],
)
def test_a_broken_rule_is_named(text, rule):
    with pytest.raises(ValueError, match=rule):
        grammar.parse(text)


@pytest.mark.parametrize("budget", ["smoke", "full"])
def test_without_pykep_the_study_loads_and_names_its_extra(budget, monkeypatch):
    monkeypatch.setitem(sys.modules, "pykep", None)
    study = load_study("route_search", [f"budget={budget}"])
    assert list(study.arms) == ["agent", "random", "evolutionary"]
    with pytest.raises(Refusal, match=r"evostudy\[routes\]"):
        study.problems["gtoc1"].spec.check_ready(study.root)


@needs_pykep
@pytest.mark.system
def test_the_smoke_study_runs_to_a_valid_bundle(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = evostudy.run_study("route_search", ["budget=smoke"])
    assert [run.status for run in result.runs] == ["completed"] * 3
    for path in (result.bundle, *(run.path for run in result.runs)):
        assert all(found.severity == "note" for found in evostudy.validate(path, strict=True))
    bundle = evostudy.load_bundle(result.bundle)
    standing = {row["arm"]: row for row in bundle.rows("combined/standing")}
    for run in bundle.runs.to_pylist():
        assert -run["compared_value"] == standing[run["arm"]]["best_l0"] > 0
        assert (run["best_at_budget"] is None) == (standing[run["arm"]]["best_l1"] is None)
        assert run["model_calls"] is None
