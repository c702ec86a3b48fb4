"""`list`."""

import inspect
import json
import shutil
import textwrap
from argparse import Namespace
from typing import Any, get_args

import msgspec
import yaml

from evostudy.cli._output import print_json, print_table
from evostudy.pipeline.methods import Budget
from evostudy.pipeline.scaffolds.models import AnyModel
from evostudy.pipeline.settings import Refusal, Settings, describe_unknown
from evostudy.pipeline.study import (
    METHODS,
    PROBLEMS,
    describe_fields,
    packaged_studies,
    study_schema,
)


def list_catalogue(arguments: Namespace) -> int:
    if arguments.schema:
        print(study_schema_text(), end="")
        return 0
    catalogue: dict[str, dict[str, Any]] = {
        "studies": {
            name: {
                "description": yaml.safe_load(file.read_bytes())["description"],
                "parameters": {},
            }
            for name, file in packaged_studies().items()
        },
        "methods": {name: _describe(kind) for name, kind in METHODS.items()},
        "problems": {name: _describe(kind) for name, kind in PROBLEMS.items()},
        "models": {kind.__struct_config__.tag: _describe(kind) for kind in get_args(AnyModel)},
        "limits": {"budget": _describe(Budget)},
    }
    if (only := arguments.name) is not None:
        names = [name for entries in catalogue.values() for name in entries]
        if only not in names:
            raise Refusal(describe_unknown("name", only, names))
        catalogue = {
            k: {only: entries[only]} for k, entries in catalogue.items() if only in entries
        }
    if arguments.json:
        print_json(catalogue)
    elif only:
        for entries in catalogue.values():
            _show_one(only, entries[only])
    else:
        _show_all(catalogue)
    return 0


def study_schema_text() -> str:
    return json.dumps(study_schema(), indent=1) + "\n"


def _describe(kind: type[Settings]) -> dict[str, Any]:
    texts = describe_fields(kind)
    # What is particular to a method or problem comes before what it inherits.
    own = inspect.get_annotations(kind)
    fields = sorted(msgspec.structs.fields(kind), key=lambda field: field.name not in own)
    parameters = {
        field.encode_name: {
            "required": field.required,
            "default": _default(field),
            "description": texts[field.encode_name],
        }
        for field in fields
    }
    summary = (inspect.getdoc(kind) or "").partition("\n\n")[0]
    return {"description": " ".join(summary.split()), "parameters": parameters}


def _default(field: msgspec.structs.FieldInfo) -> object:
    if field.default_factory is not msgspec.NODEFAULT:
        return msgspec.to_builtins(field.default_factory())
    return None if field.required else msgspec.to_builtins(field.default)


def _shown_default(parameter: dict[str, Any]) -> str:
    return "required" if parameter["required"] else json.dumps(parameter["default"])


def _show_all(catalogue: dict[str, dict[str, Any]]) -> None:
    for section, entries in catalogue.items():
        print(section.capitalize())
        width = max(map(len, entries))
        for name, entry in entries.items():
            print(_wrapped(f"  {name:{width}}  ", entry["description"]))
            if entry["parameters"]:
                print(_wrapped(" " * (width + 6), ", ".join(entry["parameters"])))
        print()
    print("For defaults and meanings: evostudy list NAME")
    print("Your own optimizer or scaffold is `method: file.py:Name`.")


def _wrapped(lead: str, text: str) -> str:
    width = max(shutil.get_terminal_size((100, 0)).columns, len(lead) + 30)
    return textwrap.fill(text, width, initial_indent=lead, subsequent_indent=" " * len(lead))


def _show_one(name: str, entry: dict[str, Any]) -> None:
    print(f"{name}: {entry['description']}\n")
    if parameters := entry["parameters"]:
        rows = [
            [key, _shown_default(about), about["description"]] for key, about in parameters.items()
        ]
        print_table(["key", "default", "meaning"], rows)
