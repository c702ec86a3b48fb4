"""From a model's response to a child's source: whole, or not at all."""

import re
from dataclasses import dataclass, replace

from evostudy.pipeline.scaffolds._source import (
    fenced_blocks,
    join_lines,
    marked_regions,
    split_lines,
)

_SEARCH = re.compile(r"\s*<{5,9} ?SEARCH\s*")
_DIVIDER = re.compile(r"\s*={7}\s*")
_REPLACE = re.compile(r"\s*>{5,9} ?REPLACE\s*")
_RATIONALE_LINES = 30
_NOT_PROGRAMS = {"text", "txt", "plaintext", "console", "output", "json", "diff"}


@dataclass(frozen=True)
class Edit:
    """What a response makes of its parent. With a `flaw`, `source` is the parent's, unchanged."""

    source: str
    is_rewrite: bool = False
    flaw: str | None = None
    """A short machine-readable cause, such as `no_diff`."""
    explanation: str = ""
    """The flaw, in words that the model is shown on its next attempt."""
    rationale: str = ""


class _Unusable(Exception):
    """Carries a flaw and its explanation."""


def read_edit(response: str, parent: str, *, max_length: int, cut_off: bool = False) -> Edit:
    """Apply a response's SEARCH/REPLACE blocks, or else take its fenced block as a rewrite."""
    old = split_lines(parent)
    lines = split_lines(without_reasoning(response))
    is_rewrite = not any(map(_SEARCH.fullmatch, lines))
    try:
        if cut_off:
            raise _Unusable("cut_off", "The reply was cut off at the token limit. Write less.")
        new = _rewrite(lines, old) if is_rewrite else _apply(_replacements(lines), old)
    except _Unusable as unusable:
        return Edit(parent, is_rewrite, *unusable.args)
    edit = accept_rewrite(join_lines(new), parent, max_length=max_length)
    return replace(edit, is_rewrite=is_rewrite)


def accept_rewrite(source: str, parent: str, *, max_length: int) -> Edit:
    """Hold a whole program to the parent's markers and to the limit on length."""
    old = split_lines(parent)
    try:
        new = _within_markers(split_lines(source), old)
        if _essence(new) == _essence(old):
            raise _Unusable("no_diff", "The program came out unchanged.")
        if len(source := join_lines(new)) > max_length:
            raise _Unusable("too_long", f"The program may have at most {max_length} characters.")
    except _Unusable as unusable:
        return Edit(parent, True, *unusable.args)
    return Edit(source, is_rewrite=True)


def read_programs(response: str, parent: str, *, max_length: int) -> list[Edit]:
    """A rewrite for each closed code block of a response that holds several."""
    answer = without_reasoning(response)
    rationale = join_lines(split_lines(answer.partition("```")[0])[:_RATIONALE_LINES]).strip()
    return [
        replace(
            accept_rewrite(join_lines(lines), parent, max_length=max_length), rationale=rationale
        )
        for language, lines in fenced_blocks(answer)
        if language not in _NOT_PROGRAMS and _essence(lines)
    ]


def without_reasoning(response: str) -> str:
    """Open reasoning models draft code before `</think>`, and often omit the opening tag."""
    head, tag, answer = response.partition("</think>")
    in_code = head.count("```") % 2 == 1 or head.count("<<<<<<<") > head.count(">>>>>>>")
    if tag and (head.lstrip().startswith("<think>") or not in_code):
        return answer
    return "" if response.lstrip().startswith("<think>") else response


def _replacements(lines: list[str]) -> list[tuple[list[str], list[str]]]:
    blocks: list[tuple[list[str], list[str]]] = []
    parts: list[list[str]] = []
    for line in lines:
        if _SEARCH.fullmatch(line):
            if parts:
                break
            parts = [[]]
        elif len(parts) == 1 and _DIVIDER.fullmatch(line):
            parts.append([])
        elif _REPLACE.fullmatch(line):
            if len(parts) != 2:
                break
            blocks.append((parts[0], parts[1]))
            parts = []
        elif parts:
            parts[-1].append(line)
    else:
        if not parts:
            return blocks
    raise _Unusable("malformed_edit", "A SEARCH/REPLACE block lacks one of its three marker lines.")


def _apply(blocks: list[tuple[list[str], list[str]]], lines: list[str]) -> list[str]:
    for search, replacement in blocks:
        wanted = [line.rstrip() for line in search]
        present = [line.rstrip() for line in lines]
        size = len(wanted)
        starts = [
            start
            for start, line in enumerate(present)
            if any(wanted) and line == wanted[0] and present[start : start + size] == wanted
        ]
        if not starts:
            quoted = join_lines(search)[:400]
            raise _Unusable("no_match", f"These SEARCH lines are not in the program:\n{quoted}")
        regions = marked_regions(lines)
        start = next((s for s in starts if any(s in region for region in regions)), starts[0])
        lines = [*lines[:start], *replacement, *lines[start + size :]]
    return lines


def _rewrite(lines: list[str], old: list[str]) -> list[str]:
    if not any(line.strip() for line in lines):
        raise _Unusable("empty_reply", "The reply was empty.")
    blocks = [block for block in fenced_blocks(join_lines(lines)) if _essence(block[1])]
    if not blocks:
        raise _Unusable("no_code", "The reply had no SEARCH/REPLACE block and no fenced program.")
    # Replies quote the parent, a snippet or some output beside the program itself.
    essence = _essence(old)
    _, program = max(
        blocks, key=lambda b: (b[0] not in _NOT_PROGRAMS, _essence(b[1]) != essence, len(b[1]))
    )
    return program


def _within_markers(new: list[str], old: list[str]) -> list[str]:
    """The parent's fixed lines, byte for byte, around the child's editable regions."""
    old_regions, new_regions = marked_regions(old), marked_regions(new)
    if not old_regions:
        return new
    fixed = _fixed_parts(new, new_regions)
    only_blocks = not any(fixed)
    if len(new_regions) != len(old_regions) or not (
        only_blocks or fixed == _fixed_parts(old, old_regions)
    ):
        raise _Unusable(
            "outside_evolve_block",
            "Change only the lines between EVOLVE-BLOCK-START and EVOLVE-BLOCK-END. "
            "Keep the markers and everything outside them as they are.",
        )
    spliced = list(old)
    for target, region in reversed(list(zip(old_regions, new_regions, strict=True))):
        spliced[target.start : target.stop] = new[region.start : region.stop]
    return spliced


def _fixed_parts(lines: list[str], regions: list[range]) -> list[list[str]]:
    """What stands before, between and after the blocks, without the markers."""
    starts = [0, *(region.stop + 1 for region in regions)]
    stops = [*(region.start - 1 for region in regions), len(lines)]
    return [_essence(lines[start:stop]) for start, stop in zip(starts, stops, strict=True)]


def _essence(lines: list[str]) -> list[str]:
    return [stripped for line in lines if (stripped := line.rstrip())]
