import json
import signal
from dataclasses import dataclass

import pytest

from evostudy.cli import main


@dataclass
class Printed:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def evostudy(capfd, tmp_path, monkeypatch):
    """Runs a command in this process, from a temporary folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
        try:
            code = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code
        for number, handler in handlers.items():
            signal.signal(number, handler)
        return Printed(code, *capfd.readouterr())

    return run
