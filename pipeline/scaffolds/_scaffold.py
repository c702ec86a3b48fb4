"""A scaffold as an arm of a study: the settings that all policies share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar

from msgspec import Meta

from evostudy.pipeline.methods import Budget, Method, RunRequest
from evostudy.pipeline.problems import Problem
from evostudy.pipeline.problems.programs import ProgramProblem
from evostudy.pipeline.results import Outcome
from evostudy.pipeline.scaffolds._policy import Policy
from evostudy.pipeline.scaffolds._program import EditFormat
from evostudy.pipeline.scaffolds.models import AnyModel, Mutator
from evostudy.pipeline.settings import Count, Refusal, describe_unknown
from evostudy.pipeline.user_code import check_reference, reference_sources

if TYPE_CHECKING:
    from evostudy.pipeline.scaffolds._search import Search

Natural = Annotated[int, Meta(ge=0, le=2**31)]
Several = Annotated[int, Meta(ge=1, le=1024)]

CODE_TOOL = "code_execution"


class Scaffold(Method, frozen=True, kw_only=True):
    """Evolves programs with a `Policy` on the one loop."""

    policy: ClassVar[type[Policy]]
    resumable = True
    incidental = frozenset({"checkpoint_interval"})

    model: AnyModel = Mutator()
    """What proposes children: a `mutator`, an `openai` server, an `ensemble` or a `replay`."""
    concurrency: Several = 1
    """How many iterations are under way at once."""
    attempts: Several = 3
    """How often an iteration tries for a valid child."""
    edit_format: EditFormat = "diff"
    """What the model is asked for. Either is accepted."""
    children_per_model_call: Several = 1
    """How many responses one call asks for."""
    children_to_keep: Several | None = None
    """How many of a call's valid children the policy is offered, best first. Default: all."""
    max_program_length: Count | None = None
    """In characters. Default: 40,000 or twice the seed, whichever is more."""
    tools: tuple[str, ...] = ()
    """`code_execution`, or functions of your own as `tools.py:lookup`."""
    max_tool_rounds: Several = 4
    """How often a model may use tools before it must answer."""
    patience: Count = 50
    """How many calls in a row may give nothing to score, unless `model_calls` is budgeted."""
    seed_repairs: Natural = 10
    """How many calls may try to mend an invalid seed before the run fails."""
    shortlist: Several = 5
    """How many of the best programs are compared on validation data."""
    checkpoint_interval: Count = 100
    """Iterations between snapshots of the population. Resuming does not need them."""

    @property
    def label(self) -> str:
        """The name in the trajectory."""
        return self.name

    @property
    def model_label(self) -> str | None:
        return ", ".join(member.label for member in self.model.members)

    @property
    def is_paid(self) -> bool:
        return any(member.is_paid for member in self.model.members)

    @property
    def ignored_limits(self) -> set[str]:
        return super().ignored_limits | (set() if self.is_paid else {"tokens", "dollars"})

    def check(self, root: Path, budget: Budget) -> None:
        usable = self.usable_part(budget)
        limits = ("evaluations", "wall_seconds", "model_calls", "tokens", "dollars")
        if not any(getattr(usable, limit) for limit in limits):
            able = limits if self.is_paid else limits[:3]
            raise Refusal(f"nothing in the budget is sure to end a run; set {' or '.join(able)}")
        for member in self.model.members:
            member.check(root, needs_prices=budget.dollars is not None)
        self._check_tools(root)

    def check_ready(self, root: Path) -> None:
        for member in self.model.members:
            member.check_ready()

    def misfit(self, problem: Problem) -> str | None:
        if isinstance(problem, ProgramProblem):
            return None
        return f"{self.label} evolves programs, and a {problem.kind} problem takes numbers"

    def sources(self, root: Path) -> set[Path]:
        tools = [reference_sources(root, tool) for tool in self.tools if tool != CODE_TOOL]
        return set().union(*tools, *(member.sources(root) for member in self.model.members))

    def new_policy(self, search: "Search") -> Policy:
        return self.policy(search)

    def run(self, request: RunRequest) -> Outcome:
        from evostudy.pipeline.scaffolds._run import run_scaffold

        return run_scaffold(self, request)

    def salvage(self, request: RunRequest) -> Outcome:
        from evostudy.pipeline.scaffolds._report import salvage

        return salvage(request.folder)

    def _check_tools(self, root: Path) -> None:
        names = [tool.rpartition(":")[2] for tool in self.tools]
        for tool, name in zip(self.tools, names, strict=True):
            if names.count(name) > 1:
                raise Refusal(f"two tools are called '{name}'")
            if ".py" in tool:
                check_reference(root, tool)
            elif tool != CODE_TOOL:
                unknown = describe_unknown("tool", tool, [CODE_TOOL])
                raise Refusal(f"{unknown}, or a function of your own as 'tools.py:lookup'")
        if self.tools and isinstance(self.model, Mutator):
            raise Refusal("the mutator cannot use tools; set a model or remove them")
