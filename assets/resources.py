"""The one resource: what a run was asked to do, and its open launches."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import get_args

import dagster as dg

from evostudy.assets.instance import presence_lock
from evostudy.assets.names import STUDY_TAG
from evostudy.pipeline.evidence import Bundle, Drift, FinalTest
from evostudy.pipeline.execution import Launch
from evostudy.pipeline.results import ResultError
from evostudy.pipeline.settings import Refusal
from evostudy.pipeline.storage import StorageError
from evostudy.pipeline.study import Cell, Mode, Study, load_study

LAUNCHER = "study"

_CONFIG = {
    "overrides": dg.Field(
        [str],
        default_value=[],
        description="Hydra overrides and sweeps, such as seeds=10 or arms.de.population=20,40.",
    ),
    "mode": dg.Field(
        dg.Enum("Mode", [dg.EnumValue(mode) for mode in get_args(Mode)]),
        default_value="fill",
        description="fill runs what is missing, extend adds seeds, replicate runs all again.",
    ),
    "reopen": dg.Field(
        str,
        default_value="",
        description="For the finalize job: the reason for opening the final test again.",
    ),
}


@dataclass
class Launcher:
    """Shared by the steps of one run, so that one pool serves a whole study."""

    overrides: list[str] = field(default_factory=list)
    mode: Mode = "fill"
    reopen: str | None = None
    on_cell: Callable[[Cell | None, int, int], None] = lambda cell, done, total: None
    launches: dict[str, Launch] = field(default_factory=dict)
    closing: ExitStack = field(default_factory=ExitStack)
    # What the steps found, for a caller in the same process.
    final_test: FinalTest | None = None
    bundle: Bundle | None = None
    drift: list[Drift] | None = None
    over_cap: list[Cell] = field(default_factory=list)
    error: Exception | None = None
    tag_run: Callable[[dict[str, str]], None] = lambda tags: None

    @contextmanager
    def step(self, defined: Study) -> Iterator[Launch]:
        """The launch for a step. An error that users can act on fails the step with its message."""
        try:
            if defined.name not in self.launches:
                # A run from the asset graph or the Launchpad need not have its job's tags.
                self.tag_run({STUDY_TAG: defined.name})
                self.launches[defined.name] = self.closing.enter_context(
                    Launch(self._load(defined))
                )
            yield self.launches[defined.name]
        except (Refusal, StorageError, ResultError) as error:
            self.error = error
            raise dg.Failure(str(error), allow_retries=False) from None

    def _load(self, defined: Study) -> Study:
        # Again, since the files may have changed since the definitions were loaded.
        study = load_study(defined.reference, self.overrides)
        if changed := set(study.arm_entries) ^ set(defined.arm_entries):
            raise Refusal(
                f"the arm '{min(changed)}' was added or removed, but arms are assets, which are "
                "fixed when definitions load. Change the study file, then reload the definitions."
            )
        return study


def launcher_resource(prepared: Launcher | None = None) -> dg.ResourceDefinition:
    """Builds a `Launcher` from the run's config, unless the caller has prepared one."""

    @dg.resource(config_schema=_CONFIG, description="What to run.")
    def launcher(context: dg.InitResourceContext) -> Iterator[Launcher]:
        config = context.resource_config
        built = prepared or Launcher(config["overrides"], config["mode"], config["reopen"] or None)
        assert context.run is not None
        assert context.instance is not None
        built.tag_run = partial(context.instance.add_run_tags, context.run.run_id)
        with presence_lock(context.run.run_id) as lock, built.closing:
            try:
                yield built
            finally:
                Path(lock.lock_file).unlink(missing_ok=True)

    return launcher
