"""The compact table for a paper: a row for each problem, and a column for each arm."""

import math
import re
import statistics
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from evostudy.pipeline.evidence.report._numbers import digits_to_tell_apart, lowest_as_shown
from evostudy.pipeline.evidence.report.analysis import Analysis, Family, Findings, Group, suite_of
from evostudy.pipeline.evidence.report.paper._main import fine_print
from evostudy.pipeline.evidence.report.paper._typesetting import Block, Row, Table
from evostudy.pipeline.evidence.report.wording import counted, describe_values, show_value
from evostudy.pipeline.evidence.statistics import compare_pairs

_MAX_COLUMNS = 6
_BOUND_DIGITS = 10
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
    """One for the problems that have the same arms, or several if those would not fit a page."""
    for group in analysis.search.groups:
        ranks = {row.arm: f"{row.mean_rank.value:.2f}" for row in group.ranking}
        arms = [arm for arm in analysis.family.arms if arm in ranks]
        family = _against_reference(analysis.family, arms)
        lines = list(_lines(analysis, group, family))
        caption = _caption(analysis, family, is_pooled=len(lines) < len(group.problems))
        parts = np.array_split(np.arange(len(arms)), math.ceil(len(arms) / _MAX_COLUMNS))
        for number, part in enumerate(parts, 1):
            shown = [arms[place] for place in part]
            rows = defaultdict(list)
            for line in lines:
                rows[line.meaning].append(_row(line, shown))
            blocks = [Block("Median", meaning, alike) for meaning, alike in rows.items()]
            if len(arms) > 1:
                overall = Row(group.label, [ranks[arm] for arm in shown])
                blocks.append(Block("Mean rank", "1 is best", [overall]))
            continued = f"Part {number} of {len(parts)}. " * (len(parts) > 1)
            yield Table(continued + caption, ["Problem", *shown], blocks)


def _against_reference(declared: Family, arms: list[str]) -> Family:
    """Among `arms`, the comparisons of the one that is declared most. It is second in each."""
    places = {declared.arms.index(arm): place for place, arm in enumerate(arms)}
    pairs = [(places[a], places[b]) for a, b in declared.pairs if a in places and b in places]
    reference = statistics.mode(chain(*pairs)) if pairs else 0
    rivals = [(b if a == reference else a, reference) for a, b in pairs if reference in (a, b)]
    return Family(arms, rivals, declared.alpha)


def _caption(analysis: Analysis, family: Family, is_pooled: bool) -> str:
    caption = (
        f"Median over {counted(len(analysis.record.seeds), 'seed')} of the best feasible value at "
        f"a common budget. {fine_print(analysis)}"
        + " The instances of a BBOB function are pooled."
        * is_pooled
    )
    if not family.pairs:
        return caption
    tested = set(chain(*family.pairs))
    untested = [arm for place, arm in enumerate(family.arms) if place not in tested]
    return (
        f"{caption} ⊕ or ⊖ marks an arm that is better or worse than "
        f"{family.arms[family.pairs[0][1]]} in that row, by an exploratory rank-sum test at the "
        f"level {family.alpha:g}, with Holm's correction within the row. No mark does not mean "
        "a tie." + f" Not tested: {', '.join(untested)}." * bool(untested)
    )


def _lines(analysis: Analysis, group: Group, family: Family) -> Iterator[_Line]:
    pools: dict[tuple[object, ...], list[Findings]] = defaultdict(list)
    for name in group.problems:
        problem, found = analysis.record.problems[name], analysis.problems[name]
        pooled = _INSTANCE.sub("", name) if problem.kind == "bbob" else name
        same = (problem.settings.get(key) for key in ("function", "dimension"))
        pools[pooled, found.budget, found.scale.label, found.floor, *map(repr, same)].append(found)
    for (label, *_), members in pools.items():
        first, *others = members
        name = str(label) if others else first.name
        yield _Line(name, describe_values(first), *_medians(members), _marks(members, family))


def _medians(members: list[Findings]) -> tuple[dict[str, str], set[str]]:
    """Each arm's as text, and the best arms. Values that tie in ranks and tests look the same."""
    sign, floor = members[0].scale.sign, members[0].floor
    medians = {arm: max(_median(members, arm), floor) for arm in members[0].values}
    digits = digits_to_tell_apart(medians.values(), fewest=3)
    bound = f"{'≤' if sign > 0 else '≥'} {show_value(sign * floor, _BOUND_DIGITS)}"
    texts = {
        arm: bound if value == floor else show_value(sign * value, digits)
        for arm, value in medians.items()
    }
    return texts, lowest_as_shown(medians)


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
        [line.medians[arm] for arm in arms],
        bold=tuple(at for at, arm in enumerate(arms) if arm in line.best),
        marks=tuple(line.marks.get(arm, "") for arm in arms),
    )
