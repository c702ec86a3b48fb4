"""Turns what an evaluator returned into an evaluation, by one set of rules for both layouts."""

import re
from collections.abc import Callable, Collection

import msgspec

from evostudy.pipeline.problems.programs._evaluation import Evaluation, invalid, scored

PROGRAM_STEM = "evolved"

_PROGRAM_FRAME = re.compile(rf'File "(.*/{PROGRAM_STEM}\.\w+|<string>)"')
# Where evaluators put the message of an exception that they caught.
_ERROR_NAMES = ("error", "error_message", "error_type", "traceback")
_FEEDBACK_NAMES = ("text_feedback", "feedback")


class Report(msgspec.Struct):
    """What the driver says about one call of an evaluator."""

    values: dict[str, bool | float | str | None] = {}
    """The returned mapping; None stands for anything but a flag, number or text."""
    artifacts: dict[str, str] = {}
    raised: str | None = None
    replaced: list[str] = []
    """The evaluator's names that stood for something else after the call."""

    def after(self, earlier: "Report") -> "Report":
        """The report of a cascade so far: a later stage overrides an earlier one."""
        return msgspec.structs.replace(
            self, values=earlier.values | self.values, artifacts=earlier.artifacts | self.artifacts
        )

    def cleaned(self, clean: Callable[[str], str]) -> "Report":
        """The same report with `clean` applied to every text."""
        return Report(
            {clean(k): clean(v) if isinstance(v, str) else v for k, v in self.values.items()},
            {clean(name): clean(text) for name, text in self.artifacts.items()},
            self.raised and clean(self.raised),
            list(map(clean, self.replaced)),
        )


def judge(report: Report, axes: Collection[str] = ()) -> Evaluation:
    """Decide whether a program is valid and what it scores. `axes` do not count toward a mean."""
    if report.raised is not None:
        # Without a frame of the program's, it is the evaluator that could not go on.
        by_program = _PROGRAM_FRAME.search(report.raised)
        return invalid("exception" if by_program else "evaluator", report.raised.strip())
    if report.replaced:
        names = ", ".join(report.replaced)
        return invalid("tampering", f"The program replaced what the evaluator relies on: {names}.")
    metrics = {k: float(v) for k, v in report.values.items() if isinstance(v, bool | float)}
    texts = {k: v for k, v in report.values.items() if isinstance(v, str) and v} | report.artifacts
    errors = [texts.pop(name) for name in _ERROR_NAMES if texts.get(name)]
    remarks = [texts.pop(name) for name in _FEEDBACK_NAMES if name in texts]
    feedback = "\n".join(dict.fromkeys(errors + remarks))
    score = _score(report, axes)
    if report.values.get("timeout") is True and "validity" not in metrics:
        return invalid("timeout", feedback or "The evaluator reported a timeout.", metrics, texts)
    if _is_marked_invalid(report) or _is_caught_crash(report, score, bool(errors)):
        return invalid("rejected", feedback or "The evaluator judged it invalid.", metrics, texts)
    if score is None:
        complaint = "The evaluator returned no score; it must return {'combined_score': a number}."
        return invalid("evaluator", f"{complaint}\n{feedback}".strip(), metrics, texts)
    return scored(score, metrics, feedback, texts)


def _score(report: Report, axes: Collection[str]) -> float | None:
    if "combined_score" in report.values:
        stated = report.values["combined_score"]
        return float(stated) if isinstance(stated, bool | float) else None
    numbers = [v for k, v in report.values.items() if isinstance(v, float) and k not in axes]
    return sum(numbers) / len(numbers) if numbers else None


def _is_marked_invalid(report: Report) -> bool:
    values = report.values
    return (
        values.get("validity") in (0, -1)
        or values.get("status") in ("exec_error", "invalid")
        or values.get("valid") is False
        or values.get("is_valid") is False
    )


def _is_caught_crash(report: Report, score: float | None, has_message: bool) -> bool:
    """Evaluators give a crash 0 or -1, which would outrank honest negative scores."""
    if has_message:
        return score is None or score <= 0
    # As a number, `error` is a flag beside a zero, but a mere metric beside any other score.
    return score == 0 and bool(report.values.get("error"))
