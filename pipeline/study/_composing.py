"""Hydra's part: a study file, its `defaults` and the overrides become plain data."""

import copy
import itertools
import math
import threading
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_search_path
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.plugins import Plugins
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from evostudy.pipeline.settings import Refusal
from evostudy.pipeline.study._finding import PACKAGED_CONF, root_of
from evostudy.pipeline.study._interpolation import resolve
from evostudy.pipeline.study._overrides import MAX_SWEEP_POINTS, read_override
from evostudy.pipeline.study._yaml import GroupFolder, read_study

_PRIMARY = "evostudy_study"
_MISTAKES = (HydraException, OmegaConfBaseException, ValueError, RecursionError)
_HYDRA_LOCK = threading.Lock()  # Hydra keeps its state in globals.


@dataclass(frozen=True)
class SweepPoint:
    choices: dict[str, str]
    """The value that each swept key has here; empty without a sweep."""
    config: dict[str, Any]
    sweep_size: int


def compose_study(file: Path, overrides: Sequence[str]) -> Iterator[SweepPoint]:
    """The resolved config for each combination of swept values."""
    study, folders = read_study(file), _search_path(file)
    axes = [read_override(override, study, folders) for override in overrides]
    if (size := math.prod(map(len, axes))) > MAX_SWEEP_POINTS:
        raise Refusal(
            f"the sweep has more than the limit of {MAX_SWEEP_POINTS:,} combinations; "
            "sweep fewer values at a time"
        )
    with_groups = lru_cache(maxsize=16)(partial(_compose, study, folders))
    for point in itertools.product(*axes):
        try:
            groups = tuple(choice.for_hydra for choice in point if choice.for_hydra)
            config = copy.deepcopy(with_groups(groups))
            for choice in point:
                if not choice.for_hydra:
                    choice.apply(config)
            config = resolve(config)
        except (*_MISTAKES, Refusal) as error:
            raise Refusal(f"{file.name}: {_explain(error)}") from None
        swept = {choice.key: choice.shown for choice in point if choice.shown is not None}
        yield SweepPoint(swept, config, size)


def _compose(study: dict[str, Any], folders: list[Path], groups: Sequence[str]) -> dict[str, Any]:
    if not groups and study.keys().isdisjoint({"defaults", "hydra"}):
        return study  # Hydra would only copy it, several times and slowly.
    with _HYDRA_LOCK, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # A caller may be a Hydra application itself.
        callers_hydra, GlobalHydra.instance().hydra = GlobalHydra.instance().hydra, None
        try:
            Plugins.instance().register(GroupFolder)
            ConfigStore.instance().store(name=_PRIMARY, node=OmegaConf.create(study))
            with initialize_config_search_path([f"{GroupFolder.scheme()}://{f}" for f in folders]):
                config: Any = OmegaConf.to_container(compose(_PRIMARY, list(groups)))
                return dict(config)
        finally:
            GlobalHydra.instance().hydra = callers_hydra


def _search_path(file: Path) -> list[Path]:
    """The user's folders come first, so that a group of theirs wins over a packaged one."""
    root = root_of(file)
    if root != file.parent:
        own = [root / "conf"]
    else:
        own = [root.parent, root] if root.match("conf/study") else [root / "conf", root]
    return [folder for folder in [*own, PACKAGED_CONF] if folder.is_dir()]


def _explain(error: BaseException) -> str:
    if isinstance(error, RecursionError):
        return "it nests too deeply; check that no file includes itself through `defaults`"
    cause = (
        f" {error.__cause__}" if error.__cause__ and str(error.__cause__) not in str(error) else ""
    )
    message = f"{error}{cause}".partition("Config search path:")[0].partition("object_type=")[0]
    return " ".join(message.replace(f"In '{_PRIMARY}': ", "").split())
