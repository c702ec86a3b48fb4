"""ETIF v1.1, the Evolutionary Trajectory Interchange Format: record, export and check a run.

The event stream is a run's only record. The document's `run`, `agent_sessions`, `provenance` and
`summary` are derived from the events below, whatever scaffold emitted them.
`run_dir_to_etif` and `export_etif` make the document, also from other programs' runs (`legacy`),
and `validate_etif` checks it.

    with TrajectoryWriter(folder, previous) as journal:
        earlier = list(read_rows(folder))  # empty unless this run resumes
        seed = new_candidate("c0", source, generation=0)
        made = journal.emit("proposal", "initialize", iteration=0, new_candidates=[seed])
        journal.emit("evaluation", "evaluate", caused_by_event_ids=[made.event_id], ...)

`emit` takes the keys of `EventFields`. Values in `details` may be this package's structs; they read
back as dicts. Causes and candidates must already be in the stream. A `failed` event needs an
`error`, a `completed` one has none. Private data goes under `extensions["evostudy"]`.

What a producer emits, with the keys of `details`:

run/start, run/resume
    Open a segment: `start` first, then `resume` in each later process. `run_id`, `scaffold`,
    `task`, `model` (strings or None), `seed`, `provenance` (`Provenance`).
run/complete, run/fail, run/interrupt
    Close it: `reason`. The selected program is an output in the role `winner`.
checkpoint/save
    `path`, such as `checkpoints/checkpoint_10`. Call `snapshot_tools` just before `save`.
selection/select
    `selection_strategy`, `selection_mode`, `parent_candidate_id`, `inspiration_candidate_ids`,
    `pool_size`; inputs in the roles `parent` and `inspiration`.
model_call/generate
    Once per logical call: `purpose`, `call_id`, `model`, `prompt`, `response`, `parameters`,
    `usage` (`Usage` or None, over all rounds), `tooling` (`Tooling` or None).
tool/execute
    After its model call, and caused by it: `model_call_id` (None for an agent's), `tool_call_id`,
    `call_index` (1, 2, ... within the call), `round` (from 1), `tool_name`, `tool_type`,
    `arguments`, `result` (None if it failed). The writer moves a large result to an artifact.
proposal/initialize, mutate, rewrite, crossover, snapshot, generate
    `new_candidates`; inputs in the role `parent`; `operator`, `content_changed`, `call_id`. Caused
    by its model call and that call's tool events.
evaluation/evaluate, validate, reuse
    The first candidate among the inputs is the one judged. `evaluation_stage` (`search`,
    `validation`, `verification`, `strategy_window`), `data_split`, `reason`, and `result`: an
    `EvaluationResult` if `completed`, None if `failed` or `skipped`. The summary's best is the
    highest `combined_score` of a valid `solution` at the stage `search`.
population/admit, reject, evict, migrate, replicate, partition, update_frontier
    The candidate is an input. `decision`, `reason`, `source_location`, `destination_location`,
    `new_best`. A candidate judged invalid at the stage `search` is never admitted or selected.
    `migrate` has both locations, may create the copy, and causes an `evaluation/reuse`.
adaptation/trigger, update, activate, retain, restore
    `target`, `reason`, `state_changed`.
memory/write
    `memory_name`, `entry_type`, `content`.
agent/start, agent/complete
    Both: `session_id`, `agent_name`. `complete`, in any status: `exit_code`, `turns`, `usage`,
    `native_trace` (from `store_artifact`), `native_trace_format`.

Siblings from one call share their parent and `call_id`. The `extensions` of their proposals hold
`response_index` and `response_count`; those of their admissions also `batch_rank` and
`batch_selected`. A valid sibling that is not kept gets a `population/reject` with
`admission: {"status": "rejected", "verdict": "not_selected"}` in its details.
"""

from evostudy.pipeline.etif._errors import EtifError, InvalidTrajectory, UnsupportedSchema
from evostudy.pipeline.etif._export import export_etif, run_dir_to_etif
from evostudy.pipeline.etif._files import (
    ARTIFACTS_FOLDER,
    DOCUMENT_FILE,
    STREAM_FILE,
    TOOL_LEDGER_FILE,
)
from evostudy.pipeline.etif._final import encode_final_evaluation
from evostudy.pipeline.etif._model import (
    AgentSession,
    Artifact,
    Candidate,
    Component,
    EntityRef,
    EvaluationResult,
    Event,
    EventError,
    EventRow,
    EventType,
    EvolutionaryTrajectory,
    Provenance,
    Run,
    Segment,
    Status,
    StatusCounts,
    Summary,
    Tooling,
    Usage,
    candidate_ref,
    new_candidate,
)
from evostudy.pipeline.etif._schema import json_schema
from evostudy.pipeline.etif._sources import SOURCE_FILES, is_companion
from evostudy.pipeline.etif._stream import read_rows
from evostudy.pipeline.etif._timeline import EventFields
from evostudy.pipeline.etif._validation import problems_by_file, validate_etif
from evostudy.pipeline.etif._writer import TrajectoryWriter

__all__ = [
    "ARTIFACTS_FOLDER",
    "DOCUMENT_FILE",
    "SOURCE_FILES",
    "STREAM_FILE",
    "TOOL_LEDGER_FILE",
    "AgentSession",
    "Artifact",
    "Candidate",
    "Component",
    "EntityRef",
    "EtifError",
    "EvaluationResult",
    "Event",
    "EventError",
    "EventFields",
    "EventRow",
    "EventType",
    "EvolutionaryTrajectory",
    "InvalidTrajectory",
    "Provenance",
    "Run",
    "Segment",
    "Status",
    "StatusCounts",
    "Summary",
    "Tooling",
    "TrajectoryWriter",
    "UnsupportedSchema",
    "Usage",
    "candidate_ref",
    "encode_final_evaluation",
    "export_etif",
    "is_companion",
    "json_schema",
    "new_candidate",
    "problems_by_file",
    "read_rows",
    "run_dir_to_etif",
    "validate_etif",
]
