"""Functions that a model may call."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, get_type_hints

import msgspec


@dataclass(frozen=True)
class Tool:
    """A function as a model sees it. `parameters` is the JSON Schema of what `run` is given."""

    name: str
    description: str
    parameters: dict[str, Any]
    run: Callable[[Any], Any]


def function_tool(function: Callable[..., Any], name: str | None = None) -> Tool:
    """Describe a function by its signature and docstring, and check arguments against them."""
    # OpenAI refuses a request whose tool has any other name.
    name = re.sub(r"[^A-Za-z0-9_-]", "_", name or function.__name__)[:64]
    hints = get_type_hints(function, include_extras=True)
    fields = [
        (p.name, hints.get(p.name, Any), msgspec.NODEFAULT if p.default is p.empty else p.default)
        for p in inspect.signature(function).parameters.values()
        if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
    ]
    signature = msgspec.defstruct(name, fields, kw_only=True, forbid_unknown_fields=True)
    definitions = msgspec.json.schema(signature)["$defs"]
    schema = definitions.pop(name)
    if definitions:
        schema["$defs"] = definitions

    def run(arguments: Any) -> Any:
        checked = msgspec.convert(arguments, signature, strict=False)
        return function(**msgspec.structs.asdict(checked))

    return Tool(name, inspect.getdoc(function) or name, schema, run)
