"""The job file, and what it asks of the runner."""

import hashlib
import re
from typing import Annotated, Any, Literal, get_args, get_type_hints

import msgspec
from msgspec import Meta

from evostudy.pipeline.methods import Budget, Method
from evostudy.pipeline.optimizers import OPTIMIZERS
from evostudy.pipeline.problems import Problem
from evostudy.pipeline.problems.numeric import NUMERIC_PROBLEMS, NumericProblem
from evostudy.pipeline.results import parse_json
from evostudy.pipeline.settings import Count, Refusal, Settings, describe_unknown, parse_settings
from evostudy.pipeline.study import digest_of

MAX_FILE_BYTES = 2 << 20

_YEAR_SECONDS = 365 * 86_400
_LIMIT_MODES = {"biteopt": "hard", "de": "soft"}


class ProblemConfig(Settings, frozen=True):
    dimension: Annotated[int, Meta(ge=1, le=10_000)]


class Bounds(Settings, frozen=True):
    lower: list[float]
    upper: list[float]
    broadcast: bool = False


class JobProblem(Settings, frozen=True, kw_only=True):
    id: Literal["benchmark.sphere", "benchmark.rosenbrock", "gtop.cassini1"]
    version: Literal["1"] = "1"
    config: ProblemConfig
    bounds: Bounds


class Parameters(Settings, frozen=True):
    population: Annotated[int, Meta(ge=4, le=1_000_000)] | None = None


class JobOptimizer(Settings, frozen=True):
    kind: Literal["biteopt", "de"]
    parameters: Parameters = Parameters()


class JobExecution(Settings, frozen=True, kw_only=True):
    strategy: Literal["independent_retry"] = "independent_retry"
    seed: Annotated[int, Meta(ge=0)]
    workers: Annotated[int, Meta(ge=1, le=1024)] = 1
    retry_wave_size: Count | None = None

    def __post_init__(self) -> None:
        if self.seed >= 2**64:
            raise ValueError("'seed' has more than 64 bits")


class JobBudget(Settings, frozen=True):
    retries: Count
    evaluations_per_retry: Count
    evaluation_limit_mode: Literal["hard", "soft"]
    wall_time_seconds: Annotated[float, Meta(gt=0, le=_YEAR_SECONDS)]
    grace_seconds: Annotated[float, Meta(ge=0, le=86_400)] = 1.0


class Outputs(Settings, frozen=True):
    progress: Literal["completed_retries"] = "completed_retries"


class JobRequest(Settings, frozen=True):
    schema_version: Literal["fcmaes.job/0.1"]
    request_key: str
    problem: JobProblem
    optimizer: JobOptimizer
    execution: JobExecution
    budget: JobBudget
    outputs: Outputs = Outputs()

    def __post_init__(self) -> None:
        if not 1 <= len(self.request_key.encode()) <= 200:
            raise ValueError("'request_key' takes 1 to 200 bytes")
        kind, mode = self.optimizer.kind, _LIMIT_MODES[self.optimizer.kind]
        if self.budget.evaluation_limit_mode != mode:
            raise ValueError(f"{kind} needs the evaluation_limit_mode '{mode}'")

    @property
    def job_id(self) -> str:
        return hashlib.sha256(self.request_key.encode()).hexdigest()[:32]

    @property
    def spec(self) -> dict[str, Any]:
        """The experiment: everything but the key that it was submitted under."""
        fields: dict[str, Any] = msgspec.to_builtins(self)
        del fields["request_key"]
        return fields

    @property
    def spec_digest(self) -> str:
        return digest_of(self.spec)

    def as_problem(self) -> Problem:
        problem = self.problem
        box = {"lower": problem.bounds.lower, "upper": problem.bounds.upper}
        family, _, name = problem.id.partition(".")
        if family == "gtop":
            return parse_settings({"mission": name, **box}, NUMERIC_PROBLEMS[family], "problem")
        fields = {"dimension": problem.config.dimension, **box}
        return parse_settings(fields, NUMERIC_PROBLEMS[name], "problem")

    def as_method(self) -> Method:
        fields = {
            "population": self.optimizer.parameters.population,
            "retries": self.budget.retries,
            "retry_wave_size": self.execution.retry_wave_size,
            "workers": self.execution.workers,
            "evaluation_limit_mode": self.budget.evaluation_limit_mode,
            "journal": True,
        }
        return parse_settings(fields, OPTIMIZERS[self.optimizer.kind], "optimizer")

    def as_budget(self) -> Budget:
        return Budget(
            evaluations=self.budget.retries * self.budget.evaluations_per_retry,
            wall_seconds=self.budget.wall_time_seconds,
            grace_seconds=self.budget.grace_seconds,
        )


def resolve_request(content: bytes) -> JobRequest:
    """A checked request with every default filled in and its bounds written out."""
    if len(content) > MAX_FILE_BYTES:
        raise Refusal(
            f"the job file is over the limit of {MAX_FILE_BYTES >> 20} MiB; "
            "equal bounds can be written once, with broadcast: true"
        )
    try:
        fields = parse_json(content)
    except ValueError as error:
        raise Refusal(f"the job file {error}") from None
    try:
        given = parse_settings(fields, JobRequest, "job")
    except Refusal as refusal:
        raise Refusal(_with_choices(str(refusal))) from None
    dimension, replace = given.problem.config.dimension, msgspec.structs.replace
    usual = 9 + 3 * dimension if given.optimizer.kind == "biteopt" else 31
    request = replace(
        given,
        problem=replace(given.problem, bounds=_written_out(given.problem.bounds, dimension)),
        optimizer=replace(
            given.optimizer, parameters=Parameters(given.optimizer.parameters.population or usual)
        ),
        execution=replace(
            given.execution,
            retry_wave_size=given.execution.retry_wave_size or given.execution.workers,
        ),
    )
    problem = request.as_problem()
    assert isinstance(problem, NumericProblem)
    if misfit := request.as_method().misfit(problem):
        raise Refusal(f"job.optimizer: {misfit}")
    if (request.as_budget().evaluations or 0) > 2**53:
        raise Refusal("job.budget: retries times evaluations_per_retry is over the limit of 2**53")
    return request


def _with_choices(complaint: str) -> str:
    """The usual advice for an unknown value points to the schema of study files."""
    if not (unknown := re.match(r"job\.([\w.]+): Invalid enum value '(.*)'", complaint)):
        return complaint
    kind: Any = JobRequest
    for key in unknown[1].split("."):
        kind = get_type_hints(kind)[key]
    return f"job.{unknown[1]}: {describe_unknown('value', unknown[2], get_args(kind))}"


def _written_out(bounds: Bounds, dimension: int) -> Bounds:
    lower, upper = [
        side * dimension if bounds.broadcast and len(side) == 1 else side
        for side in (bounds.lower, bounds.upper)
    ]
    if not len(lower) == len(upper) == dimension:
        raise Refusal(
            f"job.problem.bounds: lower and upper need {dimension} numbers each, "
            "or one each with broadcast: true"
        )
    return Bounds(lower, upper)
