import hashlib
import math
import os
import pickle
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evostudy.pipeline.evidence.report import redraw_figures
from evostudy.pipeline.evidence.report.drawing import COLOURS, Curves, _studio
from evostudy.pipeline.evidence.report.drawing._curves import choose_y_ruler
from evostudy.pipeline.results import FinalScore
from evostudy.pipeline.storage import LocalStore
from tests.pipeline.evidence.report.studies import FAILED, Study, stored_run, with_every_section

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")

DERIVE_AGAIN = """
import hashlib, pickle, runpy, sys
from evostudy.pipeline.evidence.report import derive_files
from evostudy.pipeline.results import open_run

record, stored = pickle.load(sys.stdin.buffer)
files = derive_files(record, lambda path: open_run(path, stored[path].__getitem__))
print(hashlib.sha256(repr(files).encode()).hexdigest())
runpy.run_path("bundle/plot_results.py")
"""


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return with_every_section(tmp_path_factory.mktemp("study"), '=$\\frac$ "日本"\n_a')


@pytest.fixture(scope="module")
def files(study):
    return study.derive(figures=True)


def test_another_process_with_its_own_style_gives_the_same_bytes(study, files, tmp_path):
    LocalStore(tmp_path / "bundle").write_many(files)
    (tmp_path / "matplotlibrc").write_text(
        "text.usetex: True\nlines.linewidth: 9\nsavefig.bbox: tight"
    )
    again = subprocess.run(
        [sys.executable, "-c", DERIVE_AGAIN, "redrawn"],
        input=pickle.dumps((study.record(), study.stored)),
        cwd=tmp_path,
        env=os.environ | {"PYTHONHASHSEED": "7", "TZ": "Asia/Tokyo"},
        stdout=subprocess.PIPE,
        check=True,
    )
    drawn = [path.removeprefix("figures/") for path in files if path.endswith(".svg")]
    assert again.stdout.decode().splitlines() == [
        hashlib.sha256(repr(files).encode()).hexdigest(),
        f"{len(drawn)} of {len(drawn)} figures are identical",
    ]
    assert sorted(file.name for file in (tmp_path / "redrawn").iterdir()) == sorted(drawn)


def test_drawing_on_several_cores_gives_the_same_bytes(study, files, monkeypatch):
    monkeypatch.setattr(_studio, "_CHARTS_WORTH_A_PROCESS", 1)
    monkeypatch.setattr(_studio, "usable_cores", lambda: 2)
    assert study.derive(figures=True) == files


def test_without_figures_only_the_drawings_and_the_page_are_left_out(study, files):
    kept = {path: data for path, data in files.items() if not path.endswith((".svg", ".html"))}
    assert study.derive(figures=False) == kept


def test_each_figure_is_well_formed_and_has_its_data(files):
    drawings = [path for path in files if path.endswith(".svg")]
    kinds = {path.removeprefix("figures/").partition("-")[0] for path in drawings}
    assert kinds >= {"ranking", "convergence", "ecdf", "fronts", "archive", "winners", "by_tokens"}
    for path in drawings:
        assert ElementTree.fromstring(files[path]).tag.endswith("svg")
        assert files.rows(path.replace(".svg", ".csv"))


def test_a_figure_follows_its_csv(tmp_path):
    files = Study().add("a", "f", stored_run([(1, 9), (50, 7.25)])).derive(figures=True)
    data = files["figures/convergence-f.csv"].replace(b"7.25", b"8.25", 3)
    LocalStore(tmp_path).write_many(files | {"figures/convergence-f.csv": data})
    assert (
        redraw_figures(tmp_path)["figures/convergence-f.svg"] != files["figures/convergence-f.svg"]
    )


def test_an_arm_keeps_its_colour_where_others_are_absent():
    files = Study().add("a", "f", 1).add("b", "f", 2).add("b", "g", 1).derive(figures=True)
    used = [colour.encode() in files["figures/convergence-g.svg"] for colour in COLOURS[:2]]
    assert used == [False, True]


def test_problems_whose_names_differ_only_in_case_or_signs_get_their_own_files():
    study = Study().add("a", "f(x)", 1).add("a", "F[x]", 2)
    paths = [path.lower() for path in study.derive() if "convergence" in path]
    assert len(set(paths)) == 2


def ruler_for(values, y_scale):
    spec = Curves(name="", title="", x_label="", y_label="", log_x=False, y_scale=y_scale)
    return choose_y_ruler(spec, {"spent": np.arange(len(values)), "value": np.array(values)})


def test_a_stalled_arm_stays_far_above_the_bottom_of_a_log_axis():
    known, unknown = (ruler_for([1e4, 3, 3], y_scale) for y_scale in ("distance", "value"))
    assert known.log
    assert known.low < -8
    assert unknown.log
    assert unknown.low <= math.log10(3) - 1


def test_a_bad_start_does_not_flatten_the_differences_at_the_end():
    ruler = ruler_for([1e9, 50, -1, -2], "value")
    assert not ruler.log
    assert ruler.low < -2 < -1 < ruler.high < 10


awkward = st.sampled_from([0.0, -0.0, 1.0, 1 + 2e-16, -3.0, 5e-324, 1e99, 1.7e308, -1.7e308, None])


@settings(max_examples=20)
@given(st.lists(st.tuples(awkward, awkward), min_size=4, max_size=4), awkward, st.booleans())
def test_any_values_can_be_reported(pairs, optimum, is_program):
    def run(first, last):
        if last is None:
            return FAILED
        steps = [(1, math.nan if first is None else first), (60, last)]
        return stored_run(steps, optimum=optimum, winner={"train": last, "validation": first})

    study = Study().problem("f", targets=[1.0] * is_program, is_program=is_program)
    for arm, pair in zip("aabb", pairs, strict=True):
        study.add(arm, "f", run(*pair), finals=[FinalScore(pair[0])])
    files = study.derive(figures=True)
    assert b"nan" not in files["tables/main.md"] + files["tables/summary.csv"]
    assert b" nan " not in files["figures/convergence-f.svg"]
