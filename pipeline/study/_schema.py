"""Describes the study file from the settings' types, for editors and for `evostudy list`."""

import ast
import inspect
import itertools
import textwrap
from collections.abc import Mapping
from typing import Any

import msgspec

from evostudy.pipeline.methods import Budget
from evostudy.pipeline.settings import Settings
from evostudy.pipeline.study._catalogue import METHODS, PROBLEMS
from evostudy.pipeline.study._file import StudyFile


def study_schema() -> dict[str, Any]:
    """For editors. Keys may come from `defaults`, so the schema requires none."""
    kinds: list[type[Settings]] = [StudyFile, Budget, *PROBLEMS.values(), *METHODS.values()]
    references, definitions = msgspec.json.schema_components(kinds, ref_template="#/$defs/{name}")
    schemas = {
        kind: definitions.pop(reference["$ref"].rpartition("/")[2])
        for kind, reference in zip(kinds, references, strict=True)
    }
    for kind, schema in schemas.items():
        for name, text in describe_fields(kind).items():
            if text and name in schema["properties"]:
                schema["properties"][name]["description"] = text
    for schema in (*schemas.values(), *definitions.values()):
        schema.pop("required", None)
        for name, value in schema.get("properties", {}).items():
            about = {key: value[key] for key in ("description", "default") if key in value}
            schema["properties"][name] = {
                **about,
                "anyOf": [value, {"$ref": "#/$defs/Interpolation"}],
            }
    definitions["Interpolation"] = {"type": "string", "pattern": r"\$\{"}
    definitions["Budget"] = schemas[Budget]
    budget = {"$ref": "#/$defs/Budget"}
    arm_keys = {"budget": budget, "problems": {"type": "array", "items": {"type": "string"}}}
    own_method = {"type": "string", "pattern": r"\.py:", "description": "Your own, as file.py:Name"}
    study = schemas[StudyFile]
    study["properties"] |= {
        "defaults": {"type": "array", "description": "Hydra config groups to compose from."},
        "budget": budget,
        "problems": _entries("kind", {"enum": list(PROBLEMS)}, PROBLEMS, schemas, {}),
        "arms": _entries(
            "method", {"anyOf": [{"enum": list(METHODS)}, own_method]}, METHODS, schemas, arm_keys
        ),
    }
    dialect = "https://json-schema.org/draft/2020-12/schema"
    return {"$schema": dialect, **study, "$defs": definitions}


def describe_fields(kind: type[Settings]) -> dict[str, str]:
    """Each key of some settings, with the text under its declaration."""
    texts = {}
    for base in reversed(kind.__mro__):
        if issubclass(base, Settings):
            declaration = ast.parse(textwrap.dedent(inspect.getsource(base))).body[0]
            for first, second in itertools.pairwise(getattr(declaration, "body", [])):
                match first, second:
                    case (ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text)))):
                        texts[name] = " ".join(text.split())
    return {field.encode_name: texts.get(field.name, "") for field in msgspec.structs.fields(kind)}


def _entries(
    key: str,
    choices: dict[str, Any],
    catalogue: Mapping[str, type[Settings]],
    schemas: Mapping[Any, dict[str, Any]],
    shared: dict[str, Any],
) -> dict[str, Any]:
    cases = [
        {
            "if": {"properties": {key: {"const": name}}, "required": [key]},
            "then": schemas[kind]
            | {"properties": {key: {}, **shared, **schemas[kind]["properties"]}},
        }
        for name, kind in catalogue.items()
    ]
    entry = {"type": "object", "properties": {key: choices, **shared}, "allOf": cases}
    return {"type": "object", "additionalProperties": entry}
