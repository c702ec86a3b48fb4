"""A run of a method that returns a set: one search, then validation and the run's files."""

import math
from functools import cache

import numpy as np

from evostudy.native.calls import now
from evostudy.pipeline.methods import RunRequest
from evostudy.pipeline.optimizers._retry import retry_seed
from evostudy.pipeline.optimizers.search import Search
from evostudy.pipeline.optimizers.sets._collection import Collection, cells
from evostudy.pipeline.optimizers.sets._methods import SetMethod
from evostudy.pipeline.problems.numeric import Descriptor, NumericProblem, Objective, Outputs
from evostudy.pipeline.problems.numeric.loaded import LoadedProblem
from evostudy.pipeline.results import Outcome, encode_table

_REHEARSED_EVALUATIONS = 200
"""More than any first population, by default."""


def run_set_method(method: SetMethod, request: RunRequest) -> Outcome:
    """The whole of `SetMethod.run`."""
    assert isinstance(request.problem, NumericProblem)
    problem = request.problem.load(request.root)
    _rehearse(type(method))
    method.prepare(problem)
    request.start_clock()  # A probe can hang like any other call.
    problem = problem.probed()
    collection, began = _search(method, request, problem)
    if problem.compiled:
        members = collection.members()
        best = members.points[np.argsort(members.costs)[: problem.shortlist]]
        if doubt := problem.compiled.audit(problem, best):
            # Only a function without side effects is compiled, so starting over leaves no trace.
            collection, began = _search(method, request, problem.interpreted(doubt))
    # Half of the grace period is left for writing the files.
    seconds = (request.budget.wall_seconds or math.inf) + request.budget.grace_seconds / 2
    outcome = collection.outcome(request, began, began + seconds)
    outcome.details["parameters"] = method.resolved(len(problem.lower))
    return outcome


def _search(
    method: SetMethod, request: RunRequest, problem: LoadedProblem
) -> tuple[Collection, float]:
    """What the search collected, and when it began."""
    request.start_clock()
    budget, began = request.budget, now()
    assert budget.evaluations is not None
    search = Search(
        problem,
        retry_seed(request.seed, 0),
        budget.evaluations,
        root=request.root,
        overshoot=method.overshoot(len(problem.lower)),
        target=budget.target,
        deadline=began + (budget.wall_seconds or math.inf),
    )
    try:
        return method.collect(search), began
    finally:
        search.raise_any_error()


@cache
def _rehearse(kind: type[SetMethod]) -> None:
    """Run a method on a toy, which loads or compiles its kernels before any clock starts."""
    outputs = Outputs(
        objectives=(Objective("a"), Objective("b")), descriptors=(Descriptor("c", 0, 1),)
    )
    toy = LoadedProblem(lower=np.zeros(3), upper=np.ones(3), evaluate=np.array, outputs=outputs)
    kind().collect(Search(toy, 0, _REHEARSED_EVALUATIONS))
    encode_table({"loads_arrow": cells(np.zeros(1))})
