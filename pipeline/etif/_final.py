"""Final-test results. They arrive after a run is sealed, so each has a file of its own."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

import msgspec

from evostudy.pipeline.etif._errors import EtifError
from evostudy.pipeline.etif._files import encode
from evostudy.pipeline.etif._json import convert, parse, read_bytes
from evostudy.pipeline.etif._model import Component, EventRow, candidate_ref, first_candidate
from evostudy.pipeline.etif._timeline import build_row

FINAL_FOLDER = "final"


class _FinalEvaluation(msgspec.Struct):
    schema_version: Literal["final-evaluation-v1"]
    candidate_id: str
    score: float | None
    metrics: dict[str, Any]
    error: str | None
    opening: str
    recorded_at: str


def encode_final_evaluation(
    candidate_id: str,
    score: float | None,
    metrics: Mapping[str, Any],
    error: str | None,
    opening: str,
    recorded_at: str,
) -> tuple[str, bytes]:
    """The path, relative to the run folder, and the bytes of one final test of its winner.

    `score` is the maximized `combined_score`, or None if the winner is invalid on the final data.
    `opening` names the opening of that data, and `recorded_at` is an RFC 3339 time.
    """
    if not re.fullmatch(r"\w[\w.-]*", opening):
        raise EtifError(f"An opening's name must be usable as a file name; {opening!r} is not.")
    convert(recorded_at, datetime, f"recorded_at {recorded_at!r}")
    score = score if score is not None and math.isfinite(score) else None
    record = _FinalEvaluation(
        "final-evaluation-v1", candidate_id, score, dict(metrics), error, opening, recorded_at
    )
    return f"{FINAL_FOLDER}/{opening}.json", encode(record) + b"\n"


def with_final_evaluations(rows: Iterable[EventRow], folder: Path) -> Iterator[EventRow]:
    """`rows`, then an event for each final test stored in `folder`, oldest first."""
    sequence, chosen_by = 0, {}
    for row in rows:
        yield row
        sequence = row.sequence
        if row.event_type == "run":
            chosen_by[first_candidate(row.outputs, "winner")] = [row.event_id]
    for record in _stored(folder):
        sequence += 1
        yield _final_row(record, sequence, chosen_by.get(record.candidate_id, []))


def _final_row(record: _FinalEvaluation, sequence: int, causes: list[str]) -> EventRow:
    result = {
        "is_valid": record.score is not None,
        "metrics": record.metrics | {"combined_score": record.score},
    }
    return build_row(
        sequence,
        "evaluation",
        "evaluate",
        event_id=f"evt_final_{record.opening}",
        recorded_at=record.recorded_at,
        component=Component("evaluator", "final_test"),
        caused_by_event_ids=causes,
        inputs=[candidate_ref(record.candidate_id, "frozen_winner")],
        details={
            "evaluation_stage": "final",
            "data_split": "final",
            "result": result,
            "reason": record.error,
        },
        extensions={"evostudy": {"opening": record.opening}},
    )


def _stored(folder: Path) -> list[_FinalEvaluation]:
    records = [
        convert(parse(read_bytes(file), file), _FinalEvaluation, file)
        for file in folder.glob(f"{FINAL_FOLDER}/*.json")
    ]
    return sorted(records, key=lambda record: (record.recorded_at, record.opening))
