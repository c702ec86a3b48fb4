"""The user's own optimizer: an ask/tell class, or a `minimize` function."""

import copy
import inspect
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from evostudy.pipeline.methods import Budget, Method
from evostudy.pipeline.optimizers._optimizer import Optimizer
from evostudy.pipeline.settings import Refusal, describe_unknown, parse_settings
from evostudy.pipeline.user_code import (
    check_reference,
    fresh_user_code,
    load_reference,
    reference_sources,
)

if TYPE_CHECKING:
    from evostudy.pipeline.optimizers.search import Search

_OFFERED = ("bounds", "lower", "upper", "dimension", "budget", "seed", "x0", "integers")
"""What the pipeline passes to a parameter of that name."""
_MINIMIZE_ORDER = ("bounds", "budget", "seed")
_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


class UserOptimizer(Optimizer, frozen=True):
    """`reference` names the class or function, and `parameters` are its keyword arguments."""

    name = "user"

    reference: str
    parameters: dict[str, Any] = msgspec.field(default_factory=dict)

    def check(self, root: Path, budget: Budget) -> None:
        super().check(root, budget)
        check_reference(root, self.reference)
        with fresh_user_code(root):
            try:
                target = load_reference(root, self.reference)
            except (Exception, SystemExit) as error:
                cause = f"{type(error).__name__}: {error}"
                raise Refusal(f"loading '{self.reference}' raised {cause}") from None
            plan_call(target, self.reference, self.parameters)

    def sources(self, root: Path) -> set[Path]:
        return reference_sources(root, self.reference)

    def prepare(self, root: Path) -> None:
        from evostudy.pipeline.optimizers.retry import rehearse

        rehearse(None)
        load_reference(root, self.reference)

    def search(self, search: "Search") -> None:
        run_users(load_reference(search.root, self.reference), self.parameters, search)


def parse_user_optimizer(reference: str, fields: dict[str, Any], where: str) -> Method:
    """The method `file.py:name`. Keys that not every optimizer has are its own parameters."""
    shared = {key: value for key, value in fields.items() if key in Optimizer.__struct_fields__}
    own = {key: value for key, value in fields.items() if key not in shared}
    settings = {**shared, "reference": reference, "parameters": own}
    return parse_settings(settings, UserOptimizer, where)


def run_users(target: Any, parameters: dict[str, Any], search: "Search") -> None:
    """Run a class or a function on a search."""
    import numpy as np

    ordered, named = plan_call(target, getattr(target, "__name__", "the optimizer"), parameters)
    offers = {
        "f": search.cost,
        "bounds": np.column_stack([search.lower, search.upper]),
        "lower": search.lower.copy(),
        "upper": search.upper.copy(),
        "dimension": search.dimension,
        "budget": search.remaining,
        "seed": search.next_seed(),
        "x0": search.starting_points(1)[0],
        "integers": search.problem.integers,
    }
    keywords = {name: offers[name] for name in named} | copy.deepcopy(parameters)
    optimizer = target(*(offers[name] for name in ordered), **keywords)
    if not inspect.isclass(target):
        return
    tell_points = len(inspect.signature(optimizer.tell).parameters) > 1
    while search.remaining and (asked := optimizer.ask()) is not None and len(asked):
        costs = search.cost(asked) if np.ndim(asked[0]) == 0 else search.costs(asked)
        optimizer.tell(*((asked, costs) if tell_points else (costs,)))


def plan_call(target: Any, name: str, given: dict[str, Any]) -> tuple[list[str], list[str]]:
    """The offers to pass by position and by name. Refuses parameters that do not fit."""
    is_class = inspect.isclass(target)
    if not callable(target) or (is_class and not {"ask", "tell"} <= set(dir(target))):
        raise Refusal(
            f"'{name}' should be a class with the methods ask and tell, "
            "or a function minimize(f, bounds, budget, seed)"
        )
    declared = inspect.signature(target).parameters.values()
    rest = [parameter for parameter in declared if parameter.kind not in _VARIADIC]
    ordered = []
    if not is_class:
        # The four arguments of `minimize` may have any names, if they are in order.
        ordered, rest = ["f"], rest[1:]
        for offer in _MINIMIZE_ORDER:
            if not rest or rest[0].name in {*_OFFERED, *given} - {offer}:
                break
            if rest[0].kind is inspect.Parameter.KEYWORD_ONLY:
                break
            if rest[0].name != offer and rest[0].default is not inspect.Parameter.empty:
                break
            ordered.append(offer)
            del rest[0]

    own = [parameter.name for parameter in rest if parameter.name not in _OFFERED]
    takes_any = any(parameter.kind is inspect.Parameter.VAR_KEYWORD for parameter in declared)
    for key in given:
        if key in _OFFERED:
            raise Refusal(f"'{key}' comes from the study; an arm cannot set it for '{name}'")
        if key not in own and not takes_any:
            known = [*own, *Optimizer.__struct_fields__]
            raise Refusal(f"'{name}': {describe_unknown('key', key, known)}")
    for parameter in rest:
        if parameter.default is parameter.empty and parameter.name not in {*_OFFERED, *given}:
            raise Refusal(
                f"'{name}' needs '{parameter.name}'; set it in the arm. "
                f"The study itself passes {', '.join(_OFFERED)}"
            )
    return ordered, [parameter.name for parameter in rest if parameter.name in _OFFERED]
