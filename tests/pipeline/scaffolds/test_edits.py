import ast
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evostudy.pipeline.scaffolds._edits import read_edit
from evostudy.pipeline.scaffolds._source import fenced
from evostudy.pipeline.scaffolds.models._mutator import mutate

PLAIN = "a = 1\nb = 2\nc = 3\n"
HEAD, TAIL = "a = 1\n# EVOLVE-BLOCK-START\n", "# EVOLVE-BLOCK-END\nprint(a + 2.5)\n"
MARKED = f"{HEAD}a = 1\n{TAIL}"


def block(old, new):
    return f"<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n"


def edit(response, parent=PLAIN, **options):
    return read_edit(response, parent, **{"max_length": 1000, **options})


@pytest.mark.parametrize(
    "response",
    [
        block("b = 2", "b = 5"),
        block("b = 2", "b = 4") + "And then:\n" + block("b = 4", "b = 5"),
        block("b = 2  ", "b = 5").replace("\n", "\r\n"),
        f"```python\n{block('b = 2', 'b = 5')}```",
        f"<think>{block('a = 1', 'a = 0')}</think>{block('b = 2', 'b = 5')}",
        f"a draft:\n```\na = 0\n```\n</think>{block('b = 2', 'b = 5')}",
        "Here:\n```python\na = 1\nb = 5\nc = 3\n```\nRun it so:\n```sh\npython a.py\n```",
        f"Before:\n```python\n{PLAIN}\n\n```\nAfter:\n```python\na = 1\nb = 5\nc = 3\n```",
        "1. Step\n   ```python\n   a = 1\n   b = 5\n   c = 3\n   ```",
    ],
)
def test_ways_to_say_the_same_change(response):
    assert edit(response).source == "a = 1\nb = 5\nc = 3\n"


@pytest.mark.parametrize(
    ("response", "flaw"),
    [
        (block("a = 1", "a = 9") + block("z = 0", "z = 1"), "no_match"),
        (block("= 1", "= 9"), "no_match"),
        (block("", "z = 1"), "no_match"),
        (block("a = 1", "a = 9") + "<<<<<<< SEARCH\nb = 2\n=======\nb =", "malformed_edit"),
        ("<<<<<<< SEARCH\na = 1\n>>>>>>> REPLACE", "malformed_edit"),
        (block("a = 1", "a = 1"), "no_diff"),
        (fenced(PLAIN), "no_diff"),
        (fenced("a = 1\n" * 500), "too_long"),
        ("```python\na = 5\n", "no_code"),
        ("a = 5", "no_code"),
        (" \n", "empty_reply"),
        ("<think>\n```\na = 5\n```", "empty_reply"),
    ],
)
def test_a_flawed_edit_changes_nothing(response, flaw):
    result = edit(response)
    assert (result.flaw, result.source) == (flaw, PLAIN)
    assert result.explanation


def test_a_cut_off_reply_is_not_applied_even_if_its_first_block_is_whole():
    assert edit(block("a = 1", "a = 9"), cut_off=True).flaw == "cut_off"


@pytest.mark.parametrize(
    "response",
    [
        block("a = 1", "a = 7"),
        fenced(f"{HEAD}a = 7\n{TAIL}".replace("print", "\nprint")),
        fenced("# EVOLVE-BLOCK-START\na = 7\n# EVOLVE-BLOCK-END"),
    ],
)
def test_a_change_inside_the_markers_leaves_the_rest_as_it_was(response):
    assert edit(response, MARKED).source == f"{HEAD}a = 7\n{TAIL}"


@pytest.mark.parametrize(
    "response",
    [
        block("print(a + 2.5)", "print(99)"),
        block("# EVOLVE-BLOCK-END", ""),
        block("a = 1", "# EVOLVE-BLOCK-END\nb = 0\n# EVOLVE-BLOCK-START"),
        fenced("a = 7"),
        fenced(f"import os\n{HEAD}a = 7\n{TAIL}"),
    ],
)
def test_a_change_outside_the_markers_is_refused(response):
    assert edit(response, MARKED).flaw == "outside_evolve_block"


LINES = st.sampled_from(
    [*MARKED.splitlines(), *block("x", "").splitlines(), "```", "```python", "</think>", "\f"]
)


@given(st.lists(LINES | st.text(max_size=4), max_size=14))
def test_no_response_can_touch_the_fixed_lines(lines):
    source = edit("\n".join(lines), MARKED).source
    assert source.startswith(HEAD)
    assert source.endswith(TAIL)


@given(st.lists(st.sampled_from(["x = 1", "```", "````py", "    ```", "", "'</think>'"])))
def test_any_program_survives_its_fence(lines):
    source = "\n".join(["start = 0", *lines, "end = 0\n"])
    if "</think>" not in source or "```" not in source:
        assert edit(fenced(source, "python")).source == source


@given(st.integers())
def test_the_mutator_writes_valid_python_inside_the_markers_and_keeps_comments(seed):
    body = (
        "def f(x):  # é 1.5\n    é = -1e-3 * (x  # a + b\n      + 0x10) ** 2\n"
        "    return max(é, 1_000) if x <= .5 else f'{x + 1}'\n"
    )
    child = mutate(HEAD + body + TAIL, random.Random(seed))
    ast.parse(child)
    assert child.startswith(HEAD)
    assert child.endswith(TAIL)
    assert "# é 1.5" in child
    assert "# a + b" in child
    assert child == mutate(HEAD + body + TAIL, random.Random(seed))


def test_the_mutator_changes_the_numbers_of_another_language():
    source = "double f2(double x) { return 0.5 * x; }\n"
    child = mutate(source, random.Random(1))
    assert child != source
    assert child.startswith("double f2(double x) { return ")
