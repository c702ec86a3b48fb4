"""Runs a task's evaluator inside a fork. This is the sandbox's groundwork, never imported."""

import builtins
import inspect
import json
import marshal
import os
import sys
import traceback
from collections.abc import Mapping
from decimal import Decimal
from importlib.util import module_from_spec, spec_from_file_location
from numbers import Real
from tempfile import TemporaryDirectory
from types import FunctionType, ModuleType
from typing import Any

_MAX_TEXT_CHARACTERS = 100_000
_REHEARSALS = 10
_STANDARD = os.path.dirname(os.__file__)  # noqa: PTH120
_STAGES = ("evaluate_stage1", "evaluate_stage2", "evaluate_stage3")


class _Task:
    """The evaluator, loaded before the program arrives."""

    def __init__(
        self,
        modules: dict[str, bytes],
        import_path: list[str],
        stand_ins: str,
        program_name: str,
        arguments: str,
        guarded: dict[str, list[str]],
    ) -> None:
        sys.path[:] = [*import_path, *sys.path, stand_ins]
        self.program_path = f"{os.environ['TMPDIR']}/{program_name}"
        self.arguments = json.loads(arguments)
        self.modules = {file: _load(file, code) for file, code in modules.items()}
        self.tripwires = [
            tripwire
            for file, names in guarded.items()
            for name in names
            if (tripwire := _Tripwire(self.modules[file], name)).original is not None
        ]


class _Tripwire:
    """Notices when a global of the evaluator, or a library function that it calls, is replaced."""

    def __init__(self, module: ModuleType, name: str) -> None:
        self.module, self.name = module, name
        self.original = self._look_up()
        self.code = self._code()

    def is_tripped(self) -> bool:
        return self._look_up() is not self.original or self._code() is not self.code

    def _look_up(self) -> object:
        first, *rest = self.name.split(".")
        found = vars(self.module).get(first, vars(builtins).get(first))
        for name in rest:
            found = vars(found).get(name) if isinstance(found, ModuleType) else None
        return found if callable(found) or not rest else None

    def _code(self) -> object:
        return self.original.__code__ if isinstance(self.original, FunctionType) else None


_task: _Task


def prepare(**settings: Any) -> None:
    global _task
    _task = _Task(**settings)


def stages(file: str) -> list[str]:
    """The cascade that an evaluator defines."""
    defined = [name for name in _STAGES if hasattr(_task.modules[file], name)]
    return defined if _STAGES[0] in defined else []


def run(file: str, name: str, program: str) -> dict[str, Any]:
    """Call one of the evaluator's functions on a program, and report in plain data."""
    function = getattr(_task.modules[file], name)
    _write(_task.program_path, program)
    try:
        returned = function(_task.program_path, **_accepted_arguments(function))
    except MemoryError:
        raise
    except Exception as error:
        trace = error.__traceback__ and error.__traceback__.tb_next
        return {"raised": "".join(traceback.format_exception(type(error), error, trace, limit=-20))}
    replaced = [tripwire.name for tripwire in _task.tripwires if tripwire.is_tripped()]
    return {"replaced": replaced, **_report(returned)}


def late_imports() -> list[str]:
    """What this fork has imported of the standard library, and of the server's libraries."""
    found = []
    for name, module in list(sys.modules.items()):
        package, file = name.partition(".")[0], getattr(module, "__file__", None) or _STANDARD
        # A task's own file may have the name of a standard module.
        is_standard = package in sys.stdlib_module_names and file.startswith(_STANDARD)
        if name not in _INHERITED and (is_standard or package in _INHERITED):
            found.append(name)
    return found


def _rehearse() -> None:
    """Import and report as most evaluators do, to fill caches that every fork then inherits."""
    with TemporaryDirectory() as folder:
        for _ in range(_REHEARSALS):
            _write(path := f"{folder}/rehearsal.py", "def score(): return 1.0")
            spec = spec_from_file_location("rehearsal", path)
            assert spec is not None
            assert spec.loader is not None
            spec.loader.exec_module(module := module_from_spec(spec))
            _Tripwire(module, "score").is_tripped()
            _report({"combined_score": module.score()})


def _write(path: str, program: str) -> None:
    with open(path, "w", encoding="utf-8", errors="replace") as stream:  # noqa: PTH123
        stream.write(program)


def _load(file: str, code: bytes) -> ModuleType:
    # Under its own name, its neighbours and `multiprocessing` find this same module.
    name = inspect.getmodulename(file) or "evaluator"
    if getattr(sys.modules.get(name), "__file__", None) == file:
        return sys.modules[name]
    while name in sys.modules:
        name += "_"
    spec = spec_from_file_location(name, file)
    assert spec is not None
    module = sys.modules[name] = module_from_spec(spec)
    exec(marshal.loads(code), vars(module))
    return module


def _accepted_arguments(function: Any) -> dict[str, Any]:
    if not _task.arguments:
        return {}
    accepted = inspect.signature(function).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values())
    return {key: value for key, value in _task.arguments.items() if takes_any or key in accepted}


def _report(returned: Any) -> dict[str, Any]:
    artifacts = getattr(returned, "artifacts", None)
    values = getattr(returned, "metrics", returned)
    if not isinstance(values, Mapping):
        values = {"combined_score": values}
    if isinstance(values.get("artifacts"), Mapping):
        artifacts = artifacts or values["artifacts"]
    return {
        "values": {str(name): _scalar(value) for name, value in values.items()},
        "artifacts": {
            str(name): _text(value)
            for name, value in (artifacts or {}).items()
            if value is not None
        },
    }


def _scalar(value: Any) -> bool | float | str | None:
    if getattr(value, "shape", None) in ((), (1,)):
        value = value.item()
    if isinstance(value, bool):
        return value
    if isinstance(value, Real | Decimal):
        return float(value)
    return _text(value) if isinstance(value, str | BaseException) else None


def _text(value: object) -> str:
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    half = _MAX_TEXT_CHARACTERS // 2
    return text if len(text) <= 2 * half else text[:half] + text[-half:]


sys.dont_write_bytecode = True
_rehearse()
_INHERITED = frozenset(sys.modules)
