"""Opens a sandbox with one chosen mechanism, and skips the test where the machine lacks it."""

from contextlib import contextmanager

import pytest

from evostudy.pipeline.problems.programs import Access, Limits, Sandbox

CONFINING = ["namespaces", "landlock"]
MECHANISMS = [*CONFINING, "none"]


@contextmanager
def open_sandbox(mechanism, limits=None, needs=None, **access):
    chosen = () if mechanism == "none" else (mechanism,)
    with Sandbox(limits or Limits(), Access(mechanisms=chosen, **access)) as sandbox:
        if missing := {*chosen, needs} - {None, *sandbox.protections}:
            pytest.skip(f"this machine lacks {missing}")
        yield sandbox
