"""Hydra's part: a study file, its `defaults` and the overrides become plain data."""

import itertools
import math
import threading
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from hydra import compose, initialize_config_search_path
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from evostudy.pipeline.redaction import is_secret_override
from evostudy.pipeline.settings import Refusal
from evostudy.pipeline.study._file import StudyFile
from evostudy.pipeline.study._finding import PACKAGED_CONF, root_of
from evostudy.pipeline.study._yaml import read_study_text

MAX_SWEEP_POINTS = 1_000
MAX_VALUES = 200_000

_PRIMARY = "evostudy_study"
_GROUPS = ("study", "arm", "problem", "budget", "model", "storage", "execution")
_PLAIN_KEYS = set(StudyFile.__struct_fields__) - set(_GROUPS)
_HYDRA_LOCK = threading.Lock()  # Hydra keeps its state in globals.


@dataclass(frozen=True)
class SweepPoint:
    choices: dict[str, str]
    """The value that each swept key has here; empty without a sweep."""
    config: dict[str, Any]


def compose_study(file: Path, overrides: Sequence[str]) -> list[SweepPoint]:
    """The resolved config for each combination of swept values."""
    text = read_study_text(file)
    folders = _search_path(file)
    axes = [_axis(override, text, folders) for override in overrides]
    if math.prod(map(len, axes)) > MAX_SWEEP_POINTS:
        raise Refusal(f"the sweep has more than the limit of {MAX_SWEEP_POINTS:,} combinations")
    with _HYDRA_LOCK, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # A caller may be a Hydra application itself.
        callers_hydra, GlobalHydra.instance().hydra = GlobalHydra.instance().hydra, None
        try:
            primary = OmegaConf.create(text, max_yaml_expanded_nodes=MAX_VALUES)
            ConfigStore.instance().store(name=_PRIMARY, node=primary)
            with initialize_config_search_path([f"file://{folder}" for folder in folders]):
                return [_compose(point) for point in itertools.product(*axes)]
        except (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError) as error:
            raise Refusal(f"{file.name}: {_explain(error)}") from None
        finally:
            GlobalHydra.instance().hydra = callers_hydra


@dataclass(frozen=True)
class _Choice:
    override: str
    swept: dict[str, str]
    is_plain_key: bool = False
    """Set without Hydra, which would take a folder such as `seeds/` for a config group."""


def _compose(point: Sequence[_Choice]) -> SweepPoint:
    composed = compose(_PRIMARY, [choice.override for choice in point if not choice.is_plain_key])
    for override in (_parse(choice.override) for choice in point if choice.is_plain_key):
        OmegaConf.update(composed, override.key_or_group, override.value(), force_add=True)
    config: Any = OmegaConf.to_container(composed, resolve=True, throw_on_missing=True)
    return SweepPoint({k: v for choice in point for k, v in choice.swept.items()}, config)


def _search_path(file: Path) -> list[Path]:
    """The user's folders come first, so that a group of theirs wins over a packaged one."""
    root = root_of(file)
    if root != file.parent:
        own = [root / "conf"]
    else:
        own = [root.parent, root] if root.match("conf/study") else [root / "conf", root]
    return [folder for folder in [*own, PACKAGED_CONF] if folder.is_dir()]


def _axis(text: str, study_text: str, folders: list[Path]) -> list[_Choice]:
    """The alternatives that one override stands for."""
    override = _parse(text)
    if override.is_delete():
        return [_Choice(text, {})]
    key = override.get_key_element().lstrip("+")
    prefix = _prefix(override, study_text, folders)
    if not override.is_sweep_override():
        is_plain_key = key in _PLAIN_KEYS and not isinstance(override.value(), dict)
        return [_Choice(prefix + text.lstrip("+"), {}, is_plain_key)]
    if key == "seeds":
        raise Refusal(f"'{text}' would be a sweep; write a list, as seeds=[1,2,3]")
    if override.is_interval_sweep() or not override.is_discrete_sweep():
        raise Refusal(f"'{text}' is no list of values; write a,b,c or range(start,stop,step)")
    values = itertools.islice(override.sweep_string_iterator(), MAX_SWEEP_POINTS + 1)
    distinct = dict.fromkeys(values)
    return [_Choice(f"{prefix}{key}={v}", {key: v} if len(distinct) > 1 else {}) for v in distinct]


def _parse(text: str) -> Override:
    try:
        return OverridesParser.create().parse_override(text)
    except (HydraException, RecursionError) as error:
        shown = text.partition("=")[0] if is_secret_override(text) else text
        raise Refusal(
            f"cannot read the override '{shown}': {str(error).splitlines()[0]}. Write key=value, "
            "and put a value with spaces, brackets or accents in quotes: \"key='a value'\""
        ) from None


def _prefix(override: Override, study_text: str, folders: list[Path]) -> str:
    """Hydra wants `+` before anything that the file lacks. Users need not know what it lacks."""
    group = override.key_or_group
    is_group = group.partition("/")[0] in _GROUPS or any((f / group).is_dir() for f in folders)
    if not is_group or group in _PLAIN_KEYS or isinstance(override.value(), dict):
        return "++"
    defaults = yaml.load(study_text, yaml.CSafeLoader).get("defaults") or []
    listed = {key.split()[-1].lstrip("/") for d in defaults if isinstance(d, dict) for key in d}
    return "" if override.get_key_element().lstrip("+") in listed else "+"


def _explain(error: BaseException) -> str:
    cause = (
        f" {error.__cause__}" if error.__cause__ and str(error.__cause__) not in str(error) else ""
    )
    message = f"{error}{cause}".partition("Config search path:")[0].partition("object_type=")[0]
    return " ".join(message.replace(f"In '{_PRIMARY}': ", "").split())
