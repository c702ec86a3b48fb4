"""Running, finalizing and looking at a study."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from evostudy.pipeline.evidence import Bundle, Drift, latest_bundle
from evostudy.pipeline.execution import Launch
from evostudy.pipeline.settings import Refusal, describe_unknown
from evostudy.pipeline.study import Cell, Mode, load_study

if TYPE_CHECKING:
    from evostudy.assets.in_process import Goal

OnCell = Callable[[Cell | None, int, int], None]
"""Called before the first cell and as each ends, with how many have ended and how many will."""


@dataclass(frozen=True, slots=True)
class CellResult:
    arm: str
    problem: str
    seed: int
    status: str
    """The run's status, `missing` if there is none, or `invalid` if it is damaged."""
    cached: bool
    """Whether the run was in the store already."""
    path: str | None
    excluded: bool
    cause: str | None
    """Why the run did not complete."""


@dataclass(frozen=True)
class StudyResult:
    study: str
    bundle: str | None
    """A path or URL for `load_bundle`."""
    runs: list[CellResult] = field(repr=False)
    final_test: str | None = None
    """Where the final test stands, in words."""
    problems: list[str] = field(default_factory=list)
    """What went wrong besides the runs themselves."""
    drift: list[Drift] | None = None
    """After a replication: the cells that differ from the bundle before."""
    spent_dollars: float = 0.0
    """On models, over all reruns of the study, with what runs under way have reserved."""
    opened: Bundle | None = field(default=None, repr=False, compare=False)

    @property
    def unsuccessful(self) -> list[CellResult]:
        """The runs of included arms that ended other than `completed`."""
        fine = ("completed", "skipped", "missing")
        return [
            run
            for run in self.runs
            if run.status not in fine and (not run.excluded or run.status == "invalid")
        ]

    @property
    def ok(self) -> bool:
        return not self.problems and not self.unsuccessful


def run_study(
    study: str | Path,
    overrides: Sequence[str] = (),
    *,
    mode: Mode = "fill",
    on_cell: OnCell | None = None,
) -> StudyResult:
    """Run what is missing, through to a bundle. `study` is a packaged name or a YAML path.

    A run that fails is part of the result. A bad study raises `Refusal`, a store that cannot be
    used `StorageError`, and damaged evidence `ResultError`.
    """
    if mode not in get_args(Mode):
        raise Refusal(describe_unknown("mode", mode, get_args(Mode)))
    return _execute(study, overrides, "run", mode, on_cell=on_cell)


def finalize_study(
    study: str | Path, overrides: Sequence[str] = (), *, reopen: str | None = None
) -> StudyResult:
    """Freeze the plan, run the final test and build the bundle."""
    return _execute(study, overrides, "finalize", reopen=reopen)


def bundle_study(study: str | Path, overrides: Sequence[str] = ()) -> StudyResult:
    """Build a bundle from what is stored, running nothing."""
    return _execute(study, overrides, "bundle")


def study_status(study: str | Path, overrides: Sequence[str] = ()) -> StudyResult:
    """Every cell's state and the latest bundle. Nothing is written."""
    with open_launch(study, overrides, read_only=True) as launch:
        bundle = latest_bundle(launch)
        return StudyResult(
            launch.study.name,
            bundle.location if bundle else None,
            cell_results(launch),
            spent_dollars=launch.spent_dollars(),
        )


def open_launch(study: str | Path, overrides: Sequence[str], read_only: bool = False) -> Launch:
    listed = [overrides] if isinstance(overrides, str) else overrides
    return Launch(load_study(str(study), listed), read_only)


def cell_results(launch: Launch) -> list[CellResult]:
    return [
        CellResult(
            cell.arm.name,
            cell.problem.name,
            cell.seed,
            status="invalid" if run and run.faults else state.status,
            cached=run is not None and not launch.has_run(cell),
            path=launch.store.location(run.path) if run else None,
            excluded=cell.arm.excluded is not None,
            cause=(run.faults[0] if run.faults else run.cause) if run else None,
        )
        for state in launch.states()
        for cell, run in [(state.cell, state.run)]
    ]


def _execute(
    study: str | Path,
    overrides: Sequence[str],
    goal: "Goal",
    mode: Mode = "fill",
    reopen: str | None = None,
    on_cell: OnCell | None = None,
) -> StudyResult:
    with open_launch(study, overrides) as launch:
        if goal == "run":
            launch.warm_up(launch.due(None, replicate=mode == "replicate"))
        # After the checks above, so that a mistake is reported without waiting for Dagster.
        from evostudy.assets.in_process import execute
        from evostudy.assets.resources import Launcher

        launcher = Launcher(mode=mode, reopen=reopen)
        launcher.on_cell = on_cell or launcher.on_cell
        execute(launch, launcher, goal)
        assert launcher.bundle is not None
        test = launcher.final_test
        problems = [
            f"the final test broke down: {cause}" for cause in set(test.breakdowns if test else [])
        ]
        outdated = (
            s.changed_input for s in launch.states() if not s.run and launch.has_run(s.cell)
        )
        for path in set(filter(None, outdated)):
            problems.append(f"{path} changed after a run had read it, so that run does not count")
        if unreplicated := launch.unreplicated():
            problems.append(
                f"{len(unreplicated)} cells were not replicated, such as {unreplicated[0]}: "
                "the new attempt was interrupted, and the earlier result stands"
            )
        if launcher.over_cap:
            problems.append(
                f"{len(launcher.over_cap)} cells were not run, as their budgets would pass "
                f"max_dollars; ${launch.spent_dollars():.2f} is spent or reserved. "
                "Raise max_dollars and run again; finished cells are kept."
            )
        return StudyResult(
            study=launch.study.name,
            bundle=launcher.bundle.location,
            runs=cell_results(launch),
            final_test=test.explanation_for(launch.study) if test else None,
            problems=problems,
            drift=launcher.drift,
            spent_dollars=launch.spent_dollars(),
            opened=launcher.bundle,
        )
