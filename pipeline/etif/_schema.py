"""The published JSON Schema."""

import msgspec

from evostudy.pipeline.etif._model import (
    EvaluationResult,
    EventRow,
    EvolutionaryTrajectory,
    Tooling,
)


def json_schema() -> str:
    """The schema of a document. Its `$defs` also hold a raw row, `tooling` and `result`."""
    (root, *_), definitions = msgspec.json.schema_components(
        [EvolutionaryTrajectory, EventRow, Tooling, EvaluationResult]
    )
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "ETIF v1.1",
        **root,
        "$defs": definitions,
    }
    return msgspec.json.format(msgspec.json.encode(schema)).decode() + "\n"
