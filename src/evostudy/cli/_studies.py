"""`run`, `status`, `finalize` and `bundle`."""

import sys
from argparse import Namespace
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from evostudy.api import studies
from evostudy.api.studies import CellResult, OnCell, StudyResult
from evostudy.cli._dry_run import show_planned_work
from evostudy.cli._output import print_json, print_note, print_table
from evostudy.pipeline.evidence import Bundle
from evostudy.pipeline.study import Cell

_MAX_LINES = 40
_MAX_CAUSES = 5
_SUMMARY = {
    "problem": "problem",
    "arm": "arm",
    "completed": "completed",
    "metric": "metric",
    "median": "median",
    "rank": "mean rank",
    "final_median": "final test",
}


def run(arguments: Namespace) -> int:
    if arguments.dry_run:
        return show_planned_work(arguments)
    with _progress_bar() as advance:
        result = studies.run_study(
            arguments.study, arguments.overrides, mode=arguments.mode, on_cell=advance
        )
    return _report(result, arguments.json)


def finalize(arguments: Namespace) -> int:
    result = studies.finalize_study(arguments.study, arguments.overrides, reopen=arguments.reopen)
    return _report(result, arguments.json)


def bundle(arguments: Namespace) -> int:
    return _report(studies.bundle_study(arguments.study, arguments.overrides), arguments.json)


def status(arguments: Namespace) -> int:
    return _report(studies.study_status(arguments.study, arguments.overrides), arguments.json)


@contextmanager
def _progress_bar() -> Iterator[OnCell]:
    from tqdm import tqdm

    bars: list[Any] = []
    with ExitStack() as closing:

        def advance(cell: Cell | None, done: int, total: int) -> None:
            if not bars:
                # A log file gets a line now and then, not ten a second.
                interval = 0.1 if sys.stderr.isatty() else 30
                bar = tqdm(total=total, unit="cell", mininterval=interval, maxinterval=60)
                bars.append(closing.enter_context(bar))
            if cell:
                bars[0].set_description_str(cell.arm.name, refresh=False)
                bars[0].update()

        yield advance


def _report(result: StudyResult, as_json: bool) -> int:
    _explain_failures(result)
    if as_json:
        drift = None if result.drift is None else [change._asdict() for change in result.drift]
        print_json(
            {
                "study": result.study,
                "bundle": result.bundle,
                "runs": result.runs,
                "final_test": result.final_test,
                "drift": drift,
            }
        )
    elif result.opened:
        _show_results(result, result.opened)
    else:
        _show_states(result)
    return 0 if result.ok else 1


def _explain_failures(result: StudyResult) -> None:
    alike: dict[tuple[str, str, str | None], list[CellResult]] = defaultdict(list)
    for run in result.unsuccessful:
        alike[run.arm, run.status, run.cause].append(run)
    for (arm, status, cause), (first, *others) in list(alike.items())[:_MAX_CAUSES]:
        more = f" (and {len(others)} more)" if others else ""
        cell = f"{arm} on {first.problem}, seed {first.seed}{more}"
        print_note(f"{status}: {cell}: {cause or 'no cause given'}\n  see {first.path}/run.json")
    if len(alike) > _MAX_CAUSES:
        print_note(f"{len(result.unsuccessful)} runs in all did not complete.")
    for problem in result.problems:
        print_note(problem)


def _show_results(result: StudyResult, bundle: Bundle) -> None:
    summary = bundle.rows("summary")
    if len(summary) <= _MAX_LINES:
        _show_summary(summary)
    elif ranking := bundle.rows("ranking")[:_MAX_LINES]:
        print_table(list(ranking[0]), [list(row.values()) for row in ranking])
        print()
    stored = sum(run.cached for run in result.runs)
    missing = sum(run.status == "missing" for run in result.runs)
    counts = f"{len(result.runs) - stored - missing:,} run now, {stored:,} stored already"
    print(
        f"Cells:      {counts}"
        + (f", {missing:,} missing; the bundle is partial" if missing else "")
    )
    if result.final_test:
        print(f"Final test: {result.final_test}")
    if result.drift is not None:
        print(f"Drift:      {len(result.drift)} cells differ from the bundle before")
        for change in result.drift[:_MAX_CAUSES]:
            print(f"  {change}")
    print(f"Bundle:     {bundle.location}\nReport:     {bundle.store.location('report.html')}")


def _show_summary(summary: list[dict[str, Any]]) -> None:
    for row in summary:
        row["completed"] = "excluded" if row["excluded"] else f"{row['completed']}/{row['runs']}"
    shown = [key for key in _SUMMARY if any(row[key] is not None for row in summary)]
    if len({row["metric"] for row in summary}) == 1:
        shown.remove("metric")
    print_table([_SUMMARY[key] for key in shown], [[row[key] for key in shown] for row in summary])
    print("\nLower is better: scores, hypervolumes and QD scores are negated.")


def _show_states(result: StudyResult) -> None:
    seeds: dict[tuple[str, str, str], list[int]] = defaultdict(list)
    for run in result.runs:
        seeds[run.arm, run.problem, run.status].append(run.seed)
    print_table(
        ["arm", "problem", "status", "seeds"],
        [[*group, _ranges(numbers)] for group, numbers in seeds.items()],
    )
    counts = Counter(run.status for run in result.runs)
    print("\nCells:  " + ", ".join(f"{count:,} {status}" for status, count in counts.items()))
    print(f"Bundle: {result.bundle or 'none yet'}")


def _ranges(numbers: list[int]) -> str:
    """Such as `1-3, 7`."""
    present = set(numbers)
    starts = sorted(number for number in present if number - 1 not in present)
    ends = sorted(number for number in present if number + 1 not in present)
    return ", ".join(f"{a}" if a == b else f"{a}-{b}" for a, b in zip(starts, ends, strict=True))
