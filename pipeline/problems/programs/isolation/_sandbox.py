"""The caller's handle on isolation."""

from typing import Any, Self

from evostudy.pipeline.problems.programs.isolation._execution import Execution, Limits


class Sandbox:
    """Runs untrusted code inside a `with` block. Any number of threads may share one.

    Every call gets a fresh process, so no state passes from one to the next. `random` and NumPy's
    global generator start from the same seed each time. Nothing that the code does raises here.
    """

    protections: tuple[str, ...]
    """Which protections this machine allows, such as `no_network`. Known once entered."""

    def __init__(self, limits: Limits = Limits(), *, preload: tuple[str, ...] = ()) -> None:
        """`preload` names the libraries to import once, ahead of all calls."""

    def __enter__(self) -> Self:
        raise NotImplementedError

    def __exit__(self, *_: object) -> None:
        raise NotImplementedError

    def call(self, source: str, function: str, *arguments: Any) -> Execution:
        """Run `source` as a module, then call one of its functions with JSON data."""
        raise NotImplementedError

    def run(self, source: str) -> Execution:
        """Run `source` as a script, for its `output`."""
        raise NotImplementedError
