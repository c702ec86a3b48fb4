"""Results as the text that the page and the paper tables share."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from evostudy.pipeline.evidence.report._numbers import (
    digits_to_tell_apart,
    format_number,
    lowest_as_shown,
)
from evostudy.pipeline.evidence.report.analysis import RESOURCE_LABELS, Budget, Findings, Scale
from evostudy.pipeline.evidence.statistics import Estimate

NOTHING = "\N{EN DASH}"
NO_RESULT = "no result"


class Shown(NamedTuple):
    value: str
    interval: str = ""

    def __str__(self) -> str:
        return f"{self.value} {self.interval}".strip()


class ResultLine(NamedTuple):
    """One arm on one problem."""

    arm: str
    excluded: bool
    is_best: bool
    """Whether it has the best median, among several."""
    runs: str
    failures: int
    median: Shown
    iqm: Shown
    success: Shown
    train: Shown
    validation: Shown
    final: Shown


def result_lines(found: Findings) -> Iterator[ResultLine]:
    compared = (row for row in found.summary if row.arm in found.values)
    optimum = found.scale.optimum or 0
    medians = {row.arm: max(row.median.value - optimum, found.floor) for row in compared}
    digits, best = digits_to_tell_apart(medians.values()), lowest_as_shown(medians)
    train, validation, final = (_winners(found, at) for at in ("train", "validation", "final"))
    for row in found.summary:
        if row.excluded and not row.scored:
            continue
        yield ResultLine(
            arm=row.arm,
            excluded=row.excluded,
            is_best=row.arm in best,
            runs=str(row.runs) if row.scored == row.runs else f"{row.scored} of {row.runs}",
            failures=row.failures,
            median=show_values(row.median, found.scale, digits),
            iqm=show_values(row.iqm, found.scale, digits),
            success=show_share(row.success_rate),
            train=train.get(row.arm, Shown(NOTHING)),
            validation=validation.get(row.arm, Shown(NOTHING)),
            final=final.get(row.arm, Shown(NOTHING)),
        )


def _winners(found: Findings, split: str) -> dict[str, Shown]:
    """Each arm's median winner on one kind of data."""
    medians: dict[str, Estimate] = {row.arm: getattr(row, split) for row in found.splits}
    digits = digits_to_tell_apart(median.value for median in medians.values())
    return {arm: show_values(median, found.winner_scale, digits) for arm, median in medians.items()}


def show_values(estimate: Estimate, scale: Scale | None = None, digits: int = 4) -> Shown:
    """Minimized values on the readers' scale."""
    value, *ends = scale.show(np.array(estimate)).tolist() if scale else estimate
    if not math.isfinite(value):
        return Shown(show_value(value))
    value_text, *end_texts = (show_value(number, digits) for number in (value, *sorted(ends)))
    return _with_interval(value_text, ends, end_texts)


def show_value(value: float, digits: int = 4) -> str:
    """Without commas between thousands, since one stands between the ends of an interval."""
    if not math.isfinite(value):
        return NOTHING if math.isnan(value) else NO_RESULT
    return format_number(value, digits).replace(",", "")


def show_share(estimate: Estimate) -> Shown:
    if math.isnan(estimate.value):
        return Shown(NOTHING)
    ends = [estimate.low, estimate.high]
    return _with_interval(percent(estimate.value), ends, [percent(end) for end in ends])


def percent(share: float) -> str:
    """Rounding never makes "nearly always" read as always."""
    text = f"{share:.0%}"
    if 0 < share < 1:
        return {"0%": "<1%", "100%": ">99%"}.get(text, text)
    return text


def confidence(alpha: float) -> str:
    return f"{100 * (1 - alpha):g}%"


def describe_budget(budget: Budget) -> str:
    if math.isinf(budget.amount):
        return "the end of each run"
    unit = RESOURCE_LABELS.get(budget.resource, budget.resource)
    return f"{format_number(budget.amount, 12)} {unit}"


def describe_scale(scale: Scale) -> str:
    return f"{scale.label}, {'higher' if scale.sign < 0 else 'lower'} is better"


def describe_values(found: Findings) -> str:
    """Such as "score, higher is better, at 100 evaluations"."""
    return f"{describe_scale(found.scale)}, at {describe_budget(found.budget)}"


def describe_winners(found: Findings) -> str | None:
    """The same for validation and final values; None if they read as the medians do."""
    if found.has_unequal_budgets:
        return f"{describe_scale(found.winner_scale)}, at each arm's own budget"
    return None if found.winner_scale == found.scale else describe_scale(found.winner_scale)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str], limit: int = 5) -> str:
    """Such as "a, b and c", or "a, b, c, d and 9 more"."""
    shown = [*names[: limit - 1], f"{len(names) - limit + 1} more"] if len(names) > limit else names
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def _with_interval(value: str, ends: Sequence[float], texts: Sequence[str]) -> Shown:
    """An interval without width is not shown, since it would pass for certainty."""
    low, high = ends
    if math.isnan(low):
        return Shown(value)
    return Shown(value, "[no spread]" if low == high else f"[{', '.join(texts)}]")
