"""The command line. Each command's module is imported only when that command runs."""

import gc
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from io import TextIOWrapper

from evostudy.cli._arguments import parse_arguments

INTERRUPTED = 130


def program() -> int:
    """`main` as a process of its own."""
    # Dagster's imports and a large study make millions of objects that are never garbage.
    gc.set_threshold(100_000)
    try:
        return main()
    finally:
        gc.freeze()  # Spares half a second of collecting them at exit.


def main(argv: Sequence[str] | None = None) -> int:
    """Exit 0: done. 1: a run did not complete, or evidence is invalid. 2: a refusal."""
    arguments = parse_arguments(argv)
    from evostudy.pipeline.results import ResultError
    from evostudy.pipeline.settings import Refusal
    from evostudy.pipeline.storage import StorageError

    module, _, function = arguments.handler.partition(":")
    # Also when started in the background by a script, where interrupts begin as ignored.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A terminal may lack a name's letters.
    try:
        code: int = getattr(import_module(f"{__name__}._{module}"), function)(arguments)
        sys.stdout.flush()
    except (Refusal, StorageError) as error:
        return _fail(error, 2)
    except ResultError as error:
        return _fail(error, 1)
    except BrokenPipeError:  # As in `evostudy list | head`.
        sys.stdout = None
        return 1
    except OSError as error:
        return _fail(f"{error.filename or 'input or output'}: {error.strerror or error}", 2)
    except MemoryError:
        return _fail("this needs more memory than is free; use a larger machine", 2)
    except KeyboardInterrupt:
        resumes = module == "studies" and getattr(arguments, "mode", "") != "replicate"
        advice = "; the same command continues" if resumes else ""
        return _fail(f"stopped. What has finished is kept{advice}.", INTERRUPTED)
    return code


def _fail(message: object, code: int) -> int:
    print(f"evostudy: {message}", file=sys.stderr)
    return code
