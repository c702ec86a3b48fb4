import os
import sys
from contextlib import chdir, suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evostudy.pipeline.settings import Refusal
from evostudy.pipeline.storage import LocalStore
from evostudy.pipeline.user_code import (
    changed_files,
    check_reference,
    definition_digest,
    files_under,
    fresh_user_code,
    hash_kernels,
    load_reference,
    note_search,
    reference_sources,
)
from tests.studies import write_files


def call(root, reference, seed=0):
    with fresh_user_code(root, seed) as inputs:
        value = load_reference(root, reference)()
    return value, set(inputs)


def age(*files):
    for file in files:
        os.utime(file, (1, 1))


def test_sources_follow_every_kind_of_local_import(tmp_path):
    files = {
        "lib/model.py": "import numpy, near\ndef f():\n    from pkg import inner",
        "lib/near.py": "import model, spaced.part",
        "pkg/__init__.py": "",
        "pkg/inner.py": "from . import sibling\nfrom .deep.leaf import x",
        "pkg/sibling.py": "",
        "pkg/deep/leaf.py": "x = 1",
        "spaced/part.py": "",
    }
    write_files(tmp_path, files | {"unused.py": "", "pkg/unused.py": ""})
    assert reference_sources(tmp_path, "lib/model.py:f") == {tmp_path / name for name in files}


def test_an_edit_of_the_same_size_and_time_is_seen(tmp_path):
    for value in (1, 2):
        write_files(
            tmp_path, {"model.py": "from helper import f", "helper.py": f"def f(): return {value}"}
        )
        age(tmp_path / "helper.py")
        assert call(tmp_path, "model.py:f")[0] == value


def test_no_state_outlives_a_scope(tmp_path):
    model = "import counter, random, numpy\ndef f(): return next(counter.n), random.random(), numpy.random.rand()"
    write_files(tmp_path, {"model.py": model, "counter.py": "n = iter(range(9))"})
    path = list(sys.path)
    assert (
        call(tmp_path, "model.py:f")
        == call(tmp_path, "model.py:f")
        != call(tmp_path, "model.py:f", 1)
    )
    assert (sys.path, "counter" in sys.modules) == (path, False)


@pytest.mark.parametrize("name", ["random", "numpy", "pkg/model"])
def test_a_file_may_have_any_name(tmp_path, name):
    write_files(tmp_path, {f"{name}.py": "def f(): return 7", "pkg/__init__.py": ""})
    assert call(tmp_path, f"{name}.py:f")[0] == 7


def test_two_files_of_one_name_stay_apart(tmp_path):
    write_files(tmp_path, {"a/model.py": "x = 1", "b/model.py": "x = 2"})
    with fresh_user_code(tmp_path):
        assert [load_reference(tmp_path, f"{folder}/model.py:x") for folder in "aba"] == [1, 2, 1]


def test_reads_are_noted_but_not_scratch_files(tmp_path):
    model = """
        import importlib, pathlib, sys
        here = pathlib.Path(__file__).parent
        def f():
            sys.path.append(str(here.parent / "elsewhere"))
            importlib.import_module("dynamic")
            (here / "count.txt").write_text((here / "count.txt").read_text() + "1")
            return (here / "data.csv").read_text(), (here / ".env").read_text()
    """
    root = tmp_path / "study"
    write_files(
        root,
        {
            "model.py": model,
            "data.csv": "1",
            "count.txt": "",
            ".env": "",
            "../elsewhere/dynamic.py": "",
        },
    )
    age(*root.iterdir())
    assert call(root, "model.py:f")[1] == {"model.py", "data.csv", "../elsewhere/dynamic.py"}


@pytest.mark.parametrize(
    "start",
    [
        "subprocess.run(['./my sim.sh', '--case=case.txt', 'out.txt', 'x' * 300], check=True)",
        "subprocess.run(['sh', '../my sim.sh', '../case.txt', '../out.txt'], cwd='inner')",
        "os.system('./my?sim.sh case.txt out.txt'); subprocess.run([pathlib.Path('my sim.sh').absolute()])",
    ],
)
def test_a_started_program_is_noted_with_its_inputs_but_not_its_outputs(
    tmp_path, monkeypatch, start
):
    model = f"import os, pathlib, subprocess\ndef f():\n  for _ in range(2): {start}"
    script = '#!/bin/sh\n[ -z "$2" ] || echo same > "$2"'
    files = {"model.py": model, "my sim.sh": script, "case.txt": "", "out.txt": "same\n"}
    write_files(tmp_path, files | {"inner/unused": ""})
    (tmp_path / "my sim.sh").chmod(0o755)
    age(*tmp_path.iterdir())
    monkeypatch.chdir(tmp_path)
    assert call(tmp_path, "model.py:f")[1] == {"model.py", "my sim.sh", "case.txt"}


def test_a_definitions_digest_depends_only_on_its_body(tmp_path):
    write_files(
        tmp_path,
        {
            "a.py": 'def f(x):\n    "Doc."\n    return x+1  # why\ndef g(x): return x + 1\ndef h(x): return x + 2'
        },
    )
    f, g, h = (definition_digest(tmp_path, f"a.py:{name}") for name in "fgh")
    assert f == g != h


def test_the_kernels_that_a_model_imports_count_with_all_that_they_import(tmp_path):
    (tmp_path / "plain.py").write_text("import evostudy.pipeline.results\n")
    (tmp_path / "fast.py").write_text(
        "def loss(x):\n    from evostudy.native.simulators import cartpole\n"
    )
    assert hash_kernels([tmp_path / "plain.py"]) == {}
    assert {"simulators/cartpole.py", "lanes.py"} <= hash_kernels([tmp_path / "fast.py"]).keys()
    assert "meter.py" not in hash_kernels([tmp_path / "fast.py"])


def test_what_evostudy_itself_reads_is_no_input(tmp_path):
    write_files(tmp_path, {"model.py": "x = 1", "store/journal": ""})
    age(tmp_path / "store/journal")
    with fresh_user_code(tmp_path) as inputs:
        load_reference(tmp_path, "model.py:x")
        LocalStore(tmp_path).read("store/journal")
    assert set(inputs) == {"model.py"}


MAKERS = {
    "python": "pathlib.Path(name).write_text(text)",
    "command": "subprocess.run(f'echo {text} > {name}', shell=True)",
}


def inputs_of(root, body, maker="python", evaluations=9):
    model = (
        f"import os, pathlib, subprocess\ndef make(name, text): {MAKERS[maker]}\ndef f():\n {body}"
    )
    write_files(root, {"model.py": model})
    with chdir(root), fresh_user_code(root) as inputs:
        load_reference(root, "model.py:f")()
        note_search(evaluations)
    return {path: digest for path, digest in inputs.items() if path != "model.py"}


@pytest.mark.parametrize("maker", MAKERS)
def test_a_cache_that_the_run_made_counts_until_it_is_deleted(tmp_path, maker):
    inputs = inputs_of(tmp_path, "make('cache.csv', '1'); open('cache.csv').close()", maker)
    assert changed_files(tmp_path, inputs) == []
    (tmp_path / "cache.csv").write_text("corrected")
    assert changed_files(tmp_path, inputs) == ["cache.csv"]
    (tmp_path / "cache.csv").unlink()
    assert changed_files(tmp_path, inputs) == []


@pytest.mark.parametrize("maker", MAKERS)
@pytest.mark.parametrize(
    "body",
    [
        "for n in (1, 22): make('out.txt', str(n)); open('out.txt').close()",
        "for n in range(9): make(f'out{n}.txt', '1'); open(f'out{n}.txt').close()",
        "make('out.txt', '1'); open('out.txt').close(); os.remove('out.txt')",
        "open('calls.log', 'a').close(); open('calls.log').close()",
    ],
    ids=["rewritten", "numbered", "removed", "appended"],
)
def test_a_simulators_scratch_files_do_not_count(tmp_path, body, maker):
    assert inputs_of(tmp_path, body, maker) == {}


def test_a_short_run_takes_a_programs_output_for_scratch_unless_an_import_read_it(tmp_path):
    body = "make('out.txt', '1'); open('out.txt').close()\nmake('mesh', '1'); open('mesh').close()"
    assert list(inputs_of(tmp_path, body, "command", evaluations=1)) == ["mesh"]


@pytest.mark.parametrize("save", ["make('memo', '1')", "make('m', '1'); os.replace('m', 'memo')"])
def test_a_memo_that_each_run_saves_again_does_not_count(tmp_path, save):
    write_files(tmp_path, {"memo": "1"})
    age(tmp_path / "memo")
    assert inputs_of(tmp_path, f"open('memo').close(); {save}") == {}


def test_a_started_script_counts_with_its_imports_even_if_it_is_edited_meanwhile(tmp_path):
    write_files(tmp_path, {"sim.py": "#!/bin/true\nimport physics", "physics.py": ""})
    (tmp_path / "sim.py").chmod(0o755)
    age(*tmp_path.iterdir())
    inputs = inputs_of(tmp_path, "subprocess.run(['./sim.py']); os.system('echo | tee -a *m.py')")
    assert set(inputs) == {"sim.py", "physics.py"}
    assert changed_files(tmp_path, inputs) == ["sim.py"]


def test_data_that_is_opened_for_appending_but_left_alone_counts(tmp_path):
    write_files(tmp_path, {"data.csv": "1"})
    age(tmp_path / "data.csv")
    assert list(inputs_of(tmp_path, "open('data.csv', 'a+').close()")) == ["data.csv"]


def test_links_back_into_a_data_folder_add_nothing(tmp_path):
    write_files(tmp_path, {"data/a": "", "data/.hidden": ""})
    for name in ("x", "y"):
        (tmp_path / "data" / name).symlink_to(".")
    assert files_under(tmp_path / "data") == {tmp_path / "data" / "a"}


def test_a_long_generated_formula_is_valid_python(tmp_path):
    write_files(tmp_path, {"model.py": "def f(x): return " + " + ".join(["x"] * 600)})
    assert check_reference(tmp_path, "model.py:f") is None


@given(
    st.lists(st.sampled_from(["import ", "from ", "f", ".", " ", "*", "=1", "\n", "(", "\0", "é"]))
)
def test_any_source_has_a_closure_and_is_checked_or_refused(tmp_path_factory, pieces):
    root = tmp_path_factory.getbasetemp()
    (root / "any.py").write_text("".join(pieces), "latin-1")
    assert root / "any.py" in reference_sources(root, "any.py:f")
    with suppress(Refusal):
        check_reference(root, "any.py:f")
        assert {"f", "*"} & set(pieces)
