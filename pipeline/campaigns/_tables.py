"""The snapshot and the three tables, all derived from the journals."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from evostudy.pipeline.campaigns._archive import AGENT_LOG, ARCHIVE, PROPOSAL_LOG, Archive
from evostudy.pipeline.campaigns._records import Candidate, Exchange
from evostudy.pipeline.results import write_table
from evostudy.pipeline.storage import write_whole

Row = dict[str, Any]

ARTIFACTS = {
    "archive_jsonl": ARCHIVE,
    "archive_json": "archive.json",
    "archive_csv": "archive.csv",
    "proposal_log": PROPOSAL_LOG,
    "agent_log": AGENT_LOG,
    "promotions": "promotions.csv",
    "convergence": "convergence.csv",
}
_WORK = ("requested_evaluations", "actual_evaluations", "worker_seconds")
_ARCHIVE_COLUMNS = (
    *("accepted_index", "structure_key", "variant_key", "niche", "strategy", "evaluation_found"),
    *("objective_l0", "constraint_l0", "estimated_score_l0", *_WORK),
    *("l1_promoted", "l1_threshold_passed", "l1_score", "surrogate_gap", "decision_l0"),
)
_PROMOTION_COLUMNS = (
    *("variant_key", "l0_estimated_score", "l1_score", "surrogate_gap", "l1_threshold_passed"),
    *("failure", *_WORK, "role", "violation", "threshold"),
)
_CONVERGENCE_COLUMNS = (
    *("accepted_candidates", "best_l0", "best_l1", "l1_promotions", "niches"),
    *("cumulative_worker_seconds", "evaluations", "elapsed_seconds", "best_quality"),
)


def write_tables(archive: Archive, threshold: float | None) -> None:
    candidates = list(archive.candidates.values())
    snapshot = msgspec.json.format(msgspec.json.encode({"results": candidates}), indent=1)
    write_whole(archive.folder / ARTIFACTS["archive_json"], snapshot + b"\n")
    tables = {
        "archive_csv": (_ARCHIVE_COLUMNS, list(map(_archive_row, candidates))),
        "promotions": (_PROMOTION_COLUMNS, list(_promotion_rows(candidates, threshold))),
        "convergence": (convergence_columns(archive), list(_convergence_rows(archive))),
    }
    for role, (fixed, rows) in tables.items():
        names = dict.fromkeys([*fixed, *(name for row in rows for name in row)])
        columns = {name: [_as_cell(row.get(name)) for row in rows] for name in names}
        write_table(archive.folder / ARTIFACTS[role], columns)


def convergence_columns(archive: Archive) -> list[str]:
    """What was spent on a language model has columns only where one answered."""
    is_paid = any(exchange.response.usage for exchange in archive.exchanges)
    return [*_CONVERGENCE_COLUMNS, *(("model_calls", "tokens", "dollars") if is_paid else ())]


def total[Number: (int, float)](parts: Iterable[Number | None]) -> Number | None:
    """A sum with an unknown part is unknown."""
    listed = list(parts)
    known = [part for part in listed if part is not None]
    return sum(known) if len(known) == len(listed) else None


def seconds_spent(archive: Archive) -> float:
    """On L0, on L1 and in waiting for a model."""
    levels = [level for found in archive.candidates.values() for level in (found.l0, found.l1)]
    waits = sum(exchange.latency_seconds for exchange in archive.exchanges)
    return waits + sum(level.worker_seconds or 0.0 for level in levels if level)


def _archive_row(candidate: Candidate) -> Row:
    l0 = candidate.l0
    return l0.metrics | {
        "accepted_index": candidate.accepted_index,
        "structure_key": candidate.structure_key,
        "variant_key": candidate.variant_key,
        "niche": l0.niche,
        "strategy": candidate.strategy,
        "evaluation_found": l0.objective is not None,
        "objective_l0": l0.objective,
        "constraint_l0": l0.constraint,
        "estimated_score_l0": candidate.l0_score,
        **{name: getattr(l0, name) for name in _WORK},
        "l1_promoted": candidate.l1 is not None,
        "l1_threshold_passed": candidate.l1_score is not None,
        "l1_score": candidate.l1_score,
        "surrogate_gap": candidate.surrogate_gap,
        "decision_l0": f"[{';'.join(map(repr, l0.x))}]",
    }


def _promotion_rows(candidates: list[Candidate], threshold: float | None) -> Iterator[Row]:
    promoted = [(candidate, candidate.l1) for candidate in candidates if candidate.l1]
    for candidate, l1 in sorted(promoted, key=lambda pair: pair[1].after_candidates):
        yield l1.metrics | {
            "variant_key": candidate.variant_key,
            "l0_estimated_score": candidate.l0_score,
            "l1_score": candidate.l1_score,
            "surrogate_gap": candidate.surrogate_gap,
            "l1_threshold_passed": l1.threshold_passed,
            **{name: getattr(l1, name) for name in ("failure", *_WORK, "role", "violation")},
            "threshold": threshold,
        }


def _convergence_rows(archive: Archive) -> Iterator[Row]:
    """A row for each candidate, once any promotions that followed it are done."""
    promoted: dict[int, list[Candidate]] = defaultdict(list)
    calls: dict[int, list[Exchange]] = defaultdict(list)
    for found in archive.candidates.values():
        if found.l1:
            promoted[found.l1.after_candidates].append(found)
    for exchange in archive.exchanges:
        calls[exchange.request.accepted_candidates + 1].append(exchange)

    row: Row = {"best_l0": None, "best_l1": None}
    niches: set[str | None] = set()
    has_spending = "dollars" in convergence_columns(archive)
    for number, found in enumerate(archive.candidates.values(), 1):
        refined, asked = promoted[number], calls[number]
        seconds = [found.l0.worker_seconds, *(one.l1.worker_seconds for one in refined if one.l1)]
        added: dict[str, list[Any]] = {
            "l1_promotions": [len(refined)],
            "cumulative_worker_seconds": seconds,
            "evaluations": [found.l0.actual_evaluations],
            "elapsed_seconds": [*seconds, *(call.latency_seconds for call in asked)],
        }
        if has_spending:
            added["model_calls"] = [len(asked)]
            added["tokens"] = [call.response.spent.total_tokens for call in asked]
            added["dollars"] = [call.response.spent.cost_usd for call in asked]
        niches.add(found.l0.niche)
        best_l1 = _best([row["best_l1"], *(one.l1_score for one in refined)])
        row = {name: total([row.get(name, 0), *parts]) for name, parts in added.items()} | {
            "accepted_candidates": number,
            "best_l0": _best([row["best_l0"], found.l0_score]),
            "best_l1": best_l1,
            "niches": len(niches) - (None in niches),
            "best_quality": None if best_l1 is None else -best_l1,
        }
        yield row


def _best(scores: list[float | None]) -> float | None:
    return max((score for score in scores if score is not None), default=None)


def _as_cell(value: object) -> object:
    """A model may write a structure that a spreadsheet would run as a formula."""
    is_formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value
