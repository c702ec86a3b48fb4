"""Program text: its editable regions, its syntax, and fences around it."""

import ast
import re

_MARKER = re.compile(r"\W*EVOLVE-BLOCK-(START|END)\b")
_FENCE = re.compile(r"([ \t]*)(`{3,})[ \t]*([^`\s]*)[^`]*")


def python_tree(source: str) -> ast.Module:
    """Raises `SyntaxError` for anything that Python cannot parse. Nothing is executed."""
    try:
        return ast.parse(source, "<program>")
    except (ValueError, RecursionError, MemoryError) as error:
        raise SyntaxError(str(error)) from None


def split_lines(text: str) -> list[str]:
    """Lines as Python numbers them. `str.splitlines` also breaks at form feeds and the like."""
    lines = re.split(r"\r\n|\r|\n", text)
    return lines[:-1] if lines[-1] == "" else lines


def join_lines(lines: list[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def marked_regions(lines: list[str]) -> list[range]:
    """The lines between each pair of EVOLVE-BLOCK markers. An open block runs to the end."""
    regions: list[range] = []
    start = None
    for number, line in enumerate(lines):
        if "EVOLVE-BLOCK-" in line and (marker := _MARKER.match(line)):
            if marker[1] == "START" and start is None:
                start = number + 1
            elif marker[1] == "END" and start is not None:
                regions.append(range(start, number))
                start = None
    return regions if start is None else [*regions, range(start, len(lines))]


def editable_lines(source: str) -> list[range]:
    """The marked regions, or all of a program that has no markers."""
    lines = split_lines(source)
    return marked_regions(lines) or [range(len(lines))]


def fenced(text: str, language: str = "") -> str:
    """A Markdown code block whose fence is longer than any inside `text`."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`{3,}", text))])
    return f"{fence}{language}\n{text.removesuffix(chr(10))}\n{fence}"


def fenced_blocks(text: str) -> list[tuple[str, list[str]]]:
    """The language and the lines of each code block that is closed."""
    blocks = []
    opening: re.Match[str] | None = None
    body: list[str] = []
    for line in split_lines(text):
        fence = _FENCE.fullmatch(line) if "```" in line else None
        if opening is None:
            opening, body = fence, []
        elif fence and not fence[3] and _closes(fence, opening):
            blocks.append((opening[3].lower(), body))
            opening = None
        else:
            body.append(line.removeprefix(opening[1]))
    return blocks


def _closes(fence: re.Match[str], opening: re.Match[str]) -> bool:
    """As in CommonMark, an indented fence is content: an example in a docstring, say."""
    return len(fence[2]) >= len(opening[2]) and len(fence[1]) < len(opening[1]) + 4
