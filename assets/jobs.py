"""A study's definitions: its assets, its two jobs and its schedule."""

from collections.abc import Iterable

import dagster as dg

from evostudy.assets.arms import arm_assets
from evostudy.assets.evidence import evidence_assets
from evostudy.assets.instance import has_live_run
from evostudy.assets.names import STUDY_TAG, finalize_job_name, job_name
from evostudy.assets.resources import LAUNCHER, Launcher, launcher_resource
from evostudy.pipeline.settings import Refusal
from evostudy.pipeline.study import Schedule, Study


def study_definitions(study: Study) -> dg.Definitions:
    arms, later = arm_assets(study), evidence_assets(study)
    tags = {STUDY_TAG: study.name}
    run = dg.define_asset_job(
        job_name(study),
        [arms, *later],
        description=study.settings.description or "Runs what is missing, through to a bundle.",
        run_tags=tags,
    )
    finalize = dg.define_asset_job(
        finalize_job_name(study),
        later,
        description="Freezes the plan and opens the final test, which is done once.",
        run_tags=tags,
    )
    schedule = study.settings.schedule
    return dg.Definitions(
        assets=[arms, *later],
        jobs=[run, finalize],
        schedules=[_schedule(study, schedule)] if schedule else [],
    )


def combine(parts: Iterable[dg.Definitions], launcher: Launcher | None = None) -> dg.Definitions:
    shared = dg.Definitions(
        resources={LAUNCHER: launcher_resource(launcher), "io_manager": dg.mem_io_manager},
        executor=dg.in_process_executor,
    )
    return dg.Definitions.merge(shared, *parts)


def _schedule(study: Study, schedule: Schedule) -> dg.ScheduleDefinition:
    def request(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        if has_live_run(context.instance, study.name):
            return dg.SkipReason("An earlier run of this study has not ended.")
        return dg.RunRequest(
            run_config={"resources": {LAUNCHER: {"config": {"mode": schedule.mode}}}}
        )

    try:
        return dg.ScheduleDefinition(
            name=f"{job_name(study)}__{schedule.mode}",
            job_name=job_name(study),
            cron_schedule=schedule.cron,
            execution_timezone=schedule.time_zone,
            execution_fn=request,
            default_status=dg.DefaultScheduleStatus.RUNNING,
        )
    except dg.DagsterInvalidDefinitionError:
        raise Refusal(
            f"schedule: '{schedule.cron}' should be five cron fields, such as '0 2 * * *'"
        ) from None
