"""The programs that the user's code starts, so that editing a simulator reruns its study."""

import ast
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from evostudy.pipeline.user_code import files_under, import_closure

_STARTS_PROGRAMS = re.compile(rb"subprocess|ctypes|\b(?:system|popen)\(")
_SCRIPTS = (".sh", ".py", ".r", ".m", ".jl", ".js", ".pl", ".jar")
_EXECUTABLES = (b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe")
_INSTALLED = re.compile(r"/(?:bin|usr|lib|lib64|dev|proc|sys)/|(?:.*/)?bin/python[\d.]*$")


def called_programs(root: Path, code: Iterable[Path], parameters: object) -> set[Path]:
    """The scripts, executables and libraries that a string in such code, or a parameter, names.

    Other files that it names are left out, since they may be a program's output.
    """
    found: set[Path] = set()
    for file in code:
        if _STARTS_PROGRAMS.search(source := file.read_bytes()):
            texts = {*_strings(source), *_strings(repr(parameters).encode())}
            words = {word.strip("'\"") for text in texts for word in (text, *text.split())}
            own = [word for word in words if not _INSTALLED.match(word)]
            named = {folder / word for folder in (root, file.parent) for word in own}
            for path in filter(_is_program, named):
                found |= import_closure(root, path) if path.suffix == ".py" else files_under(path)
    return found


def _strings(source: bytes) -> Iterator[str]:
    """All but docstrings."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):
        return  # Importing it reports the error.
    statements = {node.value for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        if isinstance(node, ast.Constant) and node not in statements:
            yield from [node.value] if isinstance(node.value, str) else []


def _is_program(path: Path) -> bool:
    # Unlike `Path.is_file`, this takes a word that is too long for a name.
    if not os.path.isfile(path) or not os.access(path, os.R_OK):  # noqa: PTH113
        return False
    with path.open("rb") as file:
        return path.suffix.lower() in _SCRIPTS or file.read(4).startswith(_EXECUTABLES)
