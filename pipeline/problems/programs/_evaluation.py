"""The verdict on one program."""

import math
from collections.abc import Mapping
from typing import Literal

import msgspec

from evostudy.pipeline.problems.programs.isolation import Execution, Failure, shorten

Reason = Failure | Literal["rejected", "nan", "tampering", "environment", "evaluator"]
"""Why a program is invalid: a `Failure` of its process, `rejected` by the task's rules, a score
that is `nan` or infinite, `tampering` with the scorer, a look at the `environment`, or a
breakdown of the `evaluator`."""

MAX_FEEDBACK_CHARACTERS = 4_000
MAX_ARTIFACT_CHARACTERS = 20_000
MAX_ARTIFACTS = 16
MAX_METRICS = 256
MAX_NAME_CHARACTERS = 200


class Evaluation(msgspec.Struct, frozen=True, kw_only=True):
    """One scoring of one program. It survives a round trip through JSON.

    The same program gives the same evaluation, apart from `seconds`, unless the program or the
    task's evaluator reads a clock or the system's entropy.
    """

    status: Literal["completed", "failed"] = "completed"
    """`failed` when the scorer broke down and gave no verdict; the next program may still score.
    A program's own exception, exit, timeout or excess is `completed` and invalid."""
    is_valid: bool
    combined_score: float | None = None
    """Finite if the program is valid, otherwise None. Higher is better."""
    metrics: dict[str, float] = {}
    """Finite numbers only. They include `combined_score` exactly when the program is valid."""
    feedback: str = ""
    """What went wrong, or the task's remarks. Written for the next prompt."""
    artifacts: dict[str, str] = {}
    """The evaluator's further texts, by name."""
    reason: Reason | None = None
    """None exactly when the program is valid."""
    seconds: float = 0.0


def scored(
    score: float,
    metrics: Mapping[str, float] = {},
    feedback: str = "",
    artifacts: Mapping[str, str] = {},
) -> Evaluation:
    """The evaluation of a program that kept the task's rules; invalid if `score` is not finite."""
    if not math.isfinite(score):
        return invalid("nan", f"The score is {score}. {feedback}".strip(), metrics, artifacts)
    return Evaluation(
        is_valid=True,
        combined_score=score,
        metrics={"combined_score": score, **_storable_metrics(metrics)},
        feedback=shorten(feedback, MAX_FEEDBACK_CHARACTERS),
        artifacts=_storable_artifacts(artifacts),
    )


def invalid(
    reason: Reason,
    feedback: str,
    metrics: Mapping[str, float] = {},
    artifacts: Mapping[str, str] = {},
) -> Evaluation:
    """The evaluation of a program that gets no score."""
    return Evaluation(
        status="failed" if reason in ("evaluator", "sandbox") else "completed",
        is_valid=False,
        metrics=_storable_metrics(metrics),
        feedback=shorten(feedback, MAX_FEEDBACK_CHARACTERS),
        artifacts=_storable_artifacts(artifacts),
        reason=reason,
    )


def unfinished(execution: Execution, reason: Reason) -> Evaluation:
    """The evaluation of a program that raised, died or passed a limit."""
    # How much a program printed before it was stopped is a matter of chance.
    was_stopped = execution.failure in ("timeout", "memory", "output", "processes")
    output = {"output": execution.output} if execution.output and not was_stopped else {}
    return invalid(reason, execution.error, artifacts=output)


def _storable_metrics(metrics: Mapping[str, float]) -> dict[str, float]:
    return {
        shorten(name, MAX_NAME_CHARACTERS): float(value)
        for name, value in list(metrics.items())[:MAX_METRICS]
        if math.isfinite(value) and name != "combined_score"
    }


def _storable_artifacts(artifacts: Mapping[str, str]) -> dict[str, str]:
    return {
        shorten(name, MAX_NAME_CHARACTERS): shorten(text, MAX_ARTIFACT_CHARACTERS)
        for name, text in list(artifacts.items())[:MAX_ARTIFACTS]
    }
