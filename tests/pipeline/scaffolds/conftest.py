import json
import os
import subprocess
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import pytest

from benchmarks.model_server import ModelServer
from tests.pipeline.scaffolds import toy


@pytest.fixture
def serve():
    """Starts a scripted server. Its `model` is the settings that reach it."""
    with ExitStack() as stack:

        def start(script, **settings):
            server = stack.enter_context(ModelServer(script))
            server.model = {"kind": "openai", "name": "m", "base_url": server.base_url, **settings}
            return server

        yield start


@pytest.fixture
def run(tmp_path):
    """Runs an arm, and checks that its trajectory exports and validates."""
    toy.SCORED.clear()
    return partial(toy.run_arm, tmp_path)


@pytest.fixture
def scripted(run, serve):
    """Runs an arm against a script."""
    return lambda script, *args, **fields: run(*args, model=serve(script).model, **fields)


@pytest.fixture(scope="session")
def run_until_killed():
    """Runs an arm in a process of `killer.py`, and gives its exit status."""
    command = [sys.executable, str(Path(__file__).with_name("killer.py"))]
    env = os.environ | {"PYTHONPATH": str(Path(__file__).parents[3])}
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=env) as killer:

        def run(**arm):
            print(json.dumps(arm, default=str), file=killer.stdin, flush=True)
            return int(killer.stdout.readline())

        yield run
