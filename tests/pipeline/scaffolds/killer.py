"""For each line of input, runs an arm in a fork that sends itself SIGKILL at its n-th file call."""

import itertools
import json
import os
import signal
import sys
import threading
from pathlib import Path

import openai  # noqa: F401 - imported once, ahead of all forks
import toy

from evostudy.pipeline.scaffolds import _run  # noqa: F401


def run_until_killed(root, folder, previous, calls, **arm):
    counter = itertools.count(1)

    def count_file_calls(_frame, event, function):
        is_file_call = event == "c_return" and (
            function in (os.replace, os.mkdir) or function.__name__ == "flush"
        )
        if is_file_call and next(counter) == calls:
            os.kill(os.getpid(), signal.SIGKILL)

    threading.setprofile(count_file_calls)
    sys.setprofile(count_file_calls)
    toy.run_arm(Path(root), folder=Path(folder), previous=previous and Path(previous), **arm)


for line in sys.stdin:
    if (child := os.fork()) == 0:
        run_until_killed(**json.loads(line))
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
