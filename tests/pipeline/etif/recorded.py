"""Small runs, recorded through the public writer."""

import json

from evostudy.pipeline.etif import (
    Component,
    EvaluationResult,
    EventError,
    Provenance,
    StatusCounts,
    Tooling,
    TrajectoryWriter,
    Usage,
    candidate_ref,
    new_candidate,
)

LARGE_PAGE = "é" * 9000
TOOLING = Tooling(
    enabled=True,
    available_tools=["web_search", "code_execution"],
    round_count=2,
    max_rounds=4,
    llm_round_count=3,
    call_count=2,
    status_counts=StatusCounts(completed=1, failed=1),
    successful_call_count=1,
    failed_call_count=1,
    llm_duration_seconds=1.0,
    tool_duration_seconds=0.5,
    error_count=0,
    errors=[],
)


def propose(journal, name, parents=(), causes=(), action="mutate", **fields):
    return journal.emit(
        "proposal",
        action if parents else "initialize",
        event_id=f"propose_{name}",
        caused_by_event_ids=causes,
        inputs=[candidate_ref(parent, "parent") for parent in parents],
        new_candidates=[
            new_candidate(
                name, f"# {name}\n", generation=len(parents), parent_ids=list(parents), **fields
            )
        ],
    )


def evaluate(journal, name, score, valid=True, stage="search", action="evaluate"):
    return journal.emit(
        "evaluation",
        action,
        event_id=f"{stage}_{name}",
        component=Component("evaluator", "Scorer"),
        inputs=[candidate_ref(name, "subject")],
        details={
            "evaluation_stage": stage,
            "result": EvaluationResult(valid, {"combined_score": score, "note": "text"}),
        },
    )


def decide(journal, action, name):
    inputs = [candidate_ref(name, "subject")]
    journal.emit("population", action, event_id=f"{action}_{name}", inputs=inputs)


def call_tool(journal, result="found", **fields):
    return journal.emit(
        "tool", "execute", details={"tool_name": "shell", "result": result}, **fields
    )


def record_run(folder):
    """Every kind of event, over two processes. The best valid solution is `child`, at -1."""
    identity = {"run_id": "r1", "scaffold": "any_name", "task": "pack", "model": "m", "seed": 7}
    with TrajectoryWriter(folder) as journal:
        journal.emit(
            "run", "start", details=identity | {"provenance": Provenance(config_sha256="ab")}
        )
        propose(journal, "seed")
        evaluate(journal, "seed", -3.0)
        decide(journal, "admit", "seed")
        journal.emit(
            "selection",
            "select",
            event_id="select",
            iteration=1,
            inputs=[candidate_ref("seed", "parent")],
            details={"parent_candidate_id": "seed", "inspiration_candidate_ids": []},
        )
        journal.emit(
            "model_call",
            "generate",
            event_id="call",
            caused_by_event_ids=["select"],
            details={"call_id": "c1", "usage": Usage(100, 20, 120, 0.25), "tooling": TOOLING},
        )
        journal.emit(
            "tool",
            "execute",
            event_id="search",
            caused_by_event_ids=["call"],
            details={"model_call_id": "c1", "call_index": 1, "round": 1, "result": LARGE_PAGE},
        )
        journal.emit(
            "tool",
            "execute",
            event_id="code",
            status="failed",
            error=EventError("SandboxUnavailable", "no sandbox"),
            caused_by_event_ids=["call"],
            details={"model_call_id": "c1", "call_index": 2, "round": 2, "arguments": [1]},
        )
        for name, score, valid in [("child", -1.0, True), ("cheat", 99.0, False)]:
            propose(journal, name, ["seed"], ["call", "search", "code"])
            evaluate(journal, name, score, valid)
            decide(journal, "admit" if valid else "reject", name)
        journal.snapshot_tools(folder / "checkpoints/checkpoint_1")
        journal.emit("checkpoint", "save", details={"path": "checkpoints/checkpoint_1"})

    with TrajectoryWriter(folder) as journal:
        journal.emit("run", "resume", event_id="resume")
        journal.emit(
            "population",
            "migrate",
            event_id="migrate",
            inputs=[candidate_ref("child", "source")],
            new_candidates=[new_candidate("copy", "# child\n", generation=1, parent_ids=["child"])],
            details={"source_location": {"island": 0}, "destination_location": {"island": 1}},
        )
        evaluate(journal, "copy", -1.0, action="reuse")
        propose(journal, "cross", ["seed", "child"], action="crossover")
        journal.emit(
            "evaluation",
            "evaluate",
            event_id="crash",
            status="failed",
            error=EventError("ScorerCrash", "signal 9"),
            inputs=[candidate_ref("cross", "subject")],
            details={"evaluation_stage": "search", "result": None},
        )
        journal.emit("evaluation", "evaluate", status="skipped", details={"reason": "no_diff"})
        journal.emit(
            "selection", "select", event_id="again", details={"parent_candidate_id": "child"}
        )
        propose(journal, "policy", candidate_type="search_strategy")
        evaluate(journal, "policy", 50.0)
        journal.emit("adaptation", "activate", evolution_track="strategy")
        journal.emit("memory", "write", details={"content": "a note"})
        journal.emit("agent", "start", details={"session_id": "s1", "agent_name": "coder"})
        receipt = {
            "session_id": "s1",
            "exit_code": 0,
            "usage": Usage(1, 2, 3, 0.5),
            "native_trace": journal.store_artifact(b"transcript"),
        }
        journal.emit("agent", "complete", details=receipt)
        evaluate(journal, "seed", 10.0, stage="validation")
        journal.emit(
            "run",
            "complete",
            event_id="done",
            outputs=[candidate_ref("child", "winner")],
            details={"reason": "evaluations"},
        )
    return folder


def read_lines(file):
    return [json.loads(line) for line in file.read_bytes().splitlines()]


def write_lines(file, rows):
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return file
