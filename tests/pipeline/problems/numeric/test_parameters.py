import numpy as np
import pytest

from evostudy.pipeline.problems.numeric import NUMERIC_PROBLEMS
from evostudy.pipeline.user_code import fresh_user_code

BODY = "\n    return x[0] * scale + shift[1]\n\ndef starts(shift):\n    return [[shift[0]]]\n"


@pytest.mark.parametrize(
    ("head", "compiles"),
    [
        ("def loss(x, shift, *, scale=1.0, unused=2):", True),
        ("import numba\n@numba.njit\ndef loss(x, scale, shift):", True),
        ("def loss(x, scale, shift, **others):", False),
    ],
)
def test_each_function_gets_the_parameters_that_it_takes(tmp_path, head, compiles):
    (tmp_path / "model.py").write_text(head + BODY)
    spec = NUMERIC_PROBLEMS["function"](
        objective="model.py:loss",
        starts="model.py:starts",
        lower=[0.0],
        upper=[9.0],
        parameters={"scale": 3.0, "shift": [1.0, 10.0]},
    )
    with fresh_user_code(tmp_path):
        problem = spec.load(tmp_path).probed()
        assert (problem.compiled is not None) == compiles, problem.why_interpreted
        assert problem.values(np.array([[2.0]])).item() == 16.0
        assert problem.start.tolist() == [1.0]
