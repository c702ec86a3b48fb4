"""What a fork cannot reach. Each attempt also runs unconfined, to show that it could succeed."""

import multiprocessing
import os
import socket
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager
from textwrap import dedent

import psutil
import pytest

from evostudy.pipeline.problems.programs import Sandbox
from tests.pipeline.problems.programs.mechanisms import MECHANISMS, open_sandbox

KEY = "dummy-key-for-this-test"
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


def succeeds(mechanism, source, needs, **access):
    with open_sandbox(mechanism, needs=None if mechanism == "none" else needs, **access) as sandbox:
        return sandbox.run(source).failure is None


@contextmanager
def bystander(source="import time; print(flush=True); time.sleep(60)"):
    """A process of ours that holds a key. It has printed a line."""
    command, environment = [sys.executable, "-c", source], {**os.environ, "MY_KEY": KEY}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            yield process
        finally:
            process.kill()


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def marked_descendants(pid, mark):
    found = []
    for process in psutil.Process(pid).children(recursive=True):
        try:
            found += [process] if mark in process.cmdline() else []
        except psutil.Error:
            continue
    return found


def daemon_source(mark):
    """Starts a process that leaves its session and loses its parent."""
    return dedent(f"""
        import os, sys
        if not os.fork():
            os.setsid()
            command = [sys.executable, "-c", "import time; time.sleep(60)", "{mark}"]
            os.fork() or os.execv(sys.executable, command)
            os._exit(0)
    """)


@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_the_callers_variables_are_not_inherited(mechanism, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    with open_sandbox(mechanism, environment={"GIVEN": "yes"}) as sandbox:
        output = sandbox.run("import os; print(dict(os.environ))").output
    assert "'GIVEN': 'yes'" in output
    assert KEY not in output


@on_linux
@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_another_process_keeps_its_environment_private(mechanism):
    with bystander() as holder:
        source = f"assert '{KEY}' in open('/proc/{holder.pid}/environ').read()"
        assert succeeds(mechanism, source, "private_files") == (mechanism == "none")


@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_home_files_cannot_be_read(mechanism, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "key.txt").write_text(KEY)
    source = f"open('{tmp_path}/key.txt').read()"
    assert succeeds(mechanism, source, "private_files") == (mechanism == "none")


@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_hidden_files_are_excepted_from_a_readable_folder(mechanism, tmp_path):
    (tmp_path / "final").mkdir()
    names = ["shown", "secret", "final/answers"]
    for name in names:
        (tmp_path / name).write_text("text")
    hidden = (tmp_path / "secret", tmp_path / "final")
    with open_sandbox(mechanism, readable=(tmp_path,), hidden=hidden) as sandbox:
        read = [sandbox.run(f"print(open('{tmp_path}/{name}').read())").output for name in names]
    assert [text == "text\n" for text in read] == [True] + 2 * [mechanism == "none"]


@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_no_write_lasts_outside_the_scratch_folder(mechanism, tmp_path):
    for name in ("changed", "removed"):
        (tmp_path / name).write_text("before")
    with open_sandbox(mechanism, readable=(tmp_path,)) as sandbox:
        sandbox.run(f"open('{tmp_path}/changed', 'w').close()")
        sandbox.run(f"open('{tmp_path}/added', 'w').close()")
        sandbox.run(f"import os; os.remove('{tmp_path}/removed')")
    after = {file.name: file.read_text() for file in tmp_path.iterdir()}
    untouched = {"changed": "before", "removed": "before"}
    assert after == ({"changed": "", "added": ""} if mechanism == "none" else untouched)


def test_nothing_passes_between_forks_through_the_folders_that_they_share():
    with open_sandbox("namespaces") as sandbox:
        for folder in ("/usr", "/etc", "/tmp", "/dev", ""):
            sandbox.run(f"open('{folder}/left-behind', 'w').close()")
            seen = sandbox.run(f"import os; print('left-behind' in os.listdir('{folder}/'))")
            assert seen.output == "False\n"


def test_signals_to_the_namespaces_first_process_reach_nobody():
    with open_sandbox("namespaces") as sandbox, sandbox.session() as session:
        session.load("import os\nfor number in range(1, 32): os.kill(1, number)")
        # Long enough for the server to be asked how the fork is doing.
        assert session.load("import time; time.sleep(0.1); print(1)").output == "1\n"


def test_a_fork_forgets_the_threads_that_a_library_started():
    start = "import threading; threading.Thread(target=threading.Event().wait, daemon=True).start()"
    with Sandbox(groundwork=start) as sandbox:
        assert sandbox.run("print(threading.active_count())").output == "1\n"


@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_the_network_is_closed_unless_asked_for(mechanism):
    with socket.create_server(("127.0.0.1", 0)) as server:
        source = f"import socket; socket.create_connection({server.getsockname()}, 20)"
        assert succeeds(mechanism, source, "no_network") == (mechanism == "none")
        assert succeeds(mechanism, source, None, network=True)


@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_our_processes_cannot_be_signalled(mechanism):
    with bystander() as target:
        source = f"import os; os.kill({target.pid}, 15)"
        assert succeeds(mechanism, source, "no_signals") == (mechanism == "none")


@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_ordinary_work_is_allowed(mechanism):
    source = dedent("""
        import multiprocessing, subprocess, tempfile
        with multiprocessing.Pool(2) as pool, multiprocessing.Manager() as manager:
            assert pool.map(abs, [-1, -2]) == list(manager.list([1, 2]))
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run("echo a > b && cat b > /dev/null", shell=True, cwd=folder, check=True)
    """)
    assert succeeds(mechanism, source, None)


@pytest.mark.parametrize("mechanism", MECHANISMS)
@pytest.mark.parametrize("ending", ["pass", "os._exit(0)"])
def test_a_daemon_ends_with_its_evaluation(mechanism, ending):
    mark = uuid.uuid4().hex
    with open_sandbox(mechanism, needs="no_survivors") as sandbox:
        with sandbox.session() as session:
            session.load(daemon_source(mark))
            wait_until(lambda: marked_descendants(os.getpid(), mark))
            (daemon,) = marked_descendants(os.getpid(), mark)
            session.load(ending)
        wait_until(lambda: not is_running(daemon))


@on_linux
@pytest.mark.parametrize("mechanisms", [("namespaces",), ("landlock",), ()])
def test_nothing_outlives_a_killed_caller(mechanisms, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    mark = uuid.uuid4().hex
    caller = dedent(f"""
        from evostudy.pipeline.problems.programs import Access, Sandbox
        with Sandbox(access=Access(mechanisms={mechanisms})) as sandbox:
            print(flush=True)
            sandbox.run({daemon_source(mark) + "while True: pass"!r})
    """)
    with bystander(caller) as process:
        wait_until(lambda: marked_descendants(process.pid, mark))
        family = psutil.Process(process.pid).children(recursive=True)
    wait_until(lambda: not any(map(is_running, family)))
    assert not list(tmp_path.iterdir())


def test_a_dead_server_is_replaced():
    with open_sandbox("none") as sandbox:
        killer = "import os, time; os.kill(os.getppid(), 9); time.sleep(60)"
        assert sandbox.run(killer).failure == "sandbox"
        assert sandbox.run("print(1)").output == "1\n"


def print_in_a_sandbox():
    with Sandbox() as sandbox:
        sys.exit(sandbox.run("print(1)").output != "1\n")


@on_linux
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_daemonic_worker_can_have_a_sandbox():
    worker = multiprocessing.get_context("fork").Process(target=print_in_a_sandbox, daemon=True)
    worker.start()
    worker.join()
    assert worker.exitcode == 0
