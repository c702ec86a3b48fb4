"""One independent search, from its seed to its record."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from evostudy.native.calls import now
from evostudy.native.compiling import Floats
from evostudy.native.costs import INFEASIBLE, INVALID
from evostudy.native.draws import split_mix
from evostudy.native.meter import Stop
from evostudy.pipeline.methods import Budget
from evostudy.pipeline.optimizers._journal import RetryRecord, retry_cap
from evostudy.pipeline.optimizers._optimizer import Optimizer
from evostudy.pipeline.optimizers.search import Search, SearchOver
from evostudy.pipeline.problems.numeric.loaded import LoadedProblem


@dataclass(frozen=True)
class Retry:
    """What a search found. Its evaluations count from its own beginning."""

    record: RetryRecord
    stop: Stop
    cost: float
    improvements: Floats
    shortlist: Floats
    work: Floats
    invalid: int
    clipped: int
    checkpoints: Floats
    candidates: list[Floats]
    draws: dict[bytes, int]


@dataclass(frozen=True)
class RetryPlan:
    """What the retries of one run have in common."""

    optimizer: Optimizer
    root: Path
    seed: int
    budget: Budget
    spec_digest: str
    deadline: float

    def run(
        self,
        problem: LoadedProblem,
        retry_id: int,
        delegate: Callable[[Floats, float], Floats] | None = None,
    ) -> Retry:
        """Search once. Only the first retry begins exactly at the problem's start."""
        began = now()
        seed = retry_seed(self.seed, retry_id)
        from_start = problem.start is not None and retry_id == 0
        if not from_start and problem.start is not None and problem.start_spread is None:
            problem = replace(problem, start=None)
        search = Search(
            problem,
            seed,
            retry_cap(self.budget, self.optimizer.retries, retry_id),
            root=self.root,
            overshoot=self.optimizer.overshoot(len(problem.lower)),
            target=self.budget.target,
            deadline=self.deadline,
            delegate=delegate,
        )
        try:
            with contextlib.suppress(SearchOver):
                if from_start:
                    search.costs(problem.starts)
                if search.remaining:
                    self.optimizer.search(search)
        finally:
            search.raise_any_error()

        cost = float(search.tally["best"])
        record = RetryRecord(
            retry_id=retry_id,
            run_seed=seed,
            spec_digest=self.spec_digest,
            initialization="uniform" if problem.start is None else "start",
            x=search.best_point.tolist() if cost < INVALID else [],
            y=cost if cost < INFEASIBLE else None,
            actual_evaluations=search.evaluations,
            elapsed_seconds=now() - began,
            valid=cost < INVALID,
            feasible=cost < INFEASIBLE,
        )
        shortlist = search.shortlist[search.shortlist[:, 0] < INFEASIBLE]
        return Retry(
            record,
            search.stop,
            cost,
            search.improvements(),
            shortlist,
            search.work,
            invalid=int(search.tally["invalid"]),
            clipped=int(search.tally["clipped"]),
            checkpoints=search.checkpoints(),
            candidates=search.candidates,
            draws=search.draws.origins() if search.draws else {},
        )


def retry_seed(seed: int, retry_id: int) -> int:
    """The seed that the native job profile gives a retry."""
    return split_mix(seed ^ 0xA0761D6478BD642F ^ retry_id * 0xE7037ED1A0B428DB)


@cache
def rehearse(kind: type[Optimizer] | None) -> None:
    """Run the meter, and an optimizer if given, on a toy, which loads or compiles their kernels."""
    search = Search(LoadedProblem(lower=-np.ones(2), upper=np.ones(2), evaluate=np.sum), 0, 5)
    search.cost(search.starting_points(1)[0])
    search.costs(search.starting_points(1))
    if kind is not None:
        with contextlib.suppress(SearchOver):
            kind().search(search)
