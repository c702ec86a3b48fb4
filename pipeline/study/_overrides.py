"""What an override asks for: a config group for Hydra to choose, or a key to set or remove."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import ChoiceSweep, Override, RangeSweep, Sweep
from hydra.errors import HydraException
from omegaconf import MISSING

from evostudy.pipeline.redaction import is_secret_override
from evostudy.pipeline.settings import Refusal, describe_unknown
from evostudy.pipeline.settings.yaml_files import MAX_DEPTH
from evostudy.pipeline.study._file import StudyFile
from evostudy.pipeline.study._yaml import TEXT_PLACES

MAX_SWEEP_POINTS = 1_000
MAX_OVERRIDE_LENGTH = 20_000

_GROUPS = ("study", "arm", "problem", "budget", "model", "storage", "execution")
_PLAIN_KEYS = set(StudyFile.__struct_fields__) - set(_GROUPS)
_BARE_TEXT = re.compile(r"""[^'"\\$()\[\]{}]+""")
_BARE_LIST = re.compile(rf"\[({_BARE_TEXT.pattern})]")
_REMOVE = object()


@dataclass(frozen=True)
class Choice:
    """One of the alternatives that an override stands for."""

    key: str
    shown: str | None
    """The value as it is written, if the override is a sweep."""
    for_hydra: str | None = None
    """The override, if it concerns a config group."""
    value: Any = _REMOVE

    def apply(self, config: dict[str, Any]) -> None:
        """Set or remove the key. Hydra's grammar has no keys with spaces or accents."""
        parent: Any = config
        step, rest = _first_step(parent, self.key, self.key)
        while rest:
            if isinstance(parent, dict) and parent.get(step) in (None, MISSING):
                parent[step] = {}
            parent = parent[step]
            step, rest = _first_step(parent, rest, self.key)
        if self.value is not _REMOVE:
            earlier = parent.get(step) if isinstance(parent, dict) else parent[step]
            parent[step] = _merged(earlier, self.value)
        elif isinstance(parent, dict) and step not in parent:
            raise Refusal(f"cannot remove '{self.key}': {describe_unknown('key', step, parent)}")
        else:
            del parent[step]


def read_override(text: str, study: dict[str, Any], folders: list[Path]) -> list[Choice]:
    """The alternatives that an override stands for; several for a sweep."""
    head, equals, written = text.partition("=")
    key = head.strip().lstrip("+~")
    if len(text) > MAX_OVERRIDE_LENGTH or _depth(key, written) > MAX_DEPTH:
        raise Refusal(
            f"the override of '{key[:80]}' passes the limit of {MAX_OVERRIDE_LENGTH:,} characters "
            f"or {MAX_DEPTH} levels; put the value in the study file"
        )
    if not key or not (equals or text.startswith("~")):
        raise Refusal(f"cannot read the override '{_public(text)}': write key=value, or ~key")
    is_group = _is_group(key, folders) and not written.lstrip().startswith("{")
    if text.startswith("~"):
        is_chosen = is_group and (key in _chosen_groups(study) or key not in study)
        return [Choice(key, None, text if is_chosen else None)]
    alternatives = _values(_place(key, study), written, text)
    values = dict(itertools.islice(alternatives, MAX_SWEEP_POINTS + 1))
    if key == "seeds" and len(values) > 1:
        raise Refusal(f"'{text}' would be a sweep; write a list, as seeds=[1,2,3]")
    if is_group and any(isinstance(value, int | float) for value in values.values()):
        raise Refusal(f"'{text}' needs a key under {key}, as in budget.evaluations=1000")
    # Hydra wants `+` before a group that the file lacks. Users need not know what it lacks.
    prefix = "" if key in _chosen_groups(study) else "+"
    return [
        Choice(
            key,
            shown if len(values) > 1 else None,
            f"{prefix}{key}={shown}" if is_group else None,
            value,
        )
        for shown, value in values.items()
    ]


def _depth(key: str, written: str) -> int:
    steps = ((character in "[{(") - (character in ")}]") for character in written)
    return key.count(".") + max(itertools.accumulate(steps), default=0)


def _values(place: str, written: str, text: str) -> Iterator[tuple[str, Any]]:
    """Each value as it is written and as it is meant."""
    if TEXT_PLACES.fullmatch(place) and _BARE_TEXT.fullmatch(written):
        yield from ((value.strip(), value.strip()) for value in written.split(","))
    elif TEXT_PLACES.fullmatch(f"{place}[]") and (listed := _BARE_LIST.fullmatch(written)):
        yield written, [value.strip() for value in listed[1].split(",")]
    elif not (override := _parse(written, text)).is_sweep_override():
        yield written, override.value()
    elif _is_listable(override.value()):
        for value in override.sweep_string_iterator():
            yield value, _parse(value, text).value()
    else:
        raise Refusal(
            f"'{_public(text)}' is no list of values; write a,b,c or range(start,stop,step)"
        )


def _is_listable(sweep: object) -> bool:
    if isinstance(sweep, ChoiceSweep):
        return not any(isinstance(value, Sweep) for value in sweep.list)
    # Hydra builds the whole of a range in order to shuffle it.
    return isinstance(sweep, RangeSweep) and sweep.step != 0 and not sweep.shuffle


def _place(key: str, study: dict[str, Any]) -> str:
    """A dotted key in the form that `TEXT_PLACES` takes."""
    section, _, rest = key.partition(".")
    if not rest or not isinstance(entries := study.get(section), dict):
        return f"/{key.replace('.', '/')}"
    name, rest = _first_step(entries, rest, key)
    return f"/{section}/{name}/{rest.replace('.', '/')}".removesuffix("/")


def _parse(written: str, text: str) -> Override:
    try:
        override = OverridesParser.create().parse_override(f"key={written}")
    except HydraException as error:
        cause = "" if is_secret_override(text) else f": {str(error).splitlines()[0]}"
        raise Refusal(
            f"cannot read the override '{_public(text)}'{cause}. Write key=value, "
            "and put a value with spaces, brackets or accents in quotes: \"key='a value'\""
        ) from None
    if override.is_list_extend():
        raise Refusal(f"'{_public(text)}' is not supported; write out the whole list")
    return override


def _public(text: str) -> str:
    return text.partition("=")[0] if is_secret_override(text) else text[:80]


def _is_group(key: str, folders: list[Path]) -> bool:
    group = key.partition("@")[0]
    if group in _PLAIN_KEYS or not re.fullmatch(r"[\w/-]{1,200}", group, re.ASCII):
        return False
    return group.partition("/")[0] in _GROUPS or any((f / group).is_dir() for f in folders)


def _chosen_groups(study: dict[str, Any]) -> set[str]:
    defaults = study.get("defaults")
    entries = [d for d in defaults if isinstance(d, dict)] if isinstance(defaults, list) else []
    return {key.rpartition(" ")[2].lstrip("/") for entry in entries for key in entry}


def _first_step(parent: Any, path: str, key: str) -> tuple[Any, str]:
    """The key or index in `parent` with which a dotted path starts, and the rest of the path."""
    if isinstance(parent, dict):
        # A name such as `v1.2` has dots of its own.
        names = [name for name in parent if f"{path}.".startswith(f"{name}.")]
        if step := max(names, key=len, default=re.split(r"[.\[]", path)[0]):
            return step, path[len(step) :].removeprefix(".")
    index = re.match(r"\[?(\d{1,9})]?(\.|(?=\[)|$)", path)
    if isinstance(parent, list) and index and int(index[1]) < len(parent):
        return int(index[1]), path[index.end() :]
    outer = key.removesuffix(path).rstrip(".")
    raise Refusal(f"cannot override '{key}': '{outer}' has no '{path}'; set '{outer}' as a whole")


def _merged(earlier: Any, value: Any) -> Any:
    if isinstance(value, list):
        return [_merged(None, item) for item in value]
    if not isinstance(value, dict):
        return value
    kept = earlier if isinstance(earlier, dict) else {}
    return kept | {str(key): _merged(kept.get(str(key)), item) for key, item in value.items()}
