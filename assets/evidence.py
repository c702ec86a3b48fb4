"""The assets after the arms: trajectories, the frozen plan, the final test and the bundle."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import dagster as dg

from evostudy.assets.metadata import bundle_metadata
from evostudy.assets.names import arm_key, finalize_job_name, identifier, stage_key
from evostudy.assets.resources import LAUNCHER, Launcher
from evostudy.pipeline import evidence
from evostudy.pipeline.execution import Launch
from evostudy.pipeline.results import ResultError
from evostudy.pipeline.study import Study

Events = Iterator[dg.MaterializeResult[None] | dg.AssetCheckResult]
Stage = Callable[[Launcher, Launch, bool], Events]
"""Its last argument says whether the run is the explicit finalize job."""

_DRIFT_CHECK = "no_drift"
_MAX_DRIFT_LINES = 30


def evidence_assets(study: Study) -> list[dg.AssetsDefinition]:
    upstream = [arm_key(study, entry) for entry in study.arm_entries]
    assets = []
    for stage in (etif, frozen_plan, final_test, bundle):
        assets.append(_as_asset(study, stage, upstream))
        upstream = [assets[-1].key]
    return assets


def etif(launcher: Launcher, launch: Launch, explicit: bool) -> Events:
    """Each scaffold run's trajectory as ETIF v1.1, beside its event stream."""
    yield _result({"trajectories": evidence.export_trajectories(launch)})


def frozen_plan(launcher: Launcher, launch: Launch, explicit: bool) -> Events:
    """One winner for each run. A manual study's plan is frozen only by its finalize job."""
    if explicit or (_is_auto(launch) and evidence.is_settled(launch)):
        draft = evidence.freeze_plan(launch)
        where = launch.store.location(draft.path)
        yield _result({"frozen": True, "winners": len(draft.plan.arms), "plan": where})
    else:
        yield _result({"frozen": False})


def final_test(launcher: Launcher, launch: Launch, explicit: bool) -> Events:
    """The winners' scores on final data. A manual test is opened only by its finalize job."""
    if explicit:
        test = evidence.finalize(launch, launcher.reopen)
    elif _is_auto(launch):
        test = evidence.finalize_if_due(launch)
    else:
        test = evidence.look_up_final_test(launch)
    launcher.final_test = test
    record = test.record
    yield _result(
        {"state": record.state, "why": record.explanation, "openings": len(record.openings)}
    )


def bundle(launcher: Launcher, launch: Launch, explicit: bool) -> Events:
    """Raw runs, tables, figures and the report, with checksums."""
    before = None
    if launcher.mode == "replicate":
        with suppress(ResultError):  # A damaged bundle is nothing to compare with.
            before = evidence.latest_bundle(launch)
    launcher.bundle = published = evidence.publish_bundle(launch)
    yield _result(bundle_metadata(published))
    if before is None:
        yield dg.AssetCheckResult(passed=True, metadata={"compared": False})
        return
    launcher.drift = drift = evidence.find_drift(before, published)
    lines = [*map(str, drift), *(f"{cell}: not replicated" for cell in launch.unreplicated())]
    changes = "\n".join(lines[:_MAX_DRIFT_LINES])
    yield dg.AssetCheckResult(
        passed=not lines,
        severity=dg.AssetCheckSeverity.WARN,
        metadata={
            "compared": True,
            "with": before.location,
            "changed": len(drift),
            "cells": changes,
        },
    )


def _as_asset(study: Study, stage: Stage, upstream: list[dg.AssetKey]) -> dg.AssetsDefinition:
    key = stage_key(study, stage.__name__)
    drift = dg.AssetCheckSpec(
        _DRIFT_CHECK, asset=key, description="A replication gives what the bundle before it had."
    )

    @dg.asset(
        key=key,
        deps=upstream,
        description=stage.__doc__,
        group_name=identifier(study.name),
        required_resource_keys={LAUNCHER},
        check_specs=[drift] if stage is bundle else [],
    )
    def run_stage(context: dg.AssetExecutionContext) -> Any:
        launcher: Launcher = getattr(context.resources, LAUNCHER)
        with launcher.step(study) as launch:
            yield from stage(launcher, launch, context.job_name == finalize_job_name(study))

    return run_stage


def _is_auto(launch: Launch) -> bool:
    return launch.study.settings.final_test == "auto"


def _result(metadata: dict[str, Any]) -> dg.MaterializeResult[None]:
    return dg.MaterializeResult(metadata=metadata)
