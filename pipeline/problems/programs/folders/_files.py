"""Which files in a task folder are the task. The evaluator sees these, and they identify a run.

What is left out here is also hidden from the evaluator, so that it cannot decide a score unseen.
"""

import ast
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from evostudy.pipeline.settings import Refusal
from evostudy.pipeline.settings.yaml_files import skim_yaml
from evostudy.pipeline.storage import STORE_MARKER
from evostudy.pipeline.user_code import parse_module, walk

MAX_BYTES = 20 << 30
"""All of them are hashed whenever the study loads."""

CLUTTER = re.compile(r"\..*|.*~|nohup\.out|slurm-.*\.out", re.DOTALL)
_OUTPUT_FOLDERS = ("__pycache__", "evostudy-results", "openevolve_output")
# A folder that holds one of these is an environment, a cache, or what an earlier run wrote.
_OUTPUT_MARKERS = {
    "pyvenv.cfg",
    "conda-meta",
    "CACHEDIR.TAG",
    STORE_MARKER,
    "evolutionary_trajectory.jsonl",
}
_CHECKPOINTS = ("checkpoints/checkpoint_*/population.jsonl", "checkpoints/checkpoint_*/programs")
_STUDY_KEY = re.compile(rb"^(arms|problems):", re.MULTILINE)
_WRITTEN_KEY = re.compile(rb"^[^#\n]*api_key['\"]?[ \t]*:[ \t]*(?!['\"]?\$\{|null\b)[^\s#]", re.M)


@dataclass
class Survey:
    """The files under a folder, and the files and folders that were passed over."""

    files: set[Path] = field(default_factory=set)
    left_out: set[Path] = field(default_factory=set)
    origins: set[Path] = field(default_factory=set)
    """Where the walk began, and the targets of the symbolic links that it followed."""

    def entries(self, folder: Path) -> list[Path]:
        """A few paths that cover the files, without `folder` itself."""
        own = [path for path in folder.iterdir() if path not in self.left_out and path.exists()]
        others = [path for path in self.origins if path != folder and path.exists()]
        return sorted({*own, *others})


def survey(paths: Sequence[Path], withheld: set[Path]) -> Survey:
    """Walk the `paths`, passing over what is `withheld`, dotfiles, outputs and study files."""
    found = Survey(left_out=set(withheld), origins=set(paths))
    named, hidden = set(map(str, paths)), set(map(str, withheld))

    def skips(entry: os.DirEntry[str]) -> bool:
        is_left_out = entry.path in hidden or (
            entry.path not in named and _is_no_part_of_a_task(entry)
        )
        if is_left_out:
            found.left_out.add(Path(entry))
        return is_left_out

    size = 0
    for top in (path for path in paths if path not in withheld):
        members: list[Path | os.DirEntry[str]] = [top, *(walk(top, skips) if top.is_dir() else ())]
        for member in members:
            if member.is_symlink():
                found.origins.add(Path(os.path.realpath(member)))
            if member.is_file() and (file := Path(member)) not in found.files:
                found.files.add(file)
                size += member.stat().st_size
    if size > MAX_BYTES:
        raise Refusal(
            f"the files of {paths[0]} pass the limit of {MAX_BYTES >> 30} GiB; move large ones "
            "out of it and name them under `readable`, whose contents are not hashed"
        )
    return found


def holds_api_key(file: Path) -> bool:
    """Whether this is a config with a key written into it, as OpenEvolve allows."""
    return bool(_WRITTEN_KEY.search(_settings_text(file)))


def imported_libraries(files: Iterable[Path], local_names: set[str]) -> tuple[str, ...]:
    """The installed modules that running these Python files would import at once."""
    names = {name for file in files for name in _imports(parse_module(file))}
    return tuple(sorted(name for name in names if name.partition(".")[0] not in local_names))


def _imports(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.Import(names=aliases):
            yield from (alias.name for alias in aliases)
        case ast.ImportFrom(module=str(module), names=aliases, level=0):
            yield from (module, *(f"{module}.{alias.name}" for alias in aliases))
        case ast.Module() | ast.Try():
            for statement in node.body:
                yield from _imports(statement)


def _is_no_part_of_a_task(entry: os.DirEntry[str]) -> bool:
    if CLUTTER.fullmatch(entry.name):
        return True
    if entry.is_dir():
        return entry.name in _OUTPUT_FOLDERS or _holds_output(entry.path)
    # A study beside its task must be free to gain a seed or an arm.
    return len(set(_STUDY_KEY.findall(_settings_text(entry)))) == 2


def _holds_output(folder: str) -> bool:
    names = set(os.listdir(folder))  # noqa: PTH208 - a `Path` for each would take most of the time
    if "checkpoints" in names and any(any(Path(folder).glob(found)) for found in _CHECKPOINTS):
        return True
    return not names.isdisjoint(_OUTPUT_MARKERS)


def _settings_text(file: Path | os.DirEntry[str]) -> bytes:
    is_yaml = file.name.lower().endswith((".yaml", ".yml"))
    return skim_yaml(Path(file)) if is_yaml and file.is_file() else b""
