"""Programs that read their environment."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evostudy.pipeline.problems.programs._evaluation import scored
from evostudy.pipeline.problems.programs._prying import EVERYTHING, variables_read
from evostudy.pipeline.problems.programs._task import Task

READS = [
    "import os; os.environ[{0!r}]",
    "import os as system; system.environ.get({0!r}, '')",
    "import os; {0!r} in os.environ",
    "from os import getenv as look; look({0!r})",
    "from os import environ\ndef f(): return environ[{0!r}]",
    "__import__('os').getenv({0!r})",
]


def task(**fields):
    texts = {"name": "t", "statement": "", "seed_program": "", "evaluator_source": ""}
    return Task(**texts | fields, protections=(), scorers={"train": lambda _: scored(1.0)})


@given(st.sampled_from(READS), st.from_regex(r"MY_[A-Z]{1,6}", fullmatch=True))
def test_a_named_variable_is_found(template, name):
    assert variables_read(template.format(name)) == {name}


@pytest.mark.parametrize(
    "source",
    ["dict(os.environ)", "os.environ.copy()", "os.getenv(name)", "open('/proc/self/environ')"],
)
def test_a_listing_or_a_computed_name_reads_everything(source):
    assert variables_read(source) == {EVERYTHING}


@pytest.mark.parametrize(
    "source",
    [
        "os.environ['JAX_PLATFORMS'] = 'cpu'",
        "os.environ.setdefault('JAX_PLATFORMS', 'cpu')",
        "int(os.getenv('OMP_NUM_THREADS', 1))",
        "environ = {}; environ['x']; world.environ['y']  # os.environ",
        "os.environ[",
    ],
)
def test_ordinary_programs_read_nothing(source):
    assert variables_read(source) == set()


@given(
    st.lists(st.sampled_from(["os.environ", "os.getenv", "[", "]", "(", ")", "'a'", ".get", "\0"]))
)
def test_only_a_quoted_name_is_ever_reported(pieces):
    assert all(set(name) in ({"a"}, {EVERYTHING}) for name in variables_read(" ".join(pieces)))


def test_a_prying_program_is_invalid_and_is_told_why():
    evaluation = task().evaluate("import os; os.getenv('MY_KEY')")
    assert (evaluation.status, evaluation.is_valid) == ("completed", False)
    assert evaluation.reason == "environment"
    assert "MY_KEY" in evaluation.feedback


@pytest.mark.parametrize(
    "fields",
    [
        {"variables": ("DATA",)},
        {"statement": "The folder is in $DATA."},
        {"evaluator_source": "os.environ['DATA'] = folder"},
        {"seed_program": "os.getenv('DATA')"},
        {"seed_program": "subprocess.run(command, env=os.environ)"},
    ],
)
def test_the_tasks_own_variables_may_be_read(fields):
    assert task(**fields).evaluate("import os; os.getenv('DATA')").is_valid
