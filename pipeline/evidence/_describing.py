"""Describes a study and its stored runs as a bundle's record."""

from typing import Any

import msgspec

from evostudy.pipeline.evidence._final_test import FinalTest
from evostudy.pipeline.evidence._record import ArmRecord, CellRecord, ProblemRecord, StudyRecord
from evostudy.pipeline.execution import CellState, Launch
from evostudy.pipeline.problems.programs import ProgramProblem
from evostudy.pipeline.redaction import redact
from evostudy.pipeline.settings import deciding_fields
from evostudy.pipeline.study import Arm, Study, StudyProblem


def describe_study(launch: Launch, test: FinalTest) -> StudyRecord:
    study, settings = launch.study, launch.study.settings
    config = msgspec.to_builtins(settings)
    del config["storage"], config["execution"]
    return StudyRecord(
        name=study.name,
        description=settings.description,
        command=study.command(),
        config=redact(config),
        seeds=list(study.seeds),
        arms={name: _describe_arm(arm) for name, arm in study.arms.items()},
        problems={name: _describe_problem(study, p) for name, p in study.problems.items()},
        alpha=settings.analysis.alpha,
        comparisons=[
            (first.name, second.name)
            for pair in settings.analysis.comparisons
            for first in study.arms.values()
            for second in study.arms.values()
            if pair[0] in (first.name, first.entry) and pair[1] in (second.name, second.entry)
        ],
        protocol_digest=study.protocol_digest,
        cells=[_describe_cell(state, test) for state in launch.states()],
        final=test.record,
    )


def _describe_arm(arm: Arm) -> ArmRecord:
    return ArmRecord(arm.method.name, _plain(arm.method), deciding_fields(arm.budget), arm.excluded)


def _describe_problem(study: Study, problem: StudyProblem) -> ProblemRecord:
    declared = study.settings.analysis.targets
    targets = declared.get(problem.name, declared.get(problem.entry, []))
    is_program = isinstance(problem.spec, ProgramProblem)
    return ProblemRecord(
        kind=problem.spec.kind,
        settings=_plain(problem.spec),
        digest=problem.digest,
        is_program=is_program,
        targets=[-target for target in targets] if is_program else targets,
        dimension=problem.spec.coordinates,
    )


def _describe_cell(state: CellState, test: FinalTest) -> CellRecord:
    cell, run = state.cell, state.run
    stored = None if cell.arm.excluded else test.scores.get(cell.problem.name, {}).get(cell.id)
    return CellRecord(
        arm=cell.arm.name,
        problem=cell.problem.name,
        seed=cell.seed,
        id=cell.id,
        run=run.path if run else None,
        manifest_sha256=run.manifest_sha256 if run else None,
        attempts=len(state.attempts),
        stopped=run is not None and not state.has_result,
        final=stored.score if stored else None,
    )


def _plain(settings: msgspec.Struct) -> dict[str, Any]:
    plain: dict[str, Any] = redact(msgspec.to_builtins(settings))
    return plain
