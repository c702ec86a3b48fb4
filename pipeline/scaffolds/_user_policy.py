"""A policy from the user's own file."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, get_origin, get_type_hints

import msgspec

from evostudy.pipeline.methods import Budget, Method
from evostudy.pipeline.scaffolds._policy import Policy
from evostudy.pipeline.scaffolds._scaffold import Scaffold
from evostudy.pipeline.settings import Refusal, parse_settings
from evostudy.pipeline.user_code import (
    check_reference,
    fresh_user_code,
    load_reference,
    reference_sources,
)

if TYPE_CHECKING:
    from evostudy.pipeline.scaffolds._search import Search

_SHARED_KEYS = Scaffold.__struct_fields__


class UserScaffold(Scaffold, frozen=True, kw_only=True):
    """The annotated class attributes of the policy that have a default are keys of the arm."""

    name = "user_policy"

    reference: str
    options: dict[str, Any] = {}

    @property
    def label(self) -> str:
        return self.reference.rpartition(":")[2]

    def check(self, root: Path, budget: Budget) -> None:
        super().check(root, budget)
        check_reference(root, self.reference)
        with fresh_user_code(root):
            policy = load_reference(root, self.reference)
            if policy.select is Policy.select and policy.step is Policy.step:
                raise Refusal(f"'{self.reference}' needs a method `select`")
            self._typed_options(policy)

    def sources(self, root: Path) -> set[Path]:
        return super().sources(root) | reference_sources(root, self.reference)

    def new_policy(self, search: "Search") -> Policy:
        kind: type[Policy] = load_reference(search.root, self.reference)
        policy = kind(search)
        vars(policy).update(self._typed_options(kind))
        return policy

    def _typed_options(self, policy: type[Policy]) -> dict[str, Any]:
        fields = [
            (name, hint, None)
            for name, hint in get_type_hints(policy, include_extras=True).items()
            if hasattr(policy, name) and get_origin(hint) is not ClassVar
        ]
        if clash := next((name for name, *_ in fields if name in _SHARED_KEYS), None):
            raise Refusal(f"'{clash}' is a key of every scaffold; rename it in {self.label}")
        kind = msgspec.defstruct(self.label, fields, forbid_unknown_fields=True)
        options = parse_settings(self.options, kind, self.label, _SHARED_KEYS)
        return {name: getattr(options, name) for name in self.options}


def is_policy(loaded: object) -> bool:
    """Whether what an arm's `method` names is a scaffold's policy."""
    return isinstance(loaded, type) and issubclass(loaded, Policy)


def parse_user_policy(reference: str, fields: dict[str, Any], where: str) -> Method:
    """The arm for `method: "my_policy.py:MyPolicy"`. Its own keys are checked in `check`."""
    shared = {key: value for key, value in fields.items() if key in _SHARED_KEYS}
    options = {key: value for key, value in fields.items() if key not in _SHARED_KEYS}
    return parse_settings(
        {**shared, "reference": reference, "options": options}, UserScaffold, where
    )
