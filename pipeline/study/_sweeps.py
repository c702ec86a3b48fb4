"""Merges the points of a sweep into one study, whose arms and problems have variants."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace

import msgspec

from evostudy.pipeline.settings import Refusal
from evostudy.pipeline.study._file import StudyFile
from evostudy.pipeline.study._study import Arm, StudyProblem

_SWEEPABLE = ("arms", "problems", "budget")


@dataclass(frozen=True)
class Variant:
    """The study at one point of a sweep."""

    choices: dict[str, str]
    settings: StudyFile
    problems: dict[str, StudyProblem]
    arms: dict[str, Arm]


def merge_variants(variants: list[Variant]) -> tuple[dict[str, StudyProblem], dict[str, Arm]]:
    """All problems and arms. One that the sweep changes is named for it: `de[population=20]`."""
    _check_shared_settings(variants)
    problem_keys = _deciding_keys(variants, [variant.problems for variant in variants])
    arm_keys = _deciding_keys(variants, [variant.arms for variant in variants])
    deciding = {key for keys in (*problem_keys.values(), *arm_keys.values()) for key in keys}
    if idle := variants[0].choices.keys() - deciding:
        raise Refusal(f"sweeping '{min(idle)}' changes no run; give it one value")
    problems: dict[str, StudyProblem] = {}
    arms: dict[str, Arm] = {}
    for variant in variants:
        names = {name: _label(name, problem_keys[name], variant) for name in variant.problems}
        for name, problem in variant.problems.items():
            problems.setdefault(names[name], replace(problem, name=names[name]))
        for name, arm in variant.arms.items():
            label = _label(name, arm_keys[name], variant)
            earlier = arms[label].problems if label in arms else ()
            runs_on = dict.fromkeys([*earlier, *(names[problem] for problem in arm.problems)])
            arms[label] = replace(arm, name=label, problems=tuple(runs_on))
    return problems, arms


def _check_shared_settings(variants: list[Variant]) -> None:
    first = msgspec.structs.asdict(variants[0].settings)
    for variant in variants[1:]:
        for key, value in msgspec.structs.asdict(variant.settings).items():
            if key not in _SWEEPABLE and value != first[key]:
                raise Refusal(
                    f"a sweep can vary {', '.join(_SWEEPABLE)}, but not '{key}'; give it one value"
                )


def _deciding_keys(
    variants: list[Variant], members: list[Mapping[str, Arm | StudyProblem]]
) -> dict[str, list[str]]:
    """By name: the swept keys that change that arm or problem when the others stay fixed."""
    deciding: dict[str, list[str]] = defaultdict(list)
    for key in variants[0].choices:
        digests: dict[tuple[str, ...], set[str]] = defaultdict(set)
        for variant, named in zip(variants, members, strict=True):
            others = [value for other, value in variant.choices.items() if other != key]
            for name, member in named.items():
                digests[name, *others].add(member.digest)
        for name in {group[0] for group, seen in digests.items() if len(seen) > 1}:
            deciding[name].append(key)
    return deciding


def _label(name: str, keys: list[str], variant: Variant) -> str:
    if not keys:
        return name
    short = [key.removeprefix(f"arms.{name}.").removeprefix(f"problems.{name}.") for key in keys]
    pairs = [f"{shown}={variant.choices[key]}" for shown, key in zip(short, keys, strict=True)]
    return f"{name}[{','.join(pairs)}]"
