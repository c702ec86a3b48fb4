"""The compact table for a paper: a row for each problem, and a column for each arm."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from evostudy.pipeline.evidence.report._numbers import digits_to_tell_apart
from evostudy.pipeline.evidence.report.analysis import Analysis, Family, Findings, suite_of
from evostudy.pipeline.evidence.report.paper._main import fine_print
from evostudy.pipeline.evidence.report.paper._typesetting import Block, Row, Table
from evostudy.pipeline.evidence.report.wording import NOTHING, describe_values, show_value
from evostudy.pipeline.evidence.statistics import compare_pairs

_MAX_COLUMNS = 6
_INSTANCE = re.compile(r"_i\d+(?=(?:_d\d+)?(?:\[|$))")
_MARKS = {"better": "⊕", "worse": "⊖", "inconclusive": ""}


class _Line(NamedTuple):
    """One problem, or the instances of one BBOB function. Its mappings are by arm."""

    name: str
    meaning: str
    medians: dict[str, str]
    best: set[str]
    marks: dict[str, str]


def compact_tables(analysis: Analysis) -> Iterator[Table]:
    """One table, or several if the arms would not fit across a page."""
    arms, pairs = analysis.family.arms, analysis.family.pairs
    reference = pairs[0][0] if pairs else 0
    rivals = [(b if a == reference else a, reference) for a, b in pairs if reference in (a, b)]
    lines = list(_lines(analysis, analysis.family._replace(pairs=rivals)))
    caption = f"Median of the best feasible value at a common budget. {fine_print(analysis)}"
    if len(lines) < len(analysis.problems):
        caption += " The instances of a BBOB function are pooled."
    if pairs:
        caption += (
            f" ⊕ or ⊖ marks an arm that is better or worse than {arms[reference]} in that "
            f"row, by an exploratory rank-sum test at the level {analysis.record.alpha:g}, with "
            "Holm's correction within the row."
        )
    for part in np.array_split(np.arange(len(arms)), math.ceil(len(arms) / _MAX_COLUMNS)):
        shown = [arms[place] for place in part]
        rows = defaultdict(list)
        for line in lines:
            if line.medians.keys() & shown:
                rows[line.meaning].append(_row(line, shown))
        blocks = [Block("Median", meaning, alike) for meaning, alike in rows.items()]
        yield Table(caption, ["Problem", *shown], [*blocks, *_rank_block(analysis, shown)])


def _lines(analysis: Analysis, family: Family) -> Iterator[_Line]:
    pools: dict[tuple[object, ...], list[Findings]] = defaultdict(list)
    for name, found in analysis.problems.items():
        problem = analysis.record.problems[name]
        pooled = _INSTANCE.sub("", name) if problem.kind == "bbob" else name
        same = (problem.settings.get(key) for key in ("function", "dimension"))
        pools[pooled, found.budget, *found.values, *map(repr, same)].append(found)
    for (label, *_), members in pools.items():
        first, *others = members
        name = str(label) if others else first.name
        yield _Line(name, describe_values(first), *_medians(members), _marks(members, family))


def _medians(members: list[Findings]) -> tuple[dict[str, str], set[str]]:
    """Each arm's as text, and the best arms. Values that tie in ranks and tests look the same."""
    sign = members[0].scale.sign
    floor = max(found.good_enough - (found.scale.optimum or 0) for found in members)
    medians = {arm: max(_median(members, arm), floor) for arm in members[0].values}
    digits = digits_to_tell_apart(medians.values(), fewest=3)
    bound = "≤ " if sign > 0 else "≥ "
    texts = {
        arm: bound * (value == floor) + show_value(sign * value, digits)
        for arm, value in medians.items()
    }
    lowest = min(medians.values()) if len(set(medians.values())) > 1 else None
    return texts, {arm for arm, value in medians.items() if value == lowest}


def _median(members: list[Findings], arm: str) -> float:
    """Minimized, and less the optimum where that is known."""
    if len(members) == 1:
        (row,) = (row for row in members[0].summary if row.arm == arm)
        return row.median.value - (members[0].scale.optimum or 0)
    distances = [
        math.inf if run.best_at_budget is None else run.best_at_budget - (found.scale.optimum or 0)
        for found in members
        for run in found.runs
        if run.arm == arm and not math.isnan(run.compared_value)
    ]
    return float(np.median(distances))


def _marks(members: list[Findings], family: Family) -> dict[str, str]:
    suite = suite_of([found.values for found in members], family.arms)
    tests = compare_pairs(suite, family.pairs, family.alpha)
    return {family.arms[test.first]: _MARKS[test.verdict] for test in tests}


def _row(line: _Line, arms: list[str]) -> Row:
    return Row(
        line.name,
        [line.medians.get(arm, NOTHING) for arm in arms],
        bold=tuple(at for at, arm in enumerate(arms) if arm in line.best),
        marks=tuple(line.marks.get(arm, "") for arm in arms),
    )


def _rank_block(analysis: Analysis, arms: list[str]) -> list[Block]:
    rows = []
    for group in analysis.search.contested:
        ranks = {row.arm: f"{row.mean_rank.value:.2f}" for row in group.ranking}
        if ranks.keys() & arms:
            rows.append(Row(group.label, [ranks.get(arm, NOTHING) for arm in arms]))
    return [Block("Mean rank", "1 is best", rows)] if rows else []
