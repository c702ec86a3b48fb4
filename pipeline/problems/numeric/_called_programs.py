"""The programs that the user's code starts, so that editing a simulator reruns its study."""

import ast
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from evostudy.pipeline.user_code import files_under, import_closure, parse_module

_STARTS_PROGRAMS = re.compile(rb"subprocess|ctypes|\b(?:system|popen)\(")
_OPENS_A_FILE = re.compile(r"^open$|write_|save|dump|render")
_REDIRECTED = re.compile(r"(?:>|(?<!\S)-o\s)\s*(\S+)")
_SCRIPTS = (".sh", ".py", ".r", ".m", ".jl", ".js", ".pl", ".jar")
_EXECUTABLES = (b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe")
_INSTALLED = re.compile(r"/(?:bin|usr|lib|lib64|dev|proc|sys)/|(?:.*/)?bin/python[\d.]*$")


def called_programs(
    root: Path, code: Iterable[Path], parameters: Mapping[str, object]
) -> set[Path]:
    """The scripts, executables and libraries that a string in such code, or a parameter, names.

    Other files that it names are left out, since they may be a program's output. So are programs
    that it seems to generate; if it does not, the run that starts one notes it.
    """
    found: set[Path] = set()
    for file in code:
        if _STARTS_PROGRAMS.search(file.read_bytes()):
            tree = parse_module(file)
            tree.body += _as_assignments(parameters)
            generated = {Path(text).name for text in _written_names(tree)}
            words = {word.strip("'\"") for text in _strings(tree) for word in (text, *text.split())}
            own = [w for w in words if not _INSTALLED.match(w) and Path(w).name not in generated]
            named = {folder / word for folder in (root, file.parent) for word in own}
            for path in filter(_is_program, named):
                found |= import_closure(root, path) if path.suffix == ".py" else files_under(path)
    return found


def _as_assignments(parameters: Mapping[str, object]) -> list[ast.stmt]:
    return [
        ast.Assign([ast.Name(name)], ast.parse(repr(value), mode="eval").body)
        for name, value in parameters.items()
    ]


def _strings(tree: ast.AST) -> Iterator[str]:
    """All but docstrings."""
    nodes = list(ast.walk(tree))
    statements = {node.value for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        if isinstance(node, ast.Constant) and node not in statements:
            yield from [node.value] if isinstance(node.value, str) else []


def _written_names(tree: ast.Module) -> Iterator[str]:
    """The strings that reach a call such as `open`, or follow `>` or `-o` in a command."""
    assigned: dict[str, list[ast.expr]] = defaultdict(list)
    paths: list[ast.expr] = []
    for node in ast.walk(tree):
        match node:
            case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
                assigned[ast.unparse(target)].append(value)
            case ast.Call(ast.Attribute(path, "write_text" | "write_bytes" | "open")):
                paths.append(path)
            case ast.Call(ast.Attribute(ast.Name("shutil")), [_, target]):
                paths.append(target)
            case ast.Call(ast.Name(name) | ast.Attribute(_, name), arguments):
                paths += arguments[:2] if _OPENS_A_FILE.search(name) else []
            case ast.Constant(str()) | ast.List() | ast.Tuple():
                yield from _REDIRECTED.findall(" ".join(_strings(node)))
    while paths:
        yield from _strings(path := paths.pop())
        for part in ast.walk(path):
            if isinstance(part, ast.Name | ast.Attribute):
                paths += assigned.pop(ast.unparse(part), [])


def _is_program(path: Path) -> bool:
    # Unlike `Path.is_file`, this takes a word that is too long for a name.
    if not os.path.isfile(path) or not os.access(path, os.R_OK):  # noqa: PTH113
        return False
    with path.open("rb") as file:
        return path.suffix.lower() in _SCRIPTS or file.read(4).startswith(_EXECUTABLES)
