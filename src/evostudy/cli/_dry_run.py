"""`run --dry-run`: planned, stored and budgeted work. Nothing is run or written."""

from argparse import Namespace
from collections import Counter
from typing import Any

from evostudy.api.studies import cell_results, open_launch
from evostudy.cli._output import dollars, print_json, print_note, print_table
from evostudy.pipeline.methods import Budget
from evostudy.pipeline.settings import Refusal
from evostudy.pipeline.study import Arm

_LIMITS = ("evaluations", "model_calls", "tokens", "dollars", "wall_seconds")


def show_planned_work(arguments: Namespace) -> int:
    with open_launch(arguments.study, arguments.overrides, read_only=True) as launch:
        if arguments.mode == "extend":
            launch.extend(record=False)
        due = launch.due(None, replicate=arguments.mode == "replicate")
        try:
            launch.check_ready(due)
        except Refusal as refusal:
            print_note(f"Before a real run: {refusal}")
        runs = cell_results(launch)
        planned = Counter(run.arm for run in runs)
        stored = Counter(state.cell.arm.name for state in launch.states() if not state.needs_run)
        to_run: dict[str, list[Budget]] = {name: [] for name in launch.study.arms}
        for cell in (state.cell for state in due if not state.cell.arm.excluded):
            to_run[cell.arm.name].append(cell.budget)
        arms = [
            _describe(arm, planned[name], stored[name], to_run[name])
            for name, arm in launch.study.arms.items()
        ]
        cap = launch.study.settings.max_dollars
        spent = launch.spent_dollars()
    if arguments.json:
        print_json(
            {
                "study": launch.study.name,
                "bundle": None,
                "runs": runs,
                "arms": arms,
                "spent_dollars": spent,
            }
        )
        return 0
    columns = [key for key in arms[0] if any(arm[key] is not None for arm in arms)]
    print_table(
        [key.replace("_", " ") for key in columns], [[arm[key] for key in columns] for arm in arms]
    )
    left = sum(map(len, to_run.values()))
    print(f"\n{len(runs):,} cells planned, {stored.total():,} stored, {left:,} to run.")
    print("Each limit is the sum over an arm's cells to run.")
    for arm in launch.study.arms.values():
        if to_run[arm.name] and arm.method.is_paid and arm.budget.dollars is None:
            print(
                f"'{arm.name}' calls a model with no limit in dollars; set budget.dollars for one."
            )
    if cap is not None:
        print(f"{dollars(spent)} of max_dollars, {dollars(cap)}, is spent or reserved.")
        needed = spent + sum(arm["dollars"] or 0 for arm in arms)
        if round(needed - cap, 9) > 0:
            print(f"Some cells may not run: to be sure of all, raise it to {dollars(needed)}.")
    return 0


def _describe(arm: Arm, planned: int, stored: int, to_run: list[Budget]) -> dict[str, Any]:
    each = {name: getattr(arm.budget, name) for name in _LIMITS}
    limits = {name: limit and limit * len(to_run) for name, limit in each.items()}
    if arm.budget.evaluations_per_dimension:
        limits["evaluations"] = sum(budget.evaluations or 0 for budget in to_run)
    if not arm.method.is_paid:
        limits["dollars"] = None
    return {
        "arm": arm.name,
        "planned": planned,
        "stored": stored,
        "to_run": len(to_run),
        **limits,
        "excluded": arm.excluded,
    }
