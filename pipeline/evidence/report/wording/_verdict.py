"""What the study shows, in plain words."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from evostudy.pipeline.evidence._record import StudyRecord
from evostudy.pipeline.evidence.report.analysis import Analysis, Findings, Group, PairRow, Standings
from evostudy.pipeline.evidence.report.wording._values import (
    NO_RESULT,
    confidence,
    counted,
    describe_budget,
    listed,
    percent,
    result_lines,
)
from evostudy.pipeline.evidence.statistics import Estimate, seeds_needed

UNEQUAL = " (at unequal budgets)"

_MAX_CLAIMS = 3
_OPPOSITE = {"better": "worse", "worse": "better"}


class Claim(NamedTuple):
    headline: str
    support: str


def search_claims(analysis: Analysis) -> list[Claim]:
    """On the primary metric, for the largest groups of problems."""
    standings = analysis.search
    claims = [
        _claim(analysis, standings, group, group.place)
        if len(group.ranking) > 1
        else _lone_claim(analysis, group)
        for group in standings.groups[:_MAX_CLAIMS]
    ]
    return claims or [Claim("Inconclusive: nothing can be compared.", "No run has a score.")]


def final_claims(analysis: Analysis) -> list[Claim]:
    """Winners come from whole runs, so no common budget evens these out."""
    claims = []
    for group in analysis.final.contested[:_MAX_CLAIMS]:
        is_unequal = any(analysis.problems[name].has_unequal_budgets for name in group.problems)
        where = f"in the final test {group.place}" + UNEQUAL * is_unequal
        claims.append(_claim(analysis, analysis.final, group, where))
    return claims


def caveats(analysis: Analysis) -> Iterator[str]:
    """What a reader must know before quoting the verdict."""
    record, problems = analysis.record, analysis.problems.values()
    compared = [run for run in analysis.runs if not run.excluded]
    if missing := sum(cell.run is None or cell.stopped for cell in record.cells):
        yield (
            f"This report is partial: it lacks {missing:,} of {counted(len(analysis.runs), 'run')}"
            " in the plan, so every result is provisional."
        )
    if failures := sum(run.compared_value == math.inf for run in compared):
        yield (
            f"{failures:,} of {counted(len(compared), 'run')} failed, timed out or found nothing "
            "feasible. Such runs rank worst, and count in every table."
        )
    costs = [row for row in analysis.costs if not row.excluded]
    if blind := [r.arm for r in costs if 2 * (r.invalid_evaluations or 0) > r.known_evaluations]:
        yield f"Most evaluations of {listed(blind)} were invalid: NaN, infinite or past 1e99."
    if unequal := [found for found in problems if found.has_unequal_budgets]:
        places = [f"{found.name} ({describe_budget(found.budget)})" for found in unequal]
        yield f"Budgets differ, so arms are compared at the smallest: {listed(places, 3)}."
        if any(found.splits or found.solutions for found in unequal):
            yield "Best solutions, and any validation and final values, come from whole runs."
    if unreachable := [found.name for found in problems if _has_unreachable_target(found)]:
        yield (
            f"On {listed(unreachable, 3)} a declared target lies below the optimum. Targets are "
            "objective values, not distances."
        )
    if unranked := [found.name for found in problems if not found.is_ranked]:
        yield f"Nothing is ranked on {listed(unranked)}, for lack of a declared reference point."
    if mixed := [found.name for found in problems if found.is_mixed]:
        yield (
            f"On {listed(mixed)} the arms differ in kind, in their niches or in the sign of their "
            "qualities, so only their best single solutions are compared."
        )
    if by_proxy := [found.name for found in problems if found.is_by_proxy]:
        runs = [run for run in compared if run.problem in by_proxy]
        yield (
            f"On {listed(by_proxy)} the arms are ranked by an L0 proxy, which proves nothing "
            f"feasible. L1 passed a structure in {sum(run.best is not None for run in runs):,} "
            f"of {counted(len(runs), 'run')}."
        )
    if excluded := [name for name, arm in record.arms.items() if arm.excluded is not None]:
        yield f"Excluded from every comparison: {listed(excluded)}."
    if without_model := controls(record):
        yield (
            f"No language model is behind {listed(without_model)}: "
            "the mutator, a control, makes seeded edits."
        )
    if (openings := max((opening.number for opening in record.final.openings), default=0)) > 1:
        yield f"The final data has been opened {openings} times, so its scores may be optimistic."


def final_caveats(record: StudyRecord) -> Iterator[str]:
    """The state of the final test, if it is not the one that a reader would assume."""
    protocols = {opening.protocol_digest for opening in record.final.openings}
    has_changed = record.final.state == "done" and record.protocol_digest not in protocols
    if has_changed or record.final.state in ("unopened", "withheld"):
        yield record.final.explanation


def controls(record: StudyRecord) -> list[str]:
    """The scaffold arms that use the mutator."""
    models = {name: arm.parameters.get("model") for name, arm in record.arms.items()}
    return [
        n
        for n, model in models.items()
        if isinstance(model, dict) and model.get("kind") == "mutator"
    ]


def winners_first(pairs: list[PairRow]) -> list[PairRow]:
    """Each pair from the side of the arm that is ahead; the arm that is most often so leads."""
    ahead = [
        pair if pair.probability_of_improvement.value >= 0.5 else _turned(pair) for pair in pairs
    ]
    wins = Counter(pair.arm for pair in ahead)
    return sorted(ahead, key=lambda pair: (-wins[pair.arm], pair.arm, -wins[pair.other]))


def from_both_sides(pairs: list[PairRow]) -> dict[tuple[str, str], PairRow]:
    return {(row.arm, row.other): row for pair in pairs for row in (pair, _turned(pair))}


def _has_unreachable_target(found: Findings) -> bool:
    optimum = found.scale.optimum
    return optimum is not None and any(row.target < optimum for row in found.targets)


def _claim(analysis: Analysis, standings: Standings, group: Group, where: str) -> Claim:
    first, *rest = group.ranking
    sides = from_both_sides(standings.pairs)
    duels = [sides[first.arm, row.arm] for row in rest if (first.arm, row.arm) in sides]
    beaten = [duel.other for duel in duels if duel.verdict == "better"]
    level = [row.arm for row in group.ranking if row.mean_rank.value == first.mean_rank.value]
    if all(row.failures == row.runs for row in group.ranking):
        return Claim(f"Inconclusive {where}: no arm has a result.", "Every run ranks worst.")
    if len(level) > 1:
        headline = f"Inconclusive {where}: {listed(level)} share first place."
    elif beaten and any(duel.problems != len(group.problems) for duel in duels):
        headline = (
            f"{first.arm} ranks first {where}, and beats {listed(beaten, 4)} across all the "
            "problems that they share."
        )
    elif len(beaten) == len(rest):
        rivals = listed(beaten) if len(rest) <= 2 else f"all {len(rest)} other arms"
        headline = f"{first.arm} beats {rivals} {where}."
    elif beaten:
        headline = f"{first.arm} ranks first {where}, and beats {listed(beaten, 4)}."
    else:
        headline = f"Inconclusive {where}: {first.arm} ranks first, but no test confirms its lead."
    untested = [row.arm for row in rest if (first.arm, row.arm) not in sides]
    support = list(_support(analysis, duels, group, len(standings.pairs)))
    if untested:
        support.append(f"The study declares no comparison of {first.arm} with {listed(untested)}.")
    return Claim(headline, " ".join(support))


def _support(analysis: Analysis, duels: list[PairRow], group: Group, family: int) -> Iterator[str]:
    if not duels:
        return
    alpha = analysis.record.alpha
    nearest = next((duel for duel in duels if duel.verdict == "better"), duels[0])
    chance = nearest.probability_of_improvement
    interval = f" ({confidence(alpha)} interval {percent(chance.low)} to {percent(chance.high)})"
    yield (
        f"A run of {nearest.arm} does better than a run of {nearest.other} "
        f"{percent(chance.value)} of the time{'' if nearest.degenerate else interval}."
    )
    if any(duel.problems != len(group.problems) for duel in duels):
        yield "Each pair is tested on all the problems that both arms ran."
    if ahead := [duel.other for duel in duels if duel.verdict == "worse"]:
        yield f"Head to head, it loses to {listed(ahead)}."
    undecided = [duel for duel in duels if duel.verdict == "inconclusive"]
    rivals = listed([duel.other for duel in undecided])
    if any(duel.too_few_runs for duel in undecided):
        needed = seeds_needed(min(duel.problems for duel in undecided), family, alpha)
        yield f"Against {rivals}, a verdict would take at least {needed} seeds."
    elif undecided:
        yield f"Against {rivals} the evidence is inconclusive, which does not mean a tie."


def _lone_claim(analysis: Analysis, group: Group) -> Claim:
    arm, found = group.ranking[0].arm, analysis.problems[group.problems[0]]
    median = next(line.median for line in result_lines(found) if line.arm == arm)
    support = f"Its median {found.scale.label} on {found.name} is {median}."
    if median.value == NO_RESULT:
        support = f"At least half of its runs on {found.name} have no result."
    return Claim(f"{arm} has no rival on {group.label}.", support)


def _turned(pair: PairRow) -> PairRow:
    chance, low, high = pair.probability_of_improvement
    return pair._replace(
        arm=pair.other,
        other=pair.arm,
        verdict=_OPPOSITE.get(pair.verdict, pair.verdict),
        probability_of_improvement=Estimate(1 - chance, 1 - high, 1 - low),
        problems_ahead=pair.problems_behind,
        problems_behind=pair.problems_ahead,
        runs=pair.other_runs,
        failures=pair.other_failures,
        other_runs=pair.runs,
        other_failures=pair.failures,
    )
