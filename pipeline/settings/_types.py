"""What settings are made of, and which of them decide a result."""

from importlib.util import find_spec
from typing import Annotated, Any, ClassVar

import msgspec

# Counts end up in 64-bit kernels and in JSON, whose readers keep 53 bits.
Count = Annotated[int, msgspec.Meta(ge=1, le=2**53)]
Positive = Annotated[float, msgspec.Meta(gt=0, le=1e300)]
Probability = Annotated[float, msgspec.Meta(ge=0, le=1)]


NULLS = ("null", "Null", "NULL", "~")
"""How YAML spells no value. At a place for text, these arrive as they are written."""


class Refusal(Exception):
    """A request that cannot be carried out. Its message is all that the user sees."""


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A part of a study file. Check values in `__post_init__`, by raising `ValueError`."""

    incidental: ClassVar[frozenset[str]] = frozenset()
    """Fields that cannot change a run's result, and so are no part of its identity."""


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
