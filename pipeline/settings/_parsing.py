"""From plain data to settings, with messages for people."""

import difflib
import re
from collections.abc import Iterable

import msgspec

from evostudy.pipeline.settings._types import Refusal

_MAX_LISTED = 60
_WORDS = {
    "str": "text",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "array": "a list",
    "object": "keys with values",
    "null": "no value",
}


def parse_settings[T](
    fields: object, kind: type[T], where: str, also_known: Iterable[str] = ()
) -> T:
    """Convert plain data to `kind`.

    For messages: `where` is its dotted place in the study, and `also_known` are the keys at that
    place which the caller has taken out.
    """
    try:
        return msgspec.convert(fields, kind, strict=False)
    except msgspec.ValidationError as error:
        problem, _, location = str(error).partition(" - at `$")
        path = location.removesuffix("`")
        place = (where + path).lstrip(".") or "the study"
        if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL):
            known = _keys_at(msgspec.inspect.type_info(kind), re.findall(r"\.(\w+)", path))
            problem = describe_unknown("key", unknown[1], known if path else [*known, *also_known])
            if re.fullmatch(r"\d{3}", unknown[1]):
                problem = f"a comma splits a number before '{unknown[1]}'; write 10000 or 10_000"
        elif missing := re.fullmatch(r"Object missing required field `(.*)`", problem):
            problem = f"the key '{missing[1]}' is required; add it"
        elif mistyped := re.fullmatch(r"Expected `(.*)`, got `(\w+)`", problem):
            problem = _describe_mistyped(mistyped[1].split(" | "), mistyped[2])
            keys = _keys_at(msgspec.inspect.type_info(kind), re.findall(r"\.(\w+)", path))
            if keys and "object" in mistyped[1]:
                problem += f". The keys here: {', '.join(keys)}"
        elif bound := re.fullmatch(r"Expected `(int|float)` ([<>]=? \S+)", problem):
            problem = f"give {_WORDS[bound[1]]} {bound[2]}"
        elif problem.startswith("Invalid enum value"):
            problem += "; `evostudy list --schema` shows the choices"
        raise Refusal(f"{place}: {problem}") from None


def describe_unknown(noun: str, name: str, known: Iterable[str]) -> str:
    """Say that `name` is not known, and which known name is nearest."""
    names = sorted(set(known))
    nearest = difflib.get_close_matches(name.lower(), names, n=1, cutoff=0)
    if not nearest:
        return f"unknown {noun} '{name}'; there is none to choose from"
    listed = ", ".join(names[:_MAX_LISTED]) + (", ..." if len(names) > _MAX_LISTED else "")
    return f"unknown {noun} '{name}'; did you mean '{nearest[0]}'? Known: {listed}"


def _describe_mistyped(wanted: list[str], found: str) -> str:
    asked = " or ".join(_WORDS.get(kind, kind) for kind in wanted if kind != "null")
    problem = f"expected {asked}, but found {_WORDS.get(found, found)}"
    if found == "null":
        return f"{problem}; give it one, or remove the key"
    if "str" in wanted and found in ("int", "float", "bool"):
        return f"{problem}; put it in quotes"
    if found == "str" and {"int", "float"} & set(wanted):
        return f"{problem}; write a number as 10000, 1e4 or 0.5, with no unit or comma"
    if "array" in wanted:
        return f"{problem}; write a list as [a, b]"
    if "object" in wanted:
        return f"{problem}; write `key: value`, with a space, indented or within braces"
    return f"{problem}; change the value"


def _keys_at(info: msgspec.inspect.Type, path: list[str]) -> list[str]:
    """The keys allowed at a path of field names; lists, mappings and unions are looked through."""
    match info:
        case msgspec.inspect.StructType(fields=fields) if path:
            inner = [field.type for field in fields if field.encode_name == path[0]]
            return [key for member in inner for key in _keys_at(member, path[1:])]
        case msgspec.inspect.StructType(fields=fields):
            return [field.encode_name for field in fields]
        case msgspec.inspect.UnionType(types=members):
            return [key for member in members for key in _keys_at(member, path)]
        case (
            msgspec.inspect.CollectionType(item_type=member)
            | msgspec.inspect.DictType(value_type=member)
            | msgspec.inspect.Metadata(type=member)
        ):
            return _keys_at(member, path)
    return []
