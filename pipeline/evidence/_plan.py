"""`study-plan.json`: the winners, fixed before any final data is read."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import msgspec

from evostudy.pipeline.evidence._record import StudyRecord
from evostudy.pipeline.execution import CellState, Launch
from evostudy.pipeline.results import ResultError
from evostudy.pipeline.settings import Refusal
from evostudy.pipeline.study import Study, StudyProblem, digest_of
from evostudy.pipeline.user_code import hash_files

PLAN = "study-plan.json"


class PlannedWinner(msgspec.Struct, frozen=True):
    name: str
    """The arm."""
    problem: str
    seed: int
    cell_id: str
    source_run: str
    source_manifest_sha256: str
    winner_sha256: str


class ExcludedArm(msgspec.Struct, frozen=True):
    name: str
    reason: str


class DataHashes(msgspec.Struct, frozen=True):
    search: str
    """The problem's digest, which covers its training and validation data."""
    final: list[str] = []
    """The keys of the final data."""
    final_aliases: list[str] = []
    final_code: dict[str, str] = {}
    final_settings: str | None = None


class StudyPlan(msgspec.Struct, frozen=True, kw_only=True):
    schema_version: Literal[1] = 1
    frozen: bool = True
    """False in a bundle whose winners were frozen under other names or another protocol."""
    study: str
    protocol_digest: str
    data_hashes: dict[str, DataHashes]
    arms: list[PlannedWinner]
    """One winner for each run that found a feasible solution."""
    excluded_arms: list[ExcludedArm]

    def __post_init__(self) -> None:
        if both := {arm.name for arm in self.arms} & {arm.name for arm in self.excluded_arms}:
            raise ValueError(f"the arm '{min(both)}' is both included and excluded")


@dataclass(frozen=True)
class Draft:
    """A plan with its bytes and its place in the store, where it is once frozen."""

    plan: StudyPlan
    content: bytes
    path: str


def require_valid(launch: Launch, states: list[CellState]) -> None:
    """Raise `ResultError` if a stored run is damaged."""
    damaged = [state.run for state in states if state.run and state.run.faults]
    if damaged:
        more = f" ({len(damaged) - 1} more are invalid too)" if len(damaged) > 1 else ""
        raise ResultError(
            f"the stored run {launch.store.location(damaged[0].path)} is invalid: "
            f"{damaged[0].faults[0]}{more}. Restore the folder, or move it away to run it again."
        )


def unfinished_cells(launch: Launch) -> list[CellState]:
    return [state for state in launch.states() if not state.has_result]


def is_settled(launch: Launch) -> bool:
    """Whether the next `run` would leave every winner as it is; it would retry a failed cell."""
    return not any(state.needs_run for state in launch.states() if not state.cell.arm.excluded)


def draft_plan(launch: Launch) -> Draft:
    """The plan that the stored runs give. Nothing is written."""
    study, states = launch.study, launch.states()
    require_valid(launch, states)
    winners = [
        PlannedWinner(
            cell.arm.name,
            cell.problem.name,
            cell.seed,
            cell.id,
            run.path,
            run.manifest_sha256,
            run.winner_sha256,
        )
        for cell, run in ((state.cell, state.run) for state in states)
        if run and run.status == "completed" and run.winner_sha256 and not cell.arm.excluded
    ]
    plan = StudyPlan(
        study=study.name,
        protocol_digest=study.protocol_digest,
        data_hashes={
            name: _data_hashes(study, problem) for name, problem in study.problems.items()
        },
        arms=sorted(winners, key=lambda winner: (winner.name, winner.problem, winner.seed)),
        excluded_arms=[
            ExcludedArm(name, arm.excluded)
            for name, arm in sorted(study.arms.items())
            if arm.excluded
        ],
    )
    content = encode_plan(plan)
    return Draft(plan, content, f"final/plans/{hashlib.sha256(content).hexdigest()}/{PLAN}")


def encode_plan(plan: StudyPlan) -> bytes:
    return msgspec.json.format(msgspec.json.encode(plan, order="deterministic"), indent=1)


def freeze_plan(launch: Launch) -> Draft:
    """Store the plan. Refuses while a cell has no result."""
    if unfinished := unfinished_cells(launch):
        raise Refusal(
            f"the plan cannot be frozen while {len(unfinished)} cells have no result, such as "
            f"{unfinished[0].cell}. Finish them with: {launch.study.command()}"
        )
    draft = draft_plan(launch)
    launch.store.create(draft.path, draft.content)
    return draft


def read_plan(launch: Launch, path: str) -> StudyPlan:
    """A frozen plan, refused if it is no longer what was frozen."""
    where = launch.store.location(path)
    content = launch.store.read_if_present(path)
    if content is None:
        raise Refusal(f"the frozen plan {where} is missing; restore it")
    try:
        plan = msgspec.json.decode(content, type=StudyPlan)
    except msgspec.DecodeError as error:
        raise Refusal(f"the frozen plan {where} is invalid: {error}; restore it") from None
    if not plan.frozen:
        raise Refusal(f"the plan {where} is not frozen; restore it")
    if hashlib.sha256(content).hexdigest() not in path:
        raise Refusal(f"the plan {where} was changed after it was frozen; restore it")
    return plan


def check_plan(content: bytes | None, record: StudyRecord) -> Iterator[str]:
    """How a bundle's final scores depart from its plan."""
    scored = [cell for cell in record.cells if cell.final is not None]
    if content is None:
        if scored:
            yield "is missing, although the bundle has final scores"
        return
    try:
        plan = msgspec.json.decode(content, type=StudyPlan)
    except msgspec.DecodeError as error:
        yield str(error)
        return
    frozen = {(w.name, w.problem, w.seed): w.source_manifest_sha256 for w in plan.arms}
    for cell in record.cells:
        name = (cell.arm, cell.problem, cell.seed)
        if (cell.final or name in frozen) and frozen.get(name) != cell.manifest_sha256:
            yield f"did not freeze the run of {cell.arm} on {cell.problem}, seed {cell.seed}"


def _data_hashes(study: Study, problem: StudyProblem) -> DataHashes:
    data = problem.spec.final_data(study.root)
    if data is None:
        return DataHashes(problem.digest)
    incidental = {name: getattr(problem.spec, name) for name in problem.spec.incidental}
    return DataHashes(
        search=problem.digest,
        final=sorted(map(digest_of, data.keys)),
        final_aliases=sorted(map(digest_of, data.aliases)),
        final_code=hash_files(study.root, data.sources),
        final_settings=digest_of(
            {k: v for k, v in incidental.items() if k.startswith("final") and v}
        ),
    )
