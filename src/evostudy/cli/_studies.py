"""`run`, `status`, `finalize` and `bundle`."""

import sys
import threading
from argparse import Namespace
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

from evostudy.api import studies
from evostudy.api.studies import CellResult, OnCell, StudyResult
from evostudy.cli._dry_run import show_planned_work
from evostudy.cli._output import dollars, print_json, print_note, print_table, printable
from evostudy.pipeline.evidence import Bundle
from evostudy.pipeline.study import Cell

_MAX_CAUSES = 5
_ADVICE = {
    "CalledProcessError": "To lose only that point, and not the run, return NaN for it.",
    "TimeoutExpired": "To lose only that point, and not the run, return NaN for it.",
    "TimedOut": "A run that times out ranks worst: raise wall_seconds, or lower evaluations.",
}
"""By the type of a run's error."""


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
    result = studies.bundle_study(arguments.study, arguments.overrides)
    if arguments.output and result.opened:
        copy = result.opened.copy_to(arguments.output)
        result = replace(result, bundle=copy.location, opened=copy)
    return _report(result, arguments.json)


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
                if sys.stderr.isatty():
                    closing.enter_context(_every_second(bar.refresh))
            if cell:
                bars[0].set_description_str(cell.arm.name, refresh=False)
                bars[0].update()

        yield advance


@contextmanager
def _every_second(action: Callable[[], object]) -> Iterator[None]:
    """Keeps the bar's clock going during a long cell."""
    over = threading.Event()

    def repeat() -> None:
        while not over.wait(1):
            action()

    (thread := threading.Thread(target=repeat, daemon=True)).start()
    try:
        yield
    finally:
        over.set()
        thread.join()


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
                "verdict": result.opened.overview.verdict if result.opened else None,
                "spent_dollars": result.spent_dollars,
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
    errors = dict.fromkeys((cause or "").partition(":")[0] for *_, cause in alike)
    for note in [*dict.fromkeys(filter(None, map(_ADVICE.get, errors))), *result.problems]:
        print_note(note)


def _show_results(result: StudyResult, bundle: Bundle) -> None:
    overview = bundle.overview
    if overview.rows:
        print_table(overview.headings, overview.rows, texts=2)
        print()
    for lines in (overview.legend, overview.verdict + overview.caveats, overview.solutions):
        if lines:
            print(printable("\n".join(lines)), end="\n\n")
    stored = sum(run.cached for run in result.runs)
    missing = sum(run.status == "missing" for run in result.runs)
    counts = f"{len(result.runs) - stored - missing:,} run now, {stored:,} stored already"
    print(f"Cells:      {counts}" + (f", {missing:,} missing" if missing else ""))
    if result.spent_dollars:
        print(f"Spent:      {dollars(result.spent_dollars)} on models, over all runs of this study")
    if result.final_test and bundle.manifest.final_test != "no_final_data":
        print(f"Final test: {result.final_test}")
    if result.drift is not None:
        print(f"Drift:      {len(result.drift)} cells differ from the bundle before")
        for change in result.drift[:_MAX_CAUSES]:
            print(f"  {change}")
    print(f"Bundle:     {bundle.location}\nReport:     {bundle.store.location('report.html')}")
    if "://" in bundle.location:
        print("To read it here, run `evostudy bundle` with the same study and -o FOLDER.")


def _show_states(result: StudyResult) -> None:
    seeds: dict[tuple[str, str, str], list[int]] = defaultdict(list)
    for run in result.runs:
        seeds[run.arm, run.problem, run.status].append(run.seed)
    print_table(
        ["arm", "problem", "status", "seeds"],
        [[*group, _ranges(numbers)] for group, numbers in seeds.items()],
    )
    counts = Counter(run.status for run in result.runs)
    print("\nCells:         " + ", ".join(f"{n:,} {status}" for status, n in counts.items()))
    if result.spent_dollars:
        print(f"Spent:         {dollars(result.spent_dollars)}, with what running cells reserve")
    print(f"Latest bundle: {result.bundle or 'none yet'}")


def _ranges(numbers: list[int]) -> str:
    """Such as `1-3, 7`."""
    present = set(numbers)
    starts = sorted(number for number in present if number - 1 not in present)
    ends = sorted(number for number in present if number + 1 not in present)
    return ", ".join(f"{a}" if a == b else f"{a}-{b}" for a, b in zip(starts, ends, strict=True))
