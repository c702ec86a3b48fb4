"""The life of one fork: it gives up its rights, gets ready, then answers requests."""

import json
import linecache
import os
import random
import resource
import sys
import tempfile
import traceback
from contextlib import suppress
from types import CodeType, ModuleType
from typing import Any, NoReturn

import psutil

from . import linux, processes
from .confinement import IS_LINUX, Confinement, Fork
from .protocol import PROGRAM_FILE, encode

PRELUDE_FILE = "<prelude>"
_OWN_FILES = (__file__, PRELUDE_FILE, "<frozen ")
_MAX_FRAMES = 20
_SEED = 0
_startup = sys.modules["sitecustomize"]
_module = sys.modules["program"] = ModuleType("program")


def lay_groundwork(source: str) -> None:
    """Runs in the server, whose module and generators every fork inherits."""
    exec(compile(source, PRELUDE_FILE, "exec"), vars(_module))
    _startup.seed_generators(_SEED)


def memory_ceiling(allowance: int) -> int | None:
    """The limit on private memory that leaves a fork `allowance` beyond what it inherits."""
    return psutil.Process().memory_info().data + allowance if IS_LINUX else None


def live(
    confinement: Confinement,
    fork: Fork,
    prelude: CodeType,
    ceiling: int | None,
    channel: int,
    output: int,
) -> NoReturn:
    """Serve `channel` until it closes. The first message says whether the prelude ran."""
    try:
        os.dup2(output, 1)
        os.dup2(output, 2)
        os.close(output)
        _give_up_rights(confinement, fork, ceiling)
        _serve(channel, prelude, fork.scratch, confinement.plan.processes)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def _give_up_rights(confinement: Confinement, fork: Fork, ceiling: int | None) -> None:
    os.setsid()
    confinement.confine(fork)
    if IS_LINUX:
        # Its orphans stay its own, where they are counted.
        linux.prctl(linux.PR_SET_CHILD_SUBREAPER, 1)
    _limit(resource.RLIMIT_CORE, 0)
    _limit(resource.RLIMIT_FSIZE, confinement.plan.file_bytes)
    if ceiling is not None:
        _limit(resource.RLIMIT_DATA, ceiling)
    os.chdir(confinement.plan.workdir or fork.scratch)
    for name in ("HOME", "TMPDIR", _startup.SCRATCH_VARIABLE):
        os.environ[name] = fork.scratch
    tempfile.tempdir = fork.scratch
    random.seed(_SEED)  # Python reseeds this one at every fork.


def _limit(kind: int, amount: int) -> None:
    with suppress(ValueError):  # The user's own limit is already lower.
        resource.setrlimit(kind, (amount, amount))


def _serve(channel: int, prelude: CodeType, scratch: str, process_limit: int) -> None:
    pid = os.getpid()
    with open(channel, "rb") as requests, open(channel, "wb", closefd=False) as replies:
        request = None
        while True:
            try:
                if request is None:
                    exec(prelude, vars(_module))
                    reply = encode({"value": [scratch]})
                else:
                    reply = encode({"value": _carry_out(_module, **request)})
            except BaseException as error:
                reply = encode(_describe(error, request))
            if os.getpid() != pid:
                os._exit(0)  # The code forked, and only the original may answer.
            if _has_children() and len(processes.family([pid], process_limit)) > process_limit:
                reply = encode({"failure": "processes"})
            _flush_output()
            replies.write(reply)
            replies.flush()
            if not (line := requests.readline()):
                return
            request = json.loads(line)


def _carry_out(
    module: ModuleType,
    source: str = "",
    script: bool = False,
    function: str | None = None,
    calls: tuple[list[Any], ...] = (),
) -> list[Any]:
    if script:
        module.__name__ = "__main__"
        sys.modules["__main__"] = module
    if source:
        linecache.cache[PROGRAM_FILE] = (len(source), None, source.splitlines(True), PROGRAM_FILE)
        exec(compile(source, PROGRAM_FILE, "exec", dont_inherit=True), vars(module))
    if function is None:
        return []
    if not hasattr(module, function):
        raise NameError(f"the program must define the function `{function}`")
    return [getattr(module, function)(*arguments) for arguments in calls]


def _describe(error: BaseException, request: dict[str, Any] | None) -> dict[str, Any]:
    if isinstance(error, SystemExit):
        if request and request.get("script") and not error.code:
            return {"value": []}
        return {"failure": "exit", "error": f"The program called sys.exit({error.code!r})."}
    report = traceback.TracebackException.from_exception(error, limit=-_MAX_FRAMES)
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(_OWN_FILES)]
    failure = "memory" if isinstance(error, MemoryError) else "exception"
    return {"failure": failure, "error": "".join(report.format())}


def _has_children() -> bool:
    if not hasattr(os, "waitid"):
        return False  # On macOS the server's periodic count has to do.
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def _flush_output() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(Exception):  # The code may have closed or replaced it.
            stream.flush()
