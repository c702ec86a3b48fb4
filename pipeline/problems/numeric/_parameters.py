"""A problem's `parameters`: constants that the study hands to the user's functions."""

import ast
import inspect
import math
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from types import FunctionType
from typing import Any

from evostudy.pipeline.settings import Refusal, describe_unknown
from evostudy.pipeline.user_code import split_reference

_BY_KEYWORD = inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY


def check_values(name: str, value: object) -> None:
    """Raise `ValueError` unless a run's identity can tell this value from every other."""
    if isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            check_values(name, item)
    elif isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"the parameter '{name}' must be finite, not {value}")


def check_taken(root: Path, references: Iterable[str], names: Iterable[str]) -> None:
    """Refuse a parameter that no function takes, where their source shows that."""
    taken: set[str] = set()
    for reference in references:
        path, function = split_reference(root, reference)
        nodes = ast.parse(path.read_bytes()).body
        found = [n.args for n in nodes if isinstance(n, ast.FunctionDef) and n.name == function]
        if not found or found[-1].kwarg:
            return
        taken.update(argument.arg for argument in (*found[-1].args, *found[-1].kwonlyargs))
    for name in names:
        if name not in taken:
            raise Refusal(f"no function takes it: {describe_unknown('parameter', name, taken)}")


def bind(function: Any, parameters: Mapping[str, Any], given: int = 1) -> Any:
    """The function with the parameters that it takes, after the `given` arguments of a call."""
    if not parameters:
        return function
    own = list(inspect.signature(function).parameters.values())
    names = [argument.name for argument in own[given:] if argument.kind in _BY_KEYWORD]
    if any(argument.kind is argument.VAR_KEYWORD for argument in own):
        names = list(parameters)
    values = {name: _constant(parameters[name]) for name in names if name in parameters}
    if not values:
        return function
    source = getattr(function, "py_func", function)
    defaults = tuple(values.get(argument.name, argument.default) for argument in own[given:])
    is_plain = (
        isinstance(source, FunctionType)
        and not hasattr(source, "__wrapped__")
        and all(argument.kind in _BY_KEYWORD for argument in own)
        and all(default is not inspect.Parameter.empty for default in defaults)
    )
    if not is_plain:
        return partial(function, **values)
    # A copy with other defaults can still be compiled, which a `partial` cannot.
    code = source.__code__.replace(co_argcount=len(own), co_kwonlyargcount=0)
    bound = FunctionType(code, source.__globals__, None, defaults, source.__closure__)
    if source is function:
        return bound
    return type(function)(bound, function.locals, dict(function.targetoptions))


def with_draw(function: Any) -> Callable[[Any], Any]:
    """The function of a point that ends in the number of a draw, which it gets if it takes it."""
    own = inspect.signature(function).parameters
    if "draw" in own or any(argument.kind is argument.VAR_KEYWORD for argument in own.values()):
        return lambda x: function(x[:-1], draw=int(x[-1]))
    return lambda x: function(x[:-1])


def _constant(value: Any) -> Any:
    """Lists become tuples, which no call can change for the next one."""
    if isinstance(value, dict):
        return {key: _constant(item) for key, item in sorted(value.items(), key=str)}
    return tuple(map(_constant, value)) if isinstance(value, list | tuple) else value
