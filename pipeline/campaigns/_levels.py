"""Judges one structure at L0 or at L1, and counts the work."""

import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from random import Random

import msgspec
import numpy as np

from evostudy.native.calls import now
from evostudy.native.costs import INFEASIBLE, INVALID, VIOLATION_SCALE
from evostudy.pipeline.campaigns._records import Candidate, Promotion, Tuning
from evostudy.pipeline.campaigns._stages import divide, parse_stages
from evostudy.pipeline.methods import Budget
from evostudy.pipeline.optimizers.retry import Retry, RetryPlan
from evostudy.pipeline.problems.structures import L0, L1, Meter, OutOfBudget, StructureModel


class Tuner:
    """L0, with the same evaluations for every structure. Making one compiles its optimizers."""

    def __init__(self, model: StructureModel, l0: L0, evaluations: int, root: Path) -> None:
        self._model, self._evaluations, self._root = model, evaluations, root
        self._stages = parse_stages(l0)
        self._caps = divide(evaluations, l0, self._stages)
        if min(map(min, self._caps)) < 1:
            raise ValueError(
                f"{evaluations} evaluations a candidate are too few for {l0.retries} retries of "
                f"{len(self._stages)} optimizers; raise budget.evaluations or lower 'candidates'"
            )
        for stage in self._stages:
            stage.optimizer.prepare(root)

    def tune(self, structure: str, seed: int, seconds: float) -> Tuning:
        """The result depends on the seed and the structure alone, so all arms see the same."""
        began = now()
        searches = self._search(structure, Random(f"{seed}/{structure}"), began + seconds)
        best = min(searches, key=lambda search: search.cost)
        x, is_found = np.array(best.record.x), best.record.feasible
        violation = best.cost / VIOLATION_SCALE if best.cost >= INFEASIBLE else 0.0
        return Tuning(
            objective=best.record.y,
            constraint=violation if best.cost < INVALID else None,
            x=best.record.x,
            niche=str(self._model.niche(structure, x.copy())) if is_found else None,
            metrics=_plain(self._model.metrics(structure, x.copy())) if is_found else {},
            requested_evaluations=self._evaluations,
            actual_evaluations=sum(search.record.actual_evaluations for search in searches),
            worker_seconds=now() - began,
        )

    def _search(self, structure: str, rng: Random, deadline: float) -> list[Retry]:
        proxy, searches = self._model.proxy(structure).load(), []
        for caps in self._caps:
            start = None
            for stage, cap in zip(self._stages, caps, strict=True):
                seed, budget = rng.getrandbits(53), Budget(evaluations=cap)
                plan = RetryPlan(stage.optimizer, self._root, seed, budget, "", deadline)
                searches.append(search := plan.run(replace(proxy, start=start), 0))
                if now() > deadline:
                    return searches
                start = np.array(search.record.x) if search.record.valid else None
        return searches


def refine(model: StructureModel, candidate: Candidate, l1: L1, seconds: float) -> Promotion:
    """Complete a candidate's promotion. A solver that breaks down fails only this refinement."""
    assert candidate.l1 is not None
    began, meter, promotion = (
        now(),
        Meter(l1.evaluations, seconds),
        msgspec.structs.replace(candidate.l1),
    )
    try:
        found = model.refine(candidate.variant_key, np.array(candidate.l0.x), meter)
        objective, violation = _finite(found.objective), _finite(found.violation)
        x, metrics = [float(number) for number in found.x], _plain(found.metrics)
    except OutOfBudget:
        promotion.failure = "budget_exhausted"
    except Exception as error:
        promotion.failure = " ".join(f"{type(error).__name__}: {error!s:.500}".split())
    else:
        promotion.objective, promotion.violation, promotion.metrics = objective, violation, metrics
        if objective is None or violation is None or not all(map(math.isfinite, x)):
            promotion.failure = "not_finite"
        else:
            promotion.x, promotion.threshold_passed = x, violation <= l1.threshold
            promotion.failure = None if promotion.threshold_passed else "above_threshold"
    promotion.actual_evaluations, promotion.worker_seconds = meter.evaluations, now() - began
    return promotion


def _plain(metrics: Mapping[str, float]) -> dict[str, float | None]:
    return {str(name): _finite(value) for name, value in metrics.items()}


def _finite(number: float) -> float | None:
    return float(number) if math.isfinite(number) else None
