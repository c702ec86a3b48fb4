"""Runs untrusted Python, each piece in a fresh, confined fork of a preloaded server.

    with Sandbox(Limits(seconds=5)) as sandbox:
        sandbox.call("def double(x): return 2 * x", "double", 21).value  # 42
        sandbox.run("print('hello')").output  # "hello\\n"

This package is the caller's side. `forkserver` is the other side: a separate program that never
holds the caller's secrets. docs/isolation.md says what is covered and what is not.
"""

from evostudy.pipeline.problems.programs.isolation._execution import (
    Access,
    Execution,
    Failure,
    Limits,
)
from evostudy.pipeline.problems.programs.isolation._sandbox import Sandbox
from evostudy.pipeline.problems.programs.isolation._session import Session
from evostudy.pipeline.problems.programs.isolation._text import shorten

__all__ = ["Access", "Execution", "Failure", "Limits", "Sandbox", "Session", "shorten"]
