"""Finds where a Python program reads its environment.

There is no secret to find in there. This only keeps the search from breeding programs that look.
"""

import ast
import re
import warnings
from collections.abc import Iterator

EVERYTHING = "*"

_SIGN = re.compile("environ|getenv")
_PROCESS_FILE = re.compile(r"/environ$")
_MAPPINGS, _GETTERS = {"environ", "environb"}, {"getenv", "getenvb"}
_WRITERS = {"setdefault", "update", "pop", "clear"}
# Programs size their thread pools by these, and the sandbox sets them itself.
_HARMLESS = re.compile(r"\w+_NUM_THREADS|HOME|TMPDIR|PATH")


def variables_read(source: str) -> set[str]:
    """The variables that `source` names, and `EVERYTHING` if it lists them or computes a name."""
    if not _SIGN.search(source):
        return set()
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return set()  # Running it will report that.
    return {name for name in _reads(tree) if not _HARMLESS.fullmatch(name)}


def _reads(tree: ast.Module) -> Iterator[str]:
    nodes = list(ast.walk(tree))
    imports = [
        a for n in nodes if isinstance(n, ast.ImportFrom) and n.module == "os" for a in n.names
    ]
    imported = {alias.asname or alias.name: alias.name for alias in imports}
    modules = {"os"} | {n.asname for n in nodes if isinstance(n, ast.alias) and n.name == "os"}

    def member(node: ast.AST) -> str | None:
        """The name of the member of `os` that a node stands for."""
        match node:
            case ast.Name(id=name):
                return imported.get(name)
            case ast.Attribute(ast.Name(id=module), name) if module in modules:
                return name
            case ast.Attribute(ast.Call(ast.Name("__import__"), [ast.Constant("os")]), name):
                return name
        return None

    explained: set[ast.AST] = set()
    for node in nodes:  # Parents come before their children.
        match node:
            case ast.Subscript(mapping, key, context) if member(mapping) in _MAPPINGS:
                explained.add(mapping)
                if isinstance(context, ast.Load):
                    yield _name(key)
            case ast.Call(ast.Attribute(mapping, "get"), [key, *_]) | ast.Compare(
                key, [ast.In() | ast.NotIn()], [mapping]
            ) if member(mapping) in _MAPPINGS:
                explained.add(mapping)
                yield _name(key)
            case ast.Call(getter, [key, *_]) if member(getter) in _GETTERS:
                explained.add(getter)
                yield _name(key)
            case ast.Attribute(mapping, method) if method in _WRITERS:
                explained.add(mapping)
            case ast.Constant(str(text)) if _PROCESS_FILE.search(text):
                yield EVERYTHING
            case _ if node not in explained and member(node) in _MAPPINGS | _GETTERS:
                yield EVERYTHING


def _name(key: ast.expr) -> str:
    return key.value if isinstance(key, ast.Constant) and isinstance(key.value, str) else EVERYTHING
