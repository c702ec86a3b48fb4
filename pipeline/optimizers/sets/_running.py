"""A run of a method that returns a set: one search, then validation and the run's files."""

import math
from functools import cache

import numpy as np

from evostudy.native.calls import now
from evostudy.pipeline.methods import RunRequest
from evostudy.pipeline.optimizers._candidates import check_size
from evostudy.pipeline.optimizers._crew import Crew
from evostudy.pipeline.optimizers._crew_member import Brief
from evostudy.pipeline.optimizers.retry import retry_seed
from evostudy.pipeline.optimizers.search import Search
from evostudy.pipeline.optimizers.sets._collection import Collection, cells
from evostudy.pipeline.optimizers.sets._methods import SetMethod
from evostudy.pipeline.problems.numeric import Descriptor, NumericProblem, Objective, Outputs
from evostudy.pipeline.problems.numeric.loaded import LoadedProblem
from evostudy.pipeline.results import Outcome, encode_table
from evostudy.pipeline.user_code import note_search

_REHEARSED_EVALUATIONS = 200
"""More than any method's default first population."""


def run_set_method(method: SetMethod, request: RunRequest) -> Outcome:
    """The whole of `SetMethod.run`."""
    assert isinstance(request.problem, NumericProblem)
    problem = request.problem.load(request.root)
    check_size(problem, request.budget)
    _rehearse(type(method))
    method.prepare_for(problem)
    collection, crew = _search(method, request, problem)
    problem, members = collection.problem, collection.members()
    best = members.points[np.argsort(members.costs)[: problem.shortlist]]
    if problem.compiled and (doubt := problem.compiled.audit(problem, best)):
        # Only a function without side effects is compiled, so starting over leaves no trace.
        collection, crew = _search(method, request, problem.interpreted(doubt))
    outcome = collection.outcome(request)
    outcome.workers = crew.size
    outcome.details |= {**crew.details, "parameters": method.resolved(len(problem.lower))}
    return outcome


def _search(
    method: SetMethod, request: RunRequest, problem: LoadedProblem
) -> tuple[Collection, Crew]:
    budget = request.budget
    assert isinstance(request.problem, NumericProblem)
    assert budget.evaluations is not None
    with Crew(Brief(request.problem, method, request.root, request.seed)) as crew:
        request.start_clock()  # A probe can hang like any other call.
        problem = problem.probed()
        request.start_clock()
        search = Search(
            problem,
            retry_seed(request.seed, 0),
            budget.evaluations,
            root=request.root,
            overshoot=method.overshoot(len(problem.lower)),
            target=budget.target,
            deadline=now() + (budget.wall_seconds or math.inf),
            delegate=crew.delegate(problem),
        )
        try:
            collection = method.collect(search)
        finally:
            search.raise_any_error()
    note_search(search.evaluations)
    return collection, crew


@cache
def _rehearse(kind: type[SetMethod]) -> None:
    """Run a method on a toy, which loads or compiles its kernels before any clock starts."""
    outputs = Outputs(
        objectives=(Objective("a"), Objective("b")), descriptors=(Descriptor("c", 0, 1),)
    )
    toy = LoadedProblem(lower=np.zeros(3), upper=np.ones(3), evaluate=np.array, outputs=outputs)
    kind().collect(Search(toy, 0, _REHEARSED_EVALUATIONS))
    encode_table({"loads_arrow": cells(np.zeros(1))})
