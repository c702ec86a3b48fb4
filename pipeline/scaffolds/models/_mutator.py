"""The control arm: seeded edits to a program's syntax tree, with no language model."""

import ast
import difflib
import random
import re
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from evostudy.pipeline.scaffolds._source import (
    editable_lines,
    fenced,
    join_lines,
    python_tree,
    split_lines,
)
from evostudy.pipeline.scaffolds.models._messages import Memo, Reply, Request, forgetful
from evostudy.pipeline.scaffolds.models._model import Client, Model

_OPERATORS: dict[type[ast.AST], tuple[str, str]] = {
    ast.Add: ("+", "-"),
    ast.Sub: ("-", "+"),
    ast.Mult: ("*", "/"),
    ast.Div: ("/", "*"),
    ast.Lt: ("<", ">"),
    ast.LtE: ("<=", ">="),
    ast.Gt: (">", "<"),
    ast.GtE: (">=", "<="),
}
_TWINS = {"min": "max", "max": "min", "sin": "cos", "cos": "sin", "floor": "ceil", "ceil": "floor"}
_NUMBER = re.compile(rb"(?<![\w.])\d+(\.\d+([eE][-+]?\d+)?)?(?![\w.])")
_FURTHER_EDIT_CHANCE = 0.35


class Mutator(Model, frozen=True, tag="mutator"):
    """Changes a few numbers, operators or terms of the parent. It has no tokens and no cost."""

    def connect(self, root: Path) -> Client:
        return _MutatorClient()


class _MutatorClient(Client):
    name = "mutator"
    reads_prompts = False

    def call(self, request: Request, memo: Memo = forgetful) -> Reply:
        rng = random.Random(request.seed)
        parent, mate = request.subject or "", request.mate
        texts = [
            fenced(mutate(parent if mate is None else _cross(parent, mate, rng), rng))
            for _ in range(request.responses)
        ]
        return Reply(model=self.name, texts=texts, finish_reasons=["stop" for _ in texts])


class _Site(NamedTuple):
    """Bytes of the source that can be replaced."""

    start: int
    end: int
    weight: float
    rewrite: Callable[[str, random.Random], str]


def mutate(source: str, rng: random.Random) -> str:
    """`source` with a few edits inside its editable regions. Comments and layout are kept."""
    data = source.encode()
    for _ in range(4):
        if sites := _sites(data):
            (site,) = rng.choices(sites, [site.weight for site in sites])
            new = site.rewrite(data[site.start : site.end].decode(), rng)
            data = data[: site.start] + new.encode() + data[site.end :]
        if rng.random() > _FURTHER_EDIT_CHANCE:
            break
    return data.decode()


def _cross(first: str, second: str, rng: random.Random) -> str:
    """Where the parents differ, takes each run of lines from either."""
    a, b = split_lines(first), split_lines(second)
    runs = difflib.SequenceMatcher(None, a, b).get_opcodes()
    return "".join(join_lines(rng.choice([a[i:j], b[k:m]])) for _, i, j, k, m in runs)


@lru_cache(maxsize=32)
def _sites(data: bytes) -> list[_Site]:
    line_starts = [0, *accumulate(map(len, data.splitlines(keepends=True)))]
    try:
        sites = list(_tree_sites(python_tree(data.decode()), line_starts))
    except SyntaxError:
        # Another language: only its numbers can be found without its grammar.
        sites = [
            _Site(*match.span(), 1, _move_real if match[1] else _move_integer)
            for match in _NUMBER.finditer(data)
        ]
    regions = [(line_starts[r.start], line_starts[r.stop]) for r in editable_lines(data.decode())]
    return [s for s in sites if any(start <= s.start and s.end <= end for start, end in regions)]


def _tree_sites(tree: ast.AST, line_starts: list[int]) -> Iterator[_Site]:
    def start(node: ast.expr) -> int:
        return line_starts[node.lineno - 1] + node.col_offset

    def end(node: ast.expr) -> int:
        return line_starts[(node.end_lineno or 0) - 1] + (node.end_col_offset or 0)

    pending = [tree]
    while pending:
        match node := pending.pop():
            case ast.JoinedStr():
                continue  # Positions inside f-strings are unreliable.
            case ast.Constant(value=float()):
                yield _Site(start(node), end(node), 6, _move_real)
            case ast.Constant(value=int()) if not isinstance(node.value, bool):
                yield _Site(start(node), end(node), 1.5, _move_integer)
            case (
                ast.BinOp(left=left, op=operator, right=right)
                | ast.Compare(left=left, ops=[operator], comparators=[right])
            ) if type(operator) in _OPERATORS:
                swap = partial(_swap_operator, *_OPERATORS[type(operator)])
                yield _Site(end(left), start(right), 0.4, swap)
                if isinstance(node, ast.BinOp):
                    yield _Site(start(node), end(node), 0.6, _scale_term)
            case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)) if name in _TWINS:
                yield _Site(end(node.func) - len(name), end(node.func), 0.4, _swap_function)
            case ast.Return(value=ast.Name() | ast.UnaryOp() as value):
                yield _Site(start(value), end(value), 0.2, _scale_term)
        pending.extend(ast.iter_child_nodes(node))


def _move_real(text: str, rng: random.Random) -> str:
    """Steps come in every size, so that one operator both explores and polishes."""
    value = float(text)
    step = rng.gauss(0, 1) * 10 ** rng.uniform(-2.5, 0) * (value or 1.0)
    moved = float(f"{value + step:.9g}")
    return repr(moved) if moved >= 0 else f"({moved!r})"


def _move_integer(text: str, rng: random.Random) -> str:
    value = int(text) if text.isdigit() else int(text, 0)
    step = rng.randint(1, max(1, value // 4))
    return str(value + step if value < step or rng.random() < 0.5 else value - step)


def _swap_operator(old: str, new: str, text: str, _rng: random.Random) -> str:
    return text if "#" in text else text.replace(old, new, 1)


def _swap_function(text: str, _rng: random.Random) -> str:
    return _TWINS[text]


def _scale_term(text: str, rng: random.Random) -> str:
    """Adds a constant that later edits can tune."""
    return f"({_move_real('1.0', rng)} * ({text}))"
