"""Task folders as people save them, and their limits."""

import os

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from evostudy.pipeline.problems.programs.folders._files import holds_api_key
from evostudy.pipeline.problems.programs.folders._layout import read_layout
from evostudy.pipeline.settings import Refusal
from tests.pipeline.problems.programs.test_folders import KEY, make_task, names

CONFIG = "prompt:\n  system_message: Größer.\nevaluator:\n  timeout: 10000\n  evaluator_args: {n: 10000}\n"


def layout_of(root, files):
    make_task(root, files)
    return read_layout(root / "task", None, None, None)


@pytest.mark.parametrize(
    "saved",
    [
        CONFIG.replace("\n", "\r\n").encode("utf-8-sig"),
        CONFIG.encode("utf-16"),
        CONFIG.replace("10000", "1e4"),
        CONFIG.replace("10000", "10_000"),
        CONFIG.replace("10000", "010000"),
        CONFIG + "llm: {top_p: 1, top_p: !!python/tuple [1]}\nlanguage: Python\n",
    ],
    ids=range(6),
)
def test_a_config_as_people_save_it_gives_the_same_task(tmp_path, saved):
    assert layout_of(tmp_path, {"config.yaml": saved}) == layout_of(
        tmp_path, {"config.yaml": CONFIG}
    )


@pytest.mark.parametrize("name", ["no", "2024", "1.10", "2024-01-31", "Größe 2"])
def test_names_stay_text(tmp_path, name):
    config = f"database: {{feature_dimensions: [{name}]}}\nevaluator: {{evaluator_args: {{{name}: {{1: no}}}}}}"
    layout = layout_of(tmp_path, {"config.yaml": config})
    assert (layout.axes, layout.arguments) == ([name], {name: {1: False}})
    card = f"name: {name}\ndescription: null\nsummary: {name}\ncomponents: {{seed: {name}}}"
    layout = layout_of(tmp_path, {"card.yaml": card, name: ""})
    assert (layout.name, layout.statement, layout.seed.name) == (name, name, name)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"config.yaml": CONFIG + "  timeout: 5"}, "line 6: the key 'timeout' is repeated"),
        ({"config.yaml": CONFIG.replace("timeout", "Timeout")}, "ignored; write 'timeout'"),
        ({"config.yaml": CONFIG.replace("prompt", "Prompt")}, "ignored; write 'prompt'"),
        ({"config.yaml": CONFIG.encode("latin-1")}, "save it as UTF-8"),
        ({"config.yaml": "a: " + "[" * 40}, "nests deeper"),
        ({"card.yaml": ""}, "is empty"),
        ({"Config.yaml": CONFIG}, "has Config.yaml; keep one"),
        ({"card.yml": "name: a"}, "has card.yml; keep one"),
        ({"config.yaml": CONFIG, "config.yml": CONFIG}, "config.yaml and config.yml"),
        ({"evaluator.py": None, "Evaluator.py": ""}, "did you mean 'Evaluator.py'"),
        ({"evaluator.py": ""}, "it is empty; define evaluate"),
        ({"config.yaml": "prompt: {template_dir: absent}"}, "absent does not exist"),
        (
            {"config.yaml": "prompt: {template_dir: ../t}", "../t/system_message.txt": "Unhashed."},
            "outside the task folder",
        ),
    ],
)
def test_what_would_be_misread_is_refused(tmp_path, files, message):
    with pytest.raises(Refusal, match=message):
        make_task(tmp_path, files).check(tmp_path)


@pytest.mark.parametrize(
    ("file", "size", "message"),
    [("evaluator.py", 17 << 20, "limit of 16 MiB"), ("data.bin", 21 << 30, "limit of 20 GiB")],
)
def test_an_oversized_file_is_refused_unread(tmp_path, file, size, message):
    problem = make_task(tmp_path, {file: ""})
    os.truncate(tmp_path / "task" / file, size)
    with pytest.raises(Refusal, match=message):
        problem.sources(tmp_path)


def test_too_many_files_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("evostudy.pipeline.user_code._folders.MAX_ENTRIES", 4)
    with pytest.raises(Refusal, match="limit of 4 files and folders"):
        make_task(tmp_path, {"a/b/c": ""}).sources(tmp_path)


def test_links_that_lead_in_a_circle_are_passed_over(tmp_path):
    problem = make_task(tmp_path)
    for name, target in {"self": "self", "here": ".", "nowhere": "absent"}.items():
        (tmp_path / "task" / name).symlink_to(target)
    with problem.open(tmp_path) as task:
        assert task.evaluate("result = 1").is_valid
    assert names(tmp_path / "task", problem.sources(tmp_path)) == [
        "evaluator.py",
        "initial_program.py",
    ]


@pytest.mark.parametrize(("encoding", "newline"), [("utf-16", "\r\n"), ("utf-8", "\r")])
def test_a_key_is_found_however_its_config_is_saved(tmp_path, encoding, newline):
    file = tmp_path / "CONFIG.YAML"
    file.write_text(f"# Mine\nllm:\n  api_key: {KEY}\n", encoding, newline=newline)
    assert holds_api_key(file)


KEYS = st.sampled_from(
    [
        "prompt",
        "template_dir",
        "evaluator",
        "timeout",
        "components",
        "seed",
        "evaluation",
        "env",
        "cascade_thresholds",
        1,
    ]
)
VALUES = (
    st.none()
    | st.booleans()
    | st.floats()
    | st.text("a./ \0", max_size=3)
    | st.lists(st.floats(), max_size=2)
)


@given(
    st.sampled_from(["config.yaml", "card.yaml"]),
    st.dictionaries(KEYS, VALUES | st.dictionaries(KEYS, VALUES, max_size=3), max_size=2),
)
def test_any_description_gives_a_task_or_is_refused(tmp_path_factory, name, fields):
    root = tmp_path_factory.getbasetemp() / f"any {name}"
    try:
        layout = layout_of(root, {name: yaml.safe_dump(fields, sort_keys=False)})
    except Refusal as refusal:
        is_usable = str(root) in str(refusal)
    else:
        is_usable = layout.statement and layout.limits.seconds > 0
    assert is_usable
