"""The tools of a run, and the sandbox that its untrusted helpers share."""

import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

from evostudy.pipeline.problems.programs import Sandbox
from evostudy.pipeline.scaffolds._scaffold import CODE_TOOL
from evostudy.pipeline.scaffolds.models import Tool, function_tool
from evostudy.pipeline.user_code import load_reference


class ExecutionFailed(Exception):
    """The model's code did not run to its end."""


def sandbox_on_demand(stack: ExitStack) -> Callable[[], Sandbox]:
    """Most runs need no sandbox beside their task's, so this one starts at first use."""
    lock = threading.Lock()
    started: list[Sandbox] = []

    def sandbox() -> Sandbox:
        with lock:
            if not started:
                started.append(stack.enter_context(Sandbox()))
        return started[0]

    return sandbox


def load_tools(names: Sequence[str], root: Path, sandbox: Callable[[], Sandbox]) -> list[Tool]:
    def code_execution(code: str) -> str:
        """Run a Python script in a fresh process without network, and return what it prints."""
        execution = sandbox().run(code)
        if execution.failure:
            raise ExecutionFailed(f"{execution.output}{execution.error}")
        return execution.output

    return [
        function_tool(
            code_execution if name == CODE_TOOL else load_reference(root, name),
            name.rpartition(":")[2],
        )
        for name in names
    ]
