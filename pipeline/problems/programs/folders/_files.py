"""Which files in a task folder are the task. The evaluator sees these, and they identify a run.

What is left out here is also hidden from the evaluator, so that it cannot decide a score unseen.
"""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from evostudy.pipeline.settings import Refusal
from evostudy.pipeline.storage import STORE_MARKER

MAX_FILES = 200_000

_CLUTTER = re.compile(r"\..*|.*~|nohup\.out|slurm-.*\.out", re.DOTALL)
_OUTPUT_FOLDERS = ("__pycache__", "evostudy-results", "openevolve_output")
# A folder that holds one of these is an environment, a cache, or what an earlier run wrote.
_OUTPUT_MARKERS = (
    "pyvenv.cfg",
    "conda-meta",
    "CACHEDIR.TAG",
    STORE_MARKER,
    "evolutionary_trajectory.jsonl",
    "checkpoints/checkpoint_*/population.jsonl",
    "checkpoints/checkpoint_*/programs",
)
_STUDY_KEY = re.compile(rb"^(arms|problems):", re.MULTILINE)
_WRITTEN_KEY = re.compile(rb"^[^#\n]*api_key['\"]?[ \t]*:[ \t]*(?!['\"]?\$\{|null\b)[^\s#]", re.M)
_MAX_SETTINGS_BYTES = 1 << 20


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
    pending, entered = list(reversed(paths)), set()
    while pending:
        path = pending.pop()
        if path in withheld or (path not in paths and _is_no_part_of_a_task(path)):
            found.left_out.add(path)
            continue
        if path.is_symlink():
            found.origins.add(path.resolve())
        if path.is_file():
            found.files.add(path)
        elif path.is_dir() and path.resolve() not in entered:
            entered.add(path.resolve())
            pending += sorted(path.iterdir())
        if len(found.files) > MAX_FILES:
            raise Refusal(f"{paths[0]} has over {MAX_FILES:,} files; give the task its own folder")
    return found


def holds_api_key(file: Path) -> bool:
    """Whether this is a config with a key written into it, as OpenEvolve allows."""
    return bool(_WRITTEN_KEY.search(_settings_text(file)))


def imported_libraries(files: Iterable[Path], local_names: set[str]) -> tuple[str, ...]:
    """The installed modules that running these Python files would import at once."""
    names = {name for file in files for name in _imports(parse_module(file))}
    return tuple(sorted(name for name in names if name.partition(".")[0] not in local_names))


def parse_module(file: Path) -> ast.Module:
    """The syntax tree of a Python file; empty if it has none, which running it will report."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):
        return ast.Module([], [])


def _imports(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.Import(names=aliases):
            yield from (alias.name for alias in aliases)
        case ast.ImportFrom(module=str(module), names=aliases, level=0):
            yield from (module, *(f"{module}.{alias.name}" for alias in aliases))
        case ast.Module() | ast.Try():
            for statement in node.body:
                yield from _imports(statement)


def _is_no_part_of_a_task(path: Path) -> bool:
    if _CLUTTER.fullmatch(path.name):
        return True
    if path.is_dir():
        return path.name in _OUTPUT_FOLDERS or any(any(path.glob(m)) for m in _OUTPUT_MARKERS)
    # A study beside its task must be free to gain a seed or an arm.
    return len(set(_STUDY_KEY.findall(_settings_text(path)))) == 2


def _settings_text(file: Path) -> bytes:
    if file.suffix not in (".yaml", ".yml") or not file.is_file():
        return b""
    with file.open("rb") as stream:
        return stream.read(_MAX_SETTINGS_BYTES).removeprefix(b"\xef\xbb\xbf")
