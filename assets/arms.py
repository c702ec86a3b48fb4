"""An asset for each arm. All share one step and one pool; no event is logged for a single cell."""

import time
from collections import Counter
from collections.abc import Iterator

import dagster as dg

from evostudy.assets.metadata import arm_checks, arm_metadata
from evostudy.assets.names import arm_key, identifier
from evostudy.assets.resources import LAUNCHER, Launcher
from evostudy.pipeline.execution import Launch
from evostudy.pipeline.study import Study

_PROGRESS_SECONDS = 5


def arm_assets(study: Study) -> dg.AssetsDefinition:
    keys = {entry: arm_key(study, entry) for entry in study.arm_entries}
    arms = {arm.entry: arm for arm in study.arms.values()}
    specs = [
        dg.AssetSpec(
            key,
            description=f"Excluded: {arm.excluded}"
            if arm.excluded
            else f"Runs of {arm.method.name}.",
            group_name=identifier(study.name),
            skippable=True,
        )
        for key, arm in zip(keys.values(), arms.values(), strict=True)
    ]
    checks = [
        check
        for key in keys.values()
        for check in (
            dg.AssetCheckSpec(
                "valid",
                asset=key,
                blocking=True,
                description="Every stored run follows schema v1 and matches its checksums.",
            ),
            dg.AssetCheckSpec(
                "completed",
                asset=key,
                description="Every run completed. One that did not keeps its row in the bundle.",
            ),
        )
    ]

    @dg.multi_asset(
        name=f"{identifier(study.name)}__arms",
        specs=specs,
        check_specs=checks,
        can_subset=True,
        required_resource_keys={LAUNCHER},
    )
    def run_arms(
        context: dg.AssetExecutionContext,
    ) -> Iterator[dg.MaterializeResult[None] | dg.AssetCheckResult]:
        launcher: Launcher = getattr(context.resources, LAUNCHER)
        to_run = [entry for entry, key in keys.items() if key in context.selected_asset_keys]
        checked = context.selected_asset_check_keys
        with launcher.step(study) as launch:
            for entry in _run(context, launcher, launch, to_run):
                yield dg.MaterializeResult(
                    asset_key=keys[entry], metadata=arm_metadata(launch, entry)
                )
            # Last, because a failed blocking check ends the step.
            for entry, key in keys.items():
                if any(check.asset_key == key for check in checked):
                    results = arm_checks(launch, entry, key)
                    yield from (
                        r for r in results if dg.AssetCheckKey(key, r.check_name or "") in checked
                    )

    return run_arms


def _run(
    context: dg.AssetExecutionContext, launcher: Launcher, launch: Launch, entries: list[str]
) -> Iterator[str]:
    """Run these arms' cells, and yield each arm when its last cell has ended."""
    if launcher.mode == "extend" and entries:
        launch.check_ready(launch.states(entries))
        launch.extend()
    due = launch.due(entries, replicate=launcher.mode == "replicate")
    planned = Counter(state.cell.arm.entry for state in due)
    left = planned.copy()
    reported = time.monotonic()
    if due:
        launch.check_ready(due)
        launcher.on_cell(None, 0, len(due))
    for done, (cell, verdict) in enumerate(launch.run(due), 1):
        entry = cell.arm.entry
        left[entry] -= 1
        if verdict == "over_cap":
            launcher.over_cap.append(cell)
        launcher.on_cell(cell, done, len(due))
        if not left[entry]:
            yield entry
        if time.monotonic() - reported > _PROGRESS_SECONDS:
            reported = time.monotonic()
            counts = (f"{name} {total - left[name]}/{total}" for name, total in planned.items())
            context.log.info(f"Cells run: {', '.join(counts)}")
    # After the others, as an arm may share its cells with an identical one.
    yield from (entry for entry in entries if entry not in planned)
