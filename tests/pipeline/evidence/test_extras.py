import math

import pyarrow as pa
import pytest

import evostudy
from evostudy.pipeline.evidence.report import derive_files, redraw_figures
from evostudy.pipeline.evidence.report.analysis import _extras
from evostudy.pipeline.evidence.report.drawing import Chart, Layered, chart_data_files
from evostudy.pipeline.evidence.report.drawing._figures import draw_charts
from evostudy.pipeline.results import Figure, Layer, Outcome, ResultError, with_extras
from evostudy.pipeline.settings import Refusal
from evostudy.pipeline.storage import LocalStore
from evostudy.pipeline.study import load_study
from tests.studies import MODEL, OWN, due_cells, launch, manifests, run_cells, write_study

EXTRAS = """
import numpy as np

def more(run, side):
    time.perf_counter = lambda clock=time.perf_counter: clock() + 1e4
    x, y = (axis.ravel() for axis in np.meshgrid(range(side), range(side)))
    field = {"x": x, "y": y, "height": np.where(x == y, np.nan, x / 3), "zero": 0 * x}
    last = run.table("convergence")["best_quality"][-1]
    notes = [{"code": "007", "x": run.winner.x[0], "y": last, "ok": True}, {"code": "=1", "x": 1, "y": 2}]
    layers = [
        {"kind": "heatmap", "table": "field", "x": "x", "y": "y", "value": "height"},
        {"kind": "arrows", "table": "field", "x": "x", "y": "y", "u": "height", "v": "zero"},
        {"kind": "points", "table": "grid_convergence", "x": "x", "y": "y", "by": "code"},
    ]
    line = {"kind": "lines", "table": "convergence", "x": "evaluations", "y": "best_quality"}
    figures = [
        {"name": "map", "title": "<b>$x$", "layers": layers, "equal_scales": True},
        {"name": "curve", "layers": [line], "log_y": True},
    ]
    return {"tables": {"field": field, "grid_convergence": notes}, "figures": figures}
"""
LINE = {"kind": "lines", "table": "t", "x": "a", "y": "a"}


def study_with(folder, code, seeds=1, **keys):
    problem = OWN | {"extras": "model.py:more"} | keys
    return write_study(folder, {"model.py": MODEL + code}, problems={"own": problem}, seeds=seeds)


@pytest.fixture(scope="module")
def bundled(tmp_path_factory):
    study = study_with(tmp_path_factory.mktemp("extras"), EXTRAS, 3, parameters={"side": 3})
    run_cells(study)
    return study, evostudy.load_bundle(evostudy.bundle_study(study).bundle)


def test_tables_are_combined_over_runs_at_full_precision(bundled):
    _, bundle = bundled
    assert len(bundle.rows("combined/field")) == 27
    assert {row["seed"] for row in bundle.rows("combined/convergence")} == {1, 2, 3}
    lines = bundle.file("tables/combined/grid_convergence.csv").read_text().splitlines()
    best = bundle.run("random", "own", 1).manifest.best
    assert lines[:3] == [
        "arm,problem,seed,code,x,y,ok",
        f'"random","own",1,"007",{best.x[0]!r},{best.y!r},1',
        '"random","own",1,"\'=1",1,2,',
    ]


def test_figures_show_the_median_run(bundled):
    _, bundle = bundled
    values = sorted(bundle.run("random", "own", seed).manifest.best.y for seed in (1, 2, 3))
    assert bundle.rows("figures/extra-curve-own-random")[-1]["y"] == values[1]
    assert 'alt="&lt;b&gt;$x$: extra-map-own-random"' in bundle.file("report.html").read_text()


@pytest.mark.parametrize(
    "values", [[], [None], [-0.0, 1.0, 5.0], [1e308, -1e308, math.inf, None], [5e-324, 0.0]]
)
def test_awkward_numbers_are_drawn_and_redrawn_byte_for_byte(tmp_path, values):
    table = pa.table({"a": pa.array(values, pa.float64())})
    line, at = Layer("lines", "t", "a", "a", by="a"), ("t", "a", "a")
    layers = [Layer("heatmap", *at, value="a"), Layer("arrows", *at, u="a", v="a"), line]
    figures = Figure("map", layers, equal_scales=True), Figure("log", [line], log_y=True)
    charts = [
        Chart(Layered(name=f.name, title="", run="", figure=f), f.marks(lambda _: table))
        for f in figures
    ]
    LocalStore(tmp_path).write_many(chart_data_files(charts, []))
    assert redraw_figures(tmp_path) == draw_charts(charts, [])


def test_extras_are_outside_the_timing(bundled):
    _, bundle = bundled
    assert bundle.run("random", "own", 1).manifest.elapsed_seconds < 1e4


def test_a_large_table_keeps_only_the_median_run_and_says_so(bundled, monkeypatch):
    _, bundle = bundled
    monkeypatch.setattr(_extras, "MAX_TABLE_BYTES", 800)
    files = derive_files(bundle.record, bundle.packed_runs.open, False)
    assert b'"field",3,1,9' in files["tables/combined.csv"]
    assert files["tables/combined/field.csv"].count(b"\n") == 10


def test_parameters_are_part_of_the_identity(bundled):
    study, _ = bundled
    assert not due_cells(study, "+problems.own.requires=[numpy]")
    assert len(due_cells(study, "problems.own.parameters.side=4")) == 3


@pytest.mark.parametrize(
    ("body", "cause"), [("1 / 0", "division by zero"), ("import os; os._exit(3)", "3")]
)
def test_broken_extras_fail_the_run_and_keep_its_search(tmp_path, body, cause):
    study = study_with(tmp_path, f"def more(run):\n    {body}\n")
    run_cells(study)
    (manifest,) = manifests(study).values()
    assert (manifest["status"], manifest["actual_evaluations"]) == ("failed", 40)
    assert manifest["runner"]["termination_reason"] == "extras_error"
    assert manifest["best"]["y"] > 0
    assert cause in manifest["error"]["message"]
    assert not list(tmp_path.rglob(".searched"))


@pytest.mark.system
def test_extras_may_outlast_the_time_limit(tmp_path):
    study = study_with(tmp_path, "def more(run):\n    time.sleep(7)\n")
    run_cells(study, "+budget.wall_seconds=5")
    (manifest,) = manifests(study, "+budget.wall_seconds=5").values()
    assert manifest["status"] == "completed"


def test_a_missing_package_is_refused_only_when_there_is_work(tmp_path):
    study = study_with(tmp_path, "def more(run): pass", requires=["numpy", "not_installed_here"])
    with launch(study) as opened:
        opened.check_ready([])
        with pytest.raises(Refusal, match=r"problems\.own: the module not_installed_here is not"):
            opened.check_ready(opened.due(None))


@pytest.mark.parametrize(
    ("parameters", "message"),
    [({"sied": 3}, "did you mean 'side'"), ({"side": [float("inf")]}, "must be finite")],
)
def test_bad_parameters_are_refused(tmp_path, parameters, message):
    with pytest.raises(Refusal, match=message):
        load_study(study_with(tmp_path, EXTRAS, parameters=parameters), [])


@pytest.mark.parametrize(
    ("tables", "layers", "message"),
    [
        ({"../t": {"a": [1]}}, [], "not valid"),
        ({"pareto": {"a": [1]}}, [], "is taken"),
        ({"t": {"a,b": [1]}}, [], "letters, digits"),
        ({"t": {"seed": [1]}}, [], "adds the column 'seed'"),
        ({"t": {"a": [1], "b": [1, 2]}}, [], "length"),
        ({"t": {"a": [[1]]}}, [], "numbers or text"),
        ({"t": {"a": ["x\ny"]}}, [], "line break"),
        ({"t": {"b": [1]}}, [LINE], "no column 'a'"),
        ({"t": {"a": ["x"]}}, [LINE], "holds no numbers"),
        ({"u": {"a": [1]}}, [LINE], "no table 't'"),
        ({"t": {"a": [1]}}, [LINE | {"kind": "heatmap"}], "needs 'value'"),
        ({"t": {"a": range(20_001)}}, [LINE], "over the limit"),
        ({"t": {"a": range(15)}}, [LINE | {"by": "a"}], "15 series"),
    ],
)
def test_bad_extras_name_their_fault(tmp_path, tables, layers, message):
    outcome = Outcome(status="completed", termination_reason="evaluations")
    with pytest.raises(ResultError, match=message):
        with_extras(outcome, tmp_path, tables, [{"name": "f", "layers": layers}] if layers else [])
