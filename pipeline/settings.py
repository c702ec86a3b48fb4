"""Typed settings: how a piece of a study file becomes an object, once."""

import difflib
import re
from collections.abc import Iterable
from importlib.util import find_spec
from typing import Annotated, Any, ClassVar, TypeVar

import msgspec

T = TypeVar("T")

# Counts end up in 64-bit kernels and in JSON, whose readers keep 53 bits.
Count = Annotated[int, msgspec.Meta(ge=1, le=2**53)]
Positive = Annotated[float, msgspec.Meta(gt=0, le=1e300)]
Probability = Annotated[float, msgspec.Meta(ge=0, le=1)]


class Refusal(Exception):
    """A request that cannot be carried out. Its message is all that the user sees."""


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A part of a study file. Check values in `__post_init__`, by raising `ValueError`."""

    incidental: ClassVar[frozenset[str]] = frozenset()
    """Fields that cannot change a run's result, and so are no part of its identity."""


def parse_settings(fields: object, kind: type[T], where: str, also_known: Iterable[str] = ()) -> T:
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
        elif missing := re.fullmatch(r"Object missing required field `(.*)`", problem):
            problem = f"the key '{missing[1]}' is required"
        raise Refusal(f"{place}: {problem}") from None


def describe_unknown(noun: str, name: str, known: Iterable[str]) -> str:
    """Say that `name` is not known, and which known name is nearest."""
    names = sorted(set(known))
    nearest = difflib.get_close_matches(name.lower(), names, n=1, cutoff=0)
    if not nearest:
        return f"unknown {noun} '{name}'; none is expected here"
    return f"unknown {noun} '{name}'; did you mean '{nearest[0]}'? Known: {', '.join(names)}"


def require_package(module: str, extra: str | None) -> None:
    """Refuse unless a module can be imported; `extra` is the extra of ours that brings it."""
    if find_spec(module) is None:
        advice = f"run: pip install 'evostudy[{extra}]'" if extra else "install what provides it"
        raise Refusal(f"the module {module} is not installed; {advice}")


def deciding_fields(value: object) -> Any:
    """Plain data for all in `value` that decides a result.

    Defaults are left out, so that a new option does not make stored runs look stale. Changing a
    default therefore needs a new `version` on the method or problem.
    """
    if isinstance(value, Settings):
        chosen = {
            field.encode_name: deciding_fields(getattr(value, field.name))
            for field in msgspec.structs.fields(value)
            if field.name not in value.incidental and not _is_default(value, field)
        }
        config = value.__struct_config__
        return chosen if config.tag_field is None else {config.tag_field: config.tag, **chosen}
    if isinstance(value, dict):
        return {key: deciding_fields(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [deciding_fields(item) for item in value]
    return value


def _is_default(settings: Settings, field: msgspec.structs.FieldInfo) -> bool:
    has_factory = field.default_factory is not msgspec.NODEFAULT
    default = field.default_factory() if has_factory else field.default
    return bool(getattr(settings, field.name) == default)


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
