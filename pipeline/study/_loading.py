"""Builds the checked `Study` from composed configs."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evostudy.pipeline.methods import Budget, Method
from evostudy.pipeline.settings import Refusal, describe_unknown, parse_settings
from evostudy.pipeline.study._catalogue import located, parse_method, parse_problem
from evostudy.pipeline.study._file import (
    MAX_CELLS,
    MAX_PROBLEMS,
    Analysis,
    StudyFile,
    check_cell_count,
    check_folder_name,
    check_names,
)
from evostudy.pipeline.study._finding import find_study, is_packaged, root_of
from evostudy.pipeline.study._study import Arm, Study, StudyProblem
from evostudy.pipeline.study._sweeps import Variant, merge_variants
from evostudy.pipeline.user_code import hash_files, hash_kernels

if TYPE_CHECKING:
    from evostudy.pipeline.study._composing import SweepPoint

_BuiltProblems = dict[tuple[str, str], list[StudyProblem]]
"""By entry and its fields, so that a sweep hashes a problem's files once."""


def load_study(reference: str, overrides: Sequence[str] = ()) -> Study:
    """Compose and check a study, or raise `Refusal`. Nothing is run or written."""
    # Workers import this package to read their cells, and have no use for Hydra.
    from evostudy.pipeline.study._composing import compose_study

    try:
        file = find_study(reference)
        root = root_of(file)
        variants = _build_variants(compose_study(file, overrides), root)
    except OSError as error:
        raise Refusal(f"cannot read {error.filename}: {error.strerror}; check that path") from None
    settings = variants[0].settings
    problems, arms = merge_variants(variants)
    _check_analysis(settings.analysis, problems, arms)
    url = settings.storage.url.removeprefix("file://")
    beside = Path.cwd() if is_packaged(file) else root
    return Study(
        reference=reference,
        overrides=tuple(overrides),
        root=root,
        settings=settings,
        storage_url=url if "://" in url else str(beside / Path(url).expanduser()),
        seeds=tuple(settings.seed_list),
        problems=problems,
        arms=arms,
    )


def _build_variants(points: Iterable["SweepPoint"], root: Path) -> list[Variant]:
    """Refuses a sweep that is too large at its first point, rather than after building them all."""
    built: _BuiltProblems = {}
    variants = []
    for point in points:
        variants.append(variant := _build(point, root, built))
        pairs = sum(len(arm.problems) for arm in variant.arms.values())
        if point.sweep_size * max(pairs, len(variant.problems)) > MAX_CELLS:
            raise Refusal(
                f"{point.sweep_size:,} combinations of {pairs:,} pairs of arm and problem pass "
                f"the limit of {MAX_CELLS:,}; sweep fewer values or problems at a time"
            )
    return variants


def _build(point: "SweepPoint", root: Path, built: _BuiltProblems) -> Variant:
    if isinstance(amount := point.config.get("budget"), int | float):
        raise Refusal(f"budget: say of what, as in `budget: {{evaluations: {amount}}}`")
    settings = parse_settings(point.config, StudyFile, "")
    check_names("a study", [settings.name])
    check_folder_name(settings.name)
    check_names("a problem", settings.problems)
    check_names("an arm", settings.arms)
    if unknown := settings.excluded_arms.keys() - settings.arms.keys():
        raise Refusal(f"excluded_arms: {describe_unknown('arm', min(unknown), settings.arms)}")
    if settings.excluded_arms.keys() == settings.arms.keys():
        raise Refusal("excluded_arms: every arm is excluded, so nothing would run; include one")
    parse_settings(settings.budget, Budget, "budget")
    problems: dict[str, StudyProblem] = {}
    for entry, fields in settings.problems.items():
        if (key := (entry, repr(fields))) not in built:
            built[key] = _build_problems(entry, fields, root)
        if sum(map(len, built.values())) > MAX_PROBLEMS:
            raise Refusal(f"problems: there are more than the limit of {MAX_PROBLEMS:,}; use fewer")
        for problem in built[key]:
            if problems.setdefault(problem.name, problem) is not problem:
                raise Refusal(f"problems: a suite makes a second '{problem.name}'; rename one")
    arms, pairs = {}, 0
    for entry in settings.arms:
        arms[entry] = _build_arm(entry, settings, problems, root)
        pairs += len(arms[entry].problems)
        check_cell_count(pairs * len(settings.seed_list))
    return Variant(point.choices, settings, problems, arms)


def _build_problems(entry: str, fields: dict[str, Any], root: Path) -> list[StudyProblem]:
    where = f"problems.{entry}"
    spec = parse_problem(fields, where)
    with located(where):
        spec.check(root)
        return [
            StudyProblem(
                entry + suffix, entry, member, hash_files(root, files), hash_kernels(files)
            )
            for suffix, member in spec.expand().items()
            for files in [member.sources(root)]
        ]


def _build_arm(
    entry: str, settings: StudyFile, problems: dict[str, StudyProblem], root: Path
) -> Arm:
    where = f"arms.{entry}"
    fields = dict(settings.arms[entry])
    wanted = parse_settings(fields.pop("problems", None) or [], list[str], f"{where}.problems")
    if settings.arms[entry].get("problems") == []:
        raise Refusal(f"{where}.problems is empty; leave it out to run every problem that fits")
    own_budget = parse_settings(fields.pop("budget", None) or {}, dict[str, Any], f"{where}.budget")
    budget = parse_settings(settings.budget | own_budget, Budget, f"{where}.budget")
    method = parse_method(fields, root, where)
    with located(where):
        method.check(root, budget)
        if settings.max_dollars and method.is_paid and budget.dollars is None:
            raise Refusal(
                "under max_dollars, an arm that pays for a model needs budget.dollars; set it"
            )
        chosen, usable = _choose_problems(method, wanted, problems), method.usable_part(budget)
        if usable.evaluations_per_dimension:
            for total in {usable.on(problems[name].spec) for name in chosen}:
                method.check(root, total)
        return Arm(
            name=entry,
            entry=entry,
            method=method,
            budget=usable,
            sources=hash_files(root, method.sources(root)),
            problems=chosen,
            excluded=settings.excluded_arms.get(entry),
        )


def _choose_problems(
    method: Method, wanted: list[str], problems: dict[str, StudyProblem]
) -> tuple[str, ...]:
    misfits = {name: method.misfit(problem.spec) for name, problem in problems.items()}
    if not wanted:
        fitting = tuple(name for name, misfit in misfits.items() if misfit is None)
        if not fitting:
            name, misfit = next(iter(misfits.items()))
            raise Refusal(f"this arm fits no problem of the study; for '{name}': {misfit}")
        return fitting
    chosen = [name for reference in wanted for name in _named(reference, problems, "problem")]
    for name in chosen:
        if misfits[name] is not None:
            raise Refusal(f"this arm cannot run the problem '{name}': {misfits[name]}")
    return tuple(dict.fromkeys(chosen))


def _named(reference: str, members: dict[str, Any], noun: str) -> list[str]:
    """The problems or arms that a name stands for: one, or all of a suite or sweep."""
    names = [name for name, member in members.items() if reference in (name, member.entry)]
    if not names:
        raise Refusal(describe_unknown(noun, reference, {m.entry for m in members.values()}))
    return names


def _check_analysis(
    analysis: Analysis, problems: dict[str, StudyProblem], arms: dict[str, Arm]
) -> None:
    with located("analysis"):
        for reference in analysis.targets:
            _named(reference, problems, "problem")
        for first, second in analysis.comparisons:
            if _named(first, arms, "arm") == _named(second, arms, "arm"):
                raise Refusal(f"a comparison needs two arms, not '{first}' twice; change one")
