"""ETIF at scale: validating beside `json.load`, and the memory of an export.

Run as `python -m benchmarks.etif`. The export needs about 4 GB of temporary disk space.
"""

import argparse
import gc
import json
import multiprocessing
import random
import resource
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from evostudy.pipeline.etif import (
    Component,
    EvaluationResult,
    EventType,
    TrajectoryWriter,
    Usage,
    candidate_ref,
    export_etif,
    new_candidate,
    validate_etif,
)

VALIDATION_TARGET = 1.0
MEMORY_TARGET_MB = 500
WORKLOADS = {
    # A program's text, and tool calls per model call. A prompt shows three programs.
    "bare": ("x = 1\n", 0),
    "prompts": ('radius[i] = min(gap, "wall")  # shrink\n' * 20, 0),
    "tools, non-ASCII": ("r = 2 * π  # 半径\n" * 20, 2),
}


def record(folder: Path, events: int, program: str, tool_calls: int) -> None:
    """A run of at least `events` events, in which one child in ten is invalid."""
    generator, population = random.Random(0), ["c0"]
    with TrajectoryWriter(folder) as journal:
        journal.emit("run", "start", details={"run_id": "benchmark"})
        seed = new_candidate("c0", program, generation=0)
        journal.emit("proposal", "initialize", new_candidates=[seed])
        while journal.event_count < events:
            name, valid = f"c{journal.event_count}", generator.random() < 0.9
            verdict = EvaluationResult(valid, {"combined_score": generator.random()})
            record_step(journal, generator.choice(population), name, program, tool_calls, verdict)
            if valid:
                population.append(name)


def record_step(
    journal: TrajectoryWriter,
    parent: str,
    name: str,
    program: str,
    tool_calls: int,
    verdict: EvaluationResult,
) -> None:
    iteration = journal.event_count

    def emit(
        kind: EventType, action: str, causes: list[str], details: dict[str, Any], **more: Any
    ) -> list[str]:
        row = journal.emit(
            kind,
            action,
            iteration=iteration,
            component=Component(kind, "Benchmark"),
            caused_by_event_ids=causes,
            details=details,
            **more,
        )
        return [row.event_id]

    parents, subject = [candidate_ref(parent, "parent")], [candidate_ref(name, "subject")]
    chosen = emit("selection", "select", [], {"parent_candidate_id": parent}, inputs=parents)
    usage = Usage(900, 100, 1000, 0.001)
    reply = {"call_id": name, "prompt": program * 3, "response": program, "usage": usage}
    call = emit("model_call", "generate", chosen, reply)
    evidence = list(call)
    for index in range(1, tool_calls + 1):
        attempt = {"model_call_id": name, "call_index": index, "round": index, "result": "42"}
        evidence += emit("tool", "execute", call, attempt)
    child = new_candidate(name, program, generation=1, parent_ids=[parent])
    made = emit("proposal", "mutate", evidence, {}, inputs=parents, new_candidates=[child])
    scored = emit(
        "evaluation",
        "evaluate",
        made,
        {"evaluation_stage": "search", "result": verdict},
        inputs=subject,
    )
    emit("population", "admit" if verdict.is_valid else "reject", scored, {}, inputs=subject)


def cpu_seconds(work: Callable[[Path], object], file: Path) -> float:
    """Freeing the result is left out, which favours `json.load`."""
    gc.collect()
    start = time.process_time()
    result = work(file)
    seconds = time.process_time() - start
    del result
    return seconds


def load(file: Path) -> object:
    with file.open(encoding="utf-8") as text:
        return json.load(text)


def validate(file: Path) -> None:
    if problems := validate_etif(file):
        raise SystemExit(problems[0])


def compare_validation(label: str, events: int, repeats: int) -> bool:
    with TemporaryDirectory() as name:
        folder, file = Path(name), Path(name, "etif.json")
        record(folder, events, *WORKLOADS[label])
        export_etif(folder, file)
        pairs = [(cpu_seconds(validate, file), cpu_seconds(load, file)) for _ in range(repeats)]
        megabytes = file.stat().st_size / 1e6
    ours = statistics.median(pair[0] for pair in pairs)
    theirs = statistics.median(pair[1] for pair in pairs)
    print(
        f"validate {events:,} events ({label}, {megabytes:.0f} MB): {ours:.2f} s, json.load "
        f"{theirs:.2f} s, ratio {ours / theirs:.2f} (target: at most {VALIDATION_TARGET})"
    )
    return ours / theirs <= VALIDATION_TARGET


def export_alone(folder: Path) -> tuple[float, float]:
    """CPU seconds, and the peak resident megabytes of this whole process."""
    seconds = cpu_seconds(lambda file: export_etif(folder, file), folder / "etif.json")
    unit = 1 if sys.platform == "darwin" else 1024
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def measure_export(events: int) -> bool:
    # A child inherits its parent's peak on Linux, so this process must still be small.
    context = multiprocessing.get_context("spawn")
    with (
        TemporaryDirectory() as name,
        ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool,
    ):
        pool.submit(record, Path(name), events, *WORKLOADS["prompts"]).result()
        seconds, peak = pool.submit(export_alone, Path(name)).result()
        size = Path(name, "etif.json").stat().st_size / 1e6
    print(
        f"export {events:,} events ({size:.0f} MB) in {seconds:.1f} s: peak memory {peak:.0f} MB "
        f"(target: under {MEMORY_TARGET_MB})"
    )
    return peak < MEMORY_TARGET_MB


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--export-events", type=int, default=1_000_000)
    parser.add_argument("--validate-events", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    met = [measure_export(options.export_events)]
    met += [
        compare_validation(label, options.validate_events, options.repeats) for label in WORKLOADS
    ]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
