"""The manifest's account of a campaign."""

from collections import Counter
from typing import Any

import msgspec

from evostudy.pipeline.campaigns._archive import Archive
from evostudy.pipeline.campaigns._methods import AgentCampaign, Campaign
from evostudy.pipeline.campaigns._records import EventKind
from evostudy.pipeline.campaigns._tables import ARTIFACTS, convergence_columns, total, write_tables
from evostudy.pipeline.methods import RunRequest
from evostudy.pipeline.problems.structures import StructureProblem
from evostudy.pipeline.redaction import redact
from evostudy.pipeline.results import Best, Outcome, ResultError, Status, Usage, Winner

_REJECTIONS: dict[EventKind, str] = {
    "grammar_invalid": "invalid_proposals",
    "duplicate_variant": "duplicate_variants",
    "structure_variant_cap": "structure_cap_rejections",
    "diversity_rejected": "diversity_rejections",
    "transport_failed": "transport_failures",
}


def conclude(
    method: Campaign, request: RunRequest, archive: Archive, status: Status, reason: str
) -> Outcome:
    """Write the tables, and choose the winner. Only a pass at L1 is a feasible result."""
    problem = request.problem
    assert isinstance(problem, StructureProblem)
    write_tables(archive, problem.l1.threshold if problem.l1 else None)
    usage, passed = _usage(archive), archive.passed()
    budget = _budget(archive, usage)
    outcome = Outcome(
        status=status,
        termination_reason=reason,
        formulation="structure_search",
        actual_evaluations=budget["l0_actual_evaluations"],
        known_evaluations_lower_bound=budget["l0_actual_evaluations"],
        feasible_results=len(passed),
        artifacts=dict(ARTIFACTS),
        convergence_metrics=convergence_columns(archive)[1:],
        usage=usage,
        details={
            "strategy": method.strategy,
            "maximum_level": "l1" if problem.l1 else "l0",
            "configuration": redact(_configuration(method, request, problem)),
            "agent": _agent(method, archive),
            "budget": budget,
        },
    )
    if passed:
        l0, l1 = passed[0].l0, passed[0].l1
        assert l1 is not None
        outcome.best = Best(l1.x, l1.objective or 0.0)
        outcome.winner = Winner(
            l0.objective or 0.0, l1.objective, l0.x + l1.x, passed[0].variant_key
        )
    return outcome


def salvage(method: Campaign, request: RunRequest) -> Outcome:
    """What the journals of a killed run prove."""
    try:
        archive = Archive.open(request.folder)
    except (ResultError, msgspec.DecodeError) as error:
        runner = {"journal_error": str(error)}
        return Outcome(status="failed", termination_reason="killed", runner=runner)
    outcome = conclude(method, request, archive, "interrupted", "killed")
    budget = outcome.details["budget"]
    if budget["l1_worker_seconds"] is not None:  # It was not in L1, so it may have been in L0.
        budget.update(l0_actual_evaluations=None, l0_worker_seconds=None)
    return outcome


def _configuration(
    method: Campaign, request: RunRequest, problem: StructureProblem
) -> dict[str, Any]:
    """All that is needed to run the campaign again, with every default filled in."""
    settings, l1 = msgspec.to_builtins(problem), problem.l1
    return {
        "strategy": method.strategy,
        "root_seed": request.seed,
        "accepted_candidates": problem.candidates,
        "patience": method.patience,
        "limits": msgspec.to_builtins(request.budget),
        "grammar": {key: settings[key] for key in ("model", "parameters", "diversity")},
        "inner_budget": settings["l0"],
        "promotion": l1 and {"every": l1.every, "control_rate": l1.control_rate},
        "refinement": l1 and {"evaluations": l1.evaluations, "threshold": l1.threshold},
        "agent": msgspec.to_builtins(method).get("model"),
        "results": ".",
    }


def _agent(method: Campaign, archive: Archive) -> dict[str, Any] | None:
    if not isinstance(method, AgentCampaign):
        return None
    return {
        "transport": method.model.__struct_config__.tag,
        "models": sorted({exchange.response.model for exchange in archive.exchanges}),
        "is_language_model": any(exchange.response.usage for exchange in archive.exchanges),
    }


def _usage(archive: Archive) -> Usage | None:
    spent = [usage for exchange in archive.exchanges if (usage := exchange.response.usage)]
    if not spent:
        return None
    return Usage(
        model_calls=len(spent),
        input_tokens=total(usage.prompt_tokens for usage in spent),
        output_tokens=total(usage.completion_tokens for usage in spent),
        dollars=total(usage.cost_usd for usage in spent),
    )


def _budget(archive: Archive, usage: Usage | None) -> dict[str, Any]:
    candidates, kinds = archive.candidates.values(), Counter(event.kind for event in archive.events)
    tunings = [candidate.l0 for candidate in candidates]
    promotions = [candidate.l1 for candidate in candidates if candidate.l1]
    rejections = {name: kinds[kind] for kind, name in _REJECTIONS.items()}
    return {
        "proposal_attempts": len(candidates) + sum(rejections.values()),
        "accepted_candidates": len(candidates),
        **rejections,
        "repair_calls": sum(exchange.repair for exchange in archive.exchanges),
        "agent_calls": len(archive.exchanges),
        "agent_input_tokens": usage.input_tokens if usage else 0,
        "agent_output_tokens": usage.output_tokens if usage else 0,
        "cache_hits": sum(candidate.cache_hit for candidate in candidates),
        "niches": len(archive.elites()),
        "l1_promotions": len(promotions),
        "l1_threshold_passed": len(archive.passed()),
        **{
            f"{level}_{name}": total(getattr(result, name) for result in results)
            for level, results in (("l0", tunings), ("l1", promotions))
            for name in ("requested_evaluations", "actual_evaluations", "worker_seconds")
        },
    }
