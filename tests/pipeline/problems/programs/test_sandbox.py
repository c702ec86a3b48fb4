"""Calls, limits and repeatability, under every mechanism that this machine has."""

import sys
from concurrent.futures import ThreadPoolExecutor
from textwrap import dedent

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evostudy.pipeline.problems.programs import Limits, Sandbox
from evostudy.pipeline.problems.programs.isolation import shorten
from tests.pipeline.problems.programs.mechanisms import MECHANISMS, open_sandbox

LIMITS = Limits(memory_mb=200, file_mb=8, processes=8)
ECHO = "def echo(value): return value"

json_data = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=10,
)


@pytest.fixture(scope="module", params=MECHANISMS)
def sandbox(request):
    with open_sandbox(request.param, LIMITS) as opened:
        yield opened


@pytest.fixture(scope="module")
def default_sandbox():
    with Sandbox() as opened:
        yield opened


@given(value=json_data)
def test_json_data_comes_back_unchanged(default_sandbox, value):
    assert default_sandbox.call(ECHO, "echo", value).value == value


def test_a_large_argument_and_result_pass(sandbox):
    assert sandbox.call(ECHO, "echo", "x" * 3_000_000).value == "x" * 3_000_000


def test_a_script_gives_its_output(sandbox):
    script = "import sys\nif __name__ == '__main__':\n print('a', flush=True)\n sys.exit(0)"
    execution = sandbox.run(script)
    assert (execution.failure, execution.output) == (None, "a\n")


def test_long_output_keeps_its_start_and_end(sandbox):
    output = sandbox.run("print('first', 'x' * 1_000_000, 'last')").output
    assert output.startswith("first")
    assert output.endswith("last\n")
    assert len(output) <= 16_000


def test_a_traceback_shows_the_program_alone(sandbox):
    execution = sandbox.call("def f():\n    return 1 / 0", "f")
    assert execution.failure == "exception"
    assert execution.error.count("File ") == 1
    assert 'File "program.py", line 2, in f\n    return 1 / 0' in execution.error


HOSTILE = {
    "sys.exit": ("exit", "import sys; sys.exit(3)"),
    "os._exit": ("exit", "import os; os._exit(0)"),
    "kills itself": ("crash", "import os; os.kill(os.getpid(), 9)"),
    "segfaults": ("crash", "import ctypes; ctypes.string_at(0)"),
    "recurses": ("exception", "def f(): f()\nf()"),
    "bad syntax": ("exception", "def f(:"),
    "reads stdin": ("exception", "input()"),
    "prints 100 MB": ("output", "print('x' * 50_000_000); print('x' * 50_000_000)"),
    "writes a huge file": ("exception", "open('big', 'wb').write(bytes(20_000_000))"),
    "forks and returns": (
        "processes",
        "import os, time\nfor _ in range(12): os.fork() or (time.sleep(60), os._exit(0))",
    ),
    "forks and waits": (
        "processes",
        "import os, time\nfor _ in range(8): os.fork()\ntime.sleep(60)",
    ),
    "allocates shared memory": (
        "memory",
        "import mmap, time\nm = mmap.mmap(-1, 300 << 20)\n"
        "for i in range(0, len(m), 4096): m[i] = 1\ntime.sleep(60)",
    ),
    "allocates across processes": (
        "memory",
        "import os, time\nos.fork()\nheld = b'x' * (140 << 20)\ntime.sleep(60)",
    ),
    "scribbles on its channel": (
        "crash",
        "import os, stat\nfor fd in range(3, 30):\n"
        " if os.path.exists(f'/dev/fd/{fd}') and stat.S_ISSOCK(os.fstat(fd).st_mode):\n"
        "  os.write(fd, b'[' * 5000 + b'\\n')",
    ),
}


@pytest.mark.parametrize("case", HOSTILE)
def test_misbehaviour_is_named_and_harms_nothing_after_it(sandbox, case):
    failure, source = HOSTILE[case]
    assert sandbox.run(source).failure == failure
    assert sandbox.call(ECHO, "echo", 1).value == 1


def test_the_default_limit_stops_one_and_a_half_gigabytes(default_sandbox):
    execution = default_sandbox.run("import time; held = b'x' * 1_500_000_000; time.sleep(60)")
    assert execution.failure == "memory"
    assert "1024 MB" in execution.error


@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_an_endless_loop_times_out_even_if_it_ignores_signals(mechanism):
    source = "import signal\nsignal.signal(signal.SIGTERM, signal.SIG_IGN)\nwhile True: pass"
    with open_sandbox(mechanism, Limits(seconds=0.1)) as sandbox:
        assert sandbox.run(source).failure == "timeout"


def test_a_result_must_be_plain_data(sandbox):
    execution = sandbox.call("def f(): return object()", "f")
    assert execution.failure == "exception"
    assert "plain data" in execution.error


def test_only_the_original_process_answers(sandbox):
    source = "import os\ndef f():\n child = os.fork()\n return bool(child and os.wait())"
    assert sandbox.call(source, "f").value is True


def test_no_state_passes_between_calls(sandbox):
    assert not sandbox.run("import math; math.pi = 3; open('note', 'w').close()").failure
    source = "import math, os\ndef f(): return math.pi > 3, os.path.exists('note')"
    assert sandbox.call(source, "f").value == [True, False]


def test_a_session_keeps_state_until_it_ends(sandbox):
    with sandbox.session() as session:
        session.load("import os\nseen = []\ndef add(x): seen.append(x); return sum(seen)")
        assert session.call_each("add", [[1], [2]]).value == [1, 3]
        assert session.call("add", 4).value == 7
        assert session.load("os._exit(1)").failure == "exit"
        assert session.call("add", 1).failure == "exit"


def test_unseeded_code_repeats_itself_in_any_sandbox(default_sandbox):
    source = dedent("""
        import os, random, subprocess, sys, tempfile
        import numpy as np
        print(random.random(), np.random.rand(), np.random.default_rng().random(), hash("a"))
        print(object(), tempfile.mkdtemp(prefix="work_"), f"pid {os.getpid()}", flush=True)
        for _ in range(2):
            subprocess.run([sys.executable, "-c", "import random; print(random.random())"])
    """)
    first = default_sandbox.run(source)
    with open_sandbox("none") as other:
        assert other.run(source) == first == default_sandbox.run(source)
    *_, one_trial, another_trial = first.output.split()
    assert float(one_trial) != float(another_trial)


def test_numpy_is_seeded_even_if_it_was_not_preloaded():
    source = "print(__import__('numpy').random.rand())"
    with Sandbox() as sandbox:
        assert sandbox.run(source).output == "0.5488135039273248\n"


def test_callers_take_turns_and_waiting_is_not_timed():
    source = "import time\ndef f(): a = time.time(); time.sleep(0.15); return a, time.time()"
    with Sandbox(Limits(seconds=1.1), parallel=2) as sandbox, ThreadPoolExecutor(16) as pool:
        executions = list(pool.map(lambda _: sandbox.call(source, "f"), range(16)))
    assert [execution.failure for execution in executions] == [None] * 16
    spans = [execution.value for execution in executions]
    assert max(sum(start <= at < end for start, end in spans) for at, _ in spans) == 2


def test_a_closed_sandbox_says_so():
    with Sandbox() as sandbox:
        pass
    with pytest.raises(RuntimeError, match="closed"):
        sandbox.run("")


@given(text=st.text(st.characters(), max_size=300), limit=st.integers(10, 200))
def test_shortened_text_fits_and_encodes(text, limit):
    assert len(shorten(text + "\ud800", limit).encode().decode()) <= limit


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_fork_holds_no_connection_but_its_own(sandbox):
    source = (
        "import glob, os\n"
        "def f(): return [os.readlink(p) for p in glob.glob('/proc/self/fd/*') if os.path.exists(p)]"
    )
    kinds = sorted(target.partition(":")[0] for target in sandbox.call(source, "f").value)
    assert kinds == ["/dev/null", "pipe", "pipe", "socket"]
