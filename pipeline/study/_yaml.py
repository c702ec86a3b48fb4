"""Reads a study file and its config groups, for Hydra."""

import re
from pathlib import Path
from typing import Any

from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra.plugins.config_source import ConfigResult
from omegaconf import OmegaConf

from evostudy.pipeline.settings import Refusal
from evostudy.pipeline.settings.yaml_files import read_yaml, skim_yaml

# YAML and Hydra would read `no`, `null` or `2024` at these places as something other than text.
TEXT_PLACES = re.compile(
    r"""
    .*: | /name | /description | /storage/url | /excluded_arms/[^/]* | /analysis/comparisons\[]\[]
    | /problems/[^/]*/(path | (data|final_data|readable)\[])
    | /arms/[^/]*/problems\[]
    | (/arms/[^/]*)?/model(/models\[])?/(name|path)
""",
    re.VERBOSE | re.DOTALL,
)


def read_study(file: Path) -> dict[str, Any]:
    """The file's own keys, before Hydra has added to them."""
    fields = read_yaml(file, TEXT_PLACES)
    if not isinstance(fields, dict):
        raise Refusal(
            f"{file} should hold keys such as name, seeds, problems and arms; "
            "`evostudy init` writes an example"
        )
    if not isinstance(fields.get("hydra", {}), dict):
        raise Refusal(f"{file}: 'hydra' should hold Hydra's own settings; remove it")
    return fields


class GroupFolder(FileConfigSource):
    """Hydra's own reader has none of our limits, and misses a header after a byte order mark."""

    @staticmethod
    def scheme() -> str:
        return "evostudy"

    def load_config(self, config_path: str) -> ConfigResult:
        file = Path(self.path, self._normalize_file_name(config_path))
        header = self._get_header_dict(skim_yaml(file).decode(errors="replace"))
        package = header["package"] or config_path.rpartition("/")[0]
        keys = [key for key in re.split("[./]", package) if key not in ("", "_global_")]
        fields = read_yaml(file, TEXT_PLACES, place="".join(f"/{key}" for key in keys))
        config = OmegaConf.create({} if fields is None else fields)
        return ConfigResult(self.provider, self.full_path(), config, header)
