"""Resolves `${...}`, once it is known to stay within a study's limits."""

import re
from contextlib import suppress
from typing import Any

from hydra.core.utils import setup_globals
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from evostudy.pipeline.settings import Refusal
from evostudy.pipeline.settings.yaml_files import MAX_DEPTH, check_extent

_REFERENCE = re.compile(r"\$\{\s*(?:oc\.select:\s*)?(\.*)([^${}:,]*?)\s*[,}]")
_TOO_DEEP = re.compile(r"\$\{[^${}]*" * (MAX_DEPTH + 1))

_Place = tuple[str | int, ...]


def resolve(config: dict[str, Any]) -> dict[str, Any]:
    """`config` with its interpolations replaced."""
    extents = _Extents(config)
    try:
        extents.measure((), config)
        if not extents.needs_resolving:
            return config
        setup_globals()  # Hydra's resolvers, such as `now`.
        created = OmegaConf.create(config)
        resolved: Any = OmegaConf.to_container(created, resolve=True, throw_on_missing=True)
    except RecursionError:
        raise Refusal("interpolations lead in a circle or too far; write out a value") from None
    except OmegaConfBaseException as error:
        cause = str(error).partition("\n")[0]
        raise Refusal(
            f"{error.full_key}: {cause}. Give it a value, or write \\${{ for a literal ${{"
        ) from None
    return dict(resolved)


class _Extents:
    """OmegaConf bounds no expansion, and a few lines that each repeat the last can fill memory."""

    def __init__(self, config: dict[str, Any]) -> None:
        self.needs_resolving = False
        self._config = config
        self._known: dict[_Place, tuple[int, int]] = {}

    def measure(self, place: _Place, value: Any) -> tuple[int, int]:
        """How many values and characters stand at a place once it is resolved."""
        if place not in self._known:
            self._known[place] = (0, 0)  # OmegaConf reports a circle.
            values, characters = 1, len(value) if isinstance(value, str) else 0
            for part in self._parts(place, value):
                more_values, more_characters = self.measure(*part)
                values, characters = values + more_values, characters + more_characters
                check_extent(values, characters)
            self._known[place] = (values, characters)
        return self._known[place]

    def _parts(self, place: _Place, value: Any) -> list[tuple[_Place, Any]]:
        if isinstance(value, dict | list):
            items = value.items() if isinstance(value, dict) else enumerate(value)
            return [((*place, key), item) for key, item in items]
        if not isinstance(value, str):
            return []
        if _TOO_DEEP.search(value):
            raise Refusal(f"an interpolation nests deeper than {MAX_DEPTH} levels; flatten it")
        self.needs_resolving |= "${" in value or value.endswith("???")
        return [
            self._follow([*(place[: -len(dots)] if dots else ()), *re.findall(r"[^.\[\]]+", path)])
            for dots, path in _REFERENCE.findall(value)
        ]

    def _follow(self, keys: list[str | int]) -> tuple[_Place, Any]:
        """What the keys lead to, or the interpolation that stands in their way."""
        place: _Place = ()
        value: Any = self._config
        with suppress(LookupError, ValueError):
            for key in keys:
                if isinstance(value, dict | list):
                    step: Any = int(key) if isinstance(value, list) else key
                    place, value = (*place, step), value[step]
            return place, value
        return (*place, "\0missing"), None
