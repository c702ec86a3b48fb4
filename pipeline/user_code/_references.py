"""What can be learned about the user's files without running them."""

import ast
import hashlib
import os
import symtable
import warnings
from collections.abc import Container, Iterable, Iterator, Mapping
from functools import lru_cache
from importlib.util import decode_source
from pathlib import Path

from evostudy.pipeline.settings import Refusal, describe_unknown
from evostudy.pipeline.storage import hash_file

MAX_PARENT_STEPS = 8
"""A file further above a study does not move with it, and is known by its absolute path."""

_NO_PYTHON = (SyntaxError, ValueError, RecursionError, MemoryError)
_MADE = "made:"
_MISSING = "missing"
_NATIVE = Path(__file__).parents[2] / "native"


def split_reference(root: Path, reference: str) -> tuple[Path, str]:
    """The file and the name in `file.py:name`."""
    file, _, name = reference.rpartition(":")
    if not file.endswith(".py") or not name.isidentifier():
        raise Refusal(f"'{reference}' should name a file and something in it, as 'model.py:loss'")
    return _absolute(root / file), name


def check_reference(root: Path, reference: str) -> None:
    """Refuse a reference whose file is missing, does not parse or lacks the name."""
    path, name = split_reference(root, reference)
    if not path.is_file():
        raise Refusal(
            f"'{reference}' needs {path}, which does not exist; paths start at the study file"
        )
    try:
        source = decode_source(path.read_bytes())
        tree = ast.parse(source, str(path))
        symbols = symtable.symtable(source, str(path), "exec").get_symbols()
    except _NO_PYTHON as error:
        cause = str(error) or "it nests too deeply"
        raise Refusal(
            f"{path} is not valid Python: {cause}; fix it, and save it as UTF-8"
        ) from None
    defined = [s.get_name() for s in symbols if s.is_assigned() or s.is_imported()]
    imports_all = any(isinstance(node, ast.alias) and node.name == "*" for node in ast.walk(tree))
    if name not in defined and not imports_all:
        hint = describe_unknown("name", name, defined) if defined else f"it is empty; define {name}"
        raise Refusal(f"{path}: {hint}")


def reference_sources(root: Path, reference: str) -> set[Path]:
    """The file of a reference and the local modules that it imports."""
    return import_closure(root, split_reference(root, reference)[0])


def import_closure(root: Path, path: Path) -> set[Path]:
    """A Python file and every local module that an import statement reaches from it."""
    folders = import_folders(root, path)
    found: set[Path] = set()
    pending = [_absolute(path)]
    while pending:
        file = pending.pop()
        if file not in found:
            found.add(file)
            pending.extend(_imported_files(file, folders))
    return found


def hash_kernels(files: Iterable[Path]) -> dict[str, str]:
    """SHA-256 of each module of `evostudy.native` that imports reach from these files."""
    pending = [file for file in files if file.suffix == ".py" and b"evostudy" in file.read_bytes()]
    found: set[Path] = set()
    while pending:
        imported = _imported_files(pending.pop(), [_NATIVE.parents[1]])
        further = {file for file in imported if file.is_relative_to(_NATIVE)} - found
        found |= further
        pending.extend(further)
    return hash_files(_NATIVE, found)


def import_folders(root: Path, path: Path) -> list[Path]:
    """Where a file's absolute imports are looked up, in order."""
    top = path.parent
    while (top / "__init__.py").is_file() and top != top.parent:
        top = top.parent
    return list(dict.fromkeys(map(_absolute, [path.parent, top, root])))


def definition_digest(root: Path, reference: str) -> str | None:
    """A digest of a function's body that ignores its name, docstring, comments and layout."""
    path, name = split_reference(root, reference)
    for node in reversed(parse_module(path).body):
        if isinstance(node, ast.FunctionDef) and node.name == name:
            body = node.body[1:] if ast.get_docstring(node) else node.body
            return hashlib.sha256("\n".join(map(ast.unparse, body)).encode()).hexdigest()
    return None


def parse_module(file: Path) -> ast.Module:
    """The syntax tree of a Python file; empty if it has none, which running it will report."""
    return _parse(file.read_bytes())


def _parse(source: bytes) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except _NO_PYTHON:
        return ast.Module([], [])


def hash_files(root: Path, files: Iterable[Path]) -> dict[str, str]:
    """SHA-256 by path relative to `root`, so that a moved study keeps its identity."""
    return dict(sorted((_label(root, file), _hash_file(file)) for file in files))


def changed_files(root: Path, hashes: Mapping[str, str]) -> list[str]:
    """Those of `hash_files`' paths whose contents differ now."""
    return [
        path
        for path, digest in hashes.items()
        if (now := _hash_file(_absolute(root / path))) != digest.removeprefix(_MADE)
        and not (now == _MISSING and digest.startswith(_MADE))
    ]


def as_made(hashes: Mapping[str, str], except_for: Container[str] = ()) -> dict[str, str]:
    """Mark files as made by a run. Such a file may be deleted, as a run would make it again."""
    return {
        path: digest if path in except_for else _MADE + digest.removeprefix(_MADE)
        for path, digest in hashes.items()
    }


def _label(root: Path, file: Path) -> str:
    relative = Path(os.path.relpath(file, root))
    is_far = relative.parts.count("..") > MAX_PARENT_STEPS
    return (_absolute(file) if is_far else relative).as_posix()


def _hash_file(path: Path) -> str:
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return _MISSING
    return _hash_version(path, status.st_ino, status.st_size, status.st_ctime_ns)


@lru_cache(maxsize=4096)
def _hash_version(path: Path, *_version: int) -> str:
    return hash_file(path)


def _imported_files(file: Path, folders: list[Path]) -> Iterator[Path]:
    for level, module in _imports(file.read_bytes()):
        for base in file.parents[level - 1 : level] if level else folders:
            yield from _module_files(base, module)


@lru_cache(maxsize=1024)
def _imports(source: bytes) -> set[tuple[int, str]]:
    """Each module that it may import, with the count of leading dots."""
    found = set()
    for node in ast.walk(_parse(source)):
        if isinstance(node, ast.Import):
            found |= {(0, alias.name) for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            names = (f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names)
            found |= {(node.level, name) for name in names}
    return found


def _module_files(base: Path, module: str) -> Iterator[Path]:
    for part in module.split("."):
        candidates = (base / f"{part}.py", base / part / "__init__.py")
        yield from (candidate for candidate in candidates if candidate.is_file())
        base = base / part


def _absolute(path: Path) -> Path:
    return Path(os.path.normpath(path.absolute()))
