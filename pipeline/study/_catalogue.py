"""Turns one entry of `problems` or `arms` into its typed object."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from evostudy.pipeline.campaigns import CAMPAIGNS
from evostudy.pipeline.methods import Method
from evostudy.pipeline.optimizers import OPTIMIZERS, parse_user_optimizer
from evostudy.pipeline.problems import Problem
from evostudy.pipeline.problems.numeric import NUMERIC_PROBLEMS
from evostudy.pipeline.problems.programs import PROGRAM_PROBLEMS
from evostudy.pipeline.problems.structures import STRUCTURE_PROBLEMS
from evostudy.pipeline.scaffolds import SCAFFOLDS, is_policy, parse_user_policy
from evostudy.pipeline.settings import Refusal, describe_unknown, parse_settings
from evostudy.pipeline.user_code import check_reference, fresh_user_code, load_reference

PROBLEMS: Mapping[str, type[Problem]] = {
    **NUMERIC_PROBLEMS,
    **PROGRAM_PROBLEMS,
    **STRUCTURE_PROBLEMS,
}
METHODS: Mapping[str, type[Method]] = {**OPTIMIZERS, **SCAFFOLDS, **CAMPAIGNS}


def parse_problem(entry: dict[str, Any], where: str) -> Problem:
    kind, fields = _take(entry, "kind", where)
    if kind not in PROBLEMS:
        raise Refusal(
            f"{where}: {describe_unknown('kind', kind, PROBLEMS)}. Your own objective or "
            "simulator is a 'function', and an OpenEvolve task a 'program'"
        )
    return parse_settings(fields, PROBLEMS[kind], where, also_known=["kind"])


def parse_method(entry: dict[str, Any], root: Path, where: str) -> Method:
    name, fields = _take(entry, "method", where)
    if name in METHODS:
        return parse_settings(fields, METHODS[name], where, ["method", "problems", "budget"])
    if ".py" not in name:
        unknown = describe_unknown("method", name, METHODS)
        raise Refusal(f"{where}: {unknown}. Name your own as file.py:Name")
    with located(where), fresh_user_code(root):
        check_reference(root, name)
        try:
            evolves_programs = is_policy(load_reference(root, name))
        except (Exception, SystemExit) as error:
            raise Refusal(
                f"loading '{name}' raised {type(error).__name__}: {error}; fix that file"
            ) from None
    return (parse_user_policy if evolves_programs else parse_user_optimizer)(name, fields, where)


@contextmanager
def located(where: str) -> Iterator[None]:
    """Start any refusal with its place in the study."""
    try:
        yield
    except Refusal as refusal:
        raise Refusal(f"{where}: {refusal}") from None


def _take(entry: dict[str, Any], key: str, where: str) -> tuple[str, dict[str, Any]]:
    fields = dict(entry)
    value = fields.pop(key, None)
    if not isinstance(value, str):
        found = ", ".join(entry) or "no keys"
        raise Refusal(f"{where}: the key '{key}' is required and names a {key}; found: {found}")
    return value, fields
