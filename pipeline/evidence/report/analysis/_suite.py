"""Comparisons across problems: who ranks where, and which differences hold."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from evostudy.pipeline.evidence.report.analysis._contest import tally
from evostudy.pipeline.evidence.statistics import (
    Estimate,
    Floats,
    PairTest,
    compare_pairs,
    holm,
    mean,
    mean_ranks,
    signed_rank_test,
)

Scores = dict[str, dict[str, Floats]]
"""By problem and arm, a value for each planned seed."""


class Family(NamedTuple):
    """The comparisons that a study declares."""

    arms: list[str]
    pairs: list[tuple[int, int]]
    """Places in `arms`."""
    alpha: float


class RankRow(NamedTuple):
    group: int
    """Problems with the same arms form a group. Ranks from different groups do not compare."""
    arm: str
    mean_rank: Estimate
    problems: int
    runs: int
    failures: int


class Group(NamedTuple):
    problems: list[str]
    ranking: list[RankRow]
    """Best first."""

    @property
    def label(self) -> str:
        return label_problems(self.problems)

    @property
    def place(self) -> str:
        """Where a statement about the group holds: across the problems, not on each."""
        return f"{'on' if len(self.problems) == 1 else 'across'} {self.label}"


class PairRow(NamedTuple):
    arm: str
    other: str
    verdict: str
    """Of `arm` against `other`."""
    too_few_runs: bool
    probability_of_improvement: Estimate
    degenerate: bool
    p_value: float
    p_holm: float
    problems: int
    problems_ahead: int
    problems_behind: int
    runs: int
    failures: int
    other_runs: int
    other_failures: int


class ProblemPairRow(NamedTuple):
    """An exploratory test on one problem, corrected within that problem."""

    problem: str
    arm: str
    other: str
    verdict: str
    probability_of_improvement: Estimate
    p_value: float
    p_holm: float
    runs: int
    failures: int
    other_runs: int
    other_failures: int


class BeyondRow(NamedTuple):
    """An exploratory test that takes the problems as a sample from a wider class."""

    arm: str
    other: str
    problems: int
    probability_of_improvement: Estimate
    p_value: float
    p_holm: float


def declare_family(arms: list[str], declared: Sequence[tuple[str, str]], alpha: float) -> Family:
    """The declared pairs among `arms`, each once; all pairs if none is declared."""
    place = {arm: index for index, arm in enumerate(arms)}
    pairs: dict[frozenset[str], tuple[int, int]] = {}
    for first, second in declared or combinations(arms, 2):
        if first in place and second in place and first != second:
            pairs.setdefault(frozenset((first, second)), (place[first], place[second]))
    return Family(arms, list(pairs.values()), alpha)


def label_problems(names: Sequence[str]) -> str:
    return " and ".join(names) if len(names) <= 2 else f"{len(names):,} problems"


def suite_of(problems: Sequence[dict[str, Floats]], arms: Sequence[str]) -> Floats:
    """Shape (problems, arms, seeds), filled up with NaN."""
    seeds = max((len(values) for by_arm in problems for values in by_arm.values()), default=0)
    suite = np.full((len(problems), len(arms), seeds), np.nan)
    for rows, by_arm in zip(suite, problems, strict=True):
        for row, arm in zip(rows, arms, strict=True):
            if arm in by_arm:
                row[: len(by_arm[arm])] = by_arm[arm]
    return suite


def rank_groups(scores: Scores, alpha: float) -> list[Group]:
    """The groups with most runs to compare come first."""
    problems_of = defaultdict(list)
    for problem, by_arm in scores.items():
        if by_arm:
            problems_of[tuple(by_arm)].append(problem)
    ordered = sorted(problems_of.items(), key=lambda item: -(len(item[0]) - 1) * len(item[1]))
    groups = []
    for number, (arms, problems) in enumerate(ordered, 1):
        suite = suite_of([scores[problem] for problem in problems], arms)
        rows = [
            RankRow(number, arm, rank, len(problems), *tally(values))
            for arm, rank, values in zip(
                arms, mean_ranks(suite, alpha), suite.swapaxes(0, 1), strict=True
            )
        ]
        groups.append(Group(problems, sorted(rows, key=lambda row: row.mean_rank.value)))
    return groups


def compare_arms(scores: Scores, family: Family) -> tuple[list[PairRow], list[BeyondRow]]:
    """The family's verdicts on these problems, and what they suggest about others."""
    suite = suite_of(list(scores.values()), family.arms)
    tests = compare_pairs(suite, family.pairs, family.alpha)
    rows = [
        PairRow(
            family.arms[test.first],
            family.arms[test.second],
            test.verdict,
            test.too_few_runs,
            test.effect,
            not test.effect.low < test.effect.high,
            test.p_value,
            test.p_holm,
            len(test.by_problem),
            sum(chance > 0.5 for chance in test.by_problem),
            sum(chance < 0.5 for chance in test.by_problem),
            *counts,
        )
        for test, counts in zip(tests, _count_runs(suite, tests), strict=True)
    ]
    return rows, _beyond_rows([test for test in tests if len(test.by_problem) > 1], family)


def problem_pair_rows(scores: Scores, family: Family) -> Iterator[ProblemPairRow]:
    for problem, by_arm in scores.items():
        suite = suite_of([by_arm], family.arms)
        tests = compare_pairs(suite, family.pairs, family.alpha)
        for test, counts in zip(tests, _count_runs(suite, tests), strict=True):
            names = family.arms[test.first], family.arms[test.second]
            yield ProblemPairRow(
                problem, *names, test.verdict, test.effect, test.p_value, test.p_holm, *counts
            )


def _count_runs(suite: Floats, tests: list[PairTest]) -> list[tuple[int, int, int, int]]:
    """The runs and failures of both arms of each pair, on the problems that they share."""
    runs, failures = (~np.isnan(suite)).sum(axis=2), (suite == np.inf).sum(axis=2)
    runs, failures = ((counts.T @ (runs > 0)).tolist() for counts in (runs, failures))
    return [(runs[a][b], failures[a][b], runs[b][a], failures[b][a]) for a, b, *_ in tests]


def _beyond_rows(tests: list[PairTest], family: Family) -> list[BeyondRow]:
    leads = [[round(chance - 0.5, 12) for chance in test.by_problem] for test in tests]
    p_values = [signed_rank_test(lead) for lead in leads]
    return [
        BeyondRow(
            family.arms[test.first],
            family.arms[test.second],
            len(test.by_problem),
            mean(test.by_problem, family.alpha),
            p_value,
            p_holm,
        )
        for test, p_value, p_holm in zip(
            tests, p_values, holm(np.array(p_values)).tolist(), strict=True
        )
    ]
