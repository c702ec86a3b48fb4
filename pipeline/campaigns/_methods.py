"""A campaign as an arm of a study."""

from contextlib import ExitStack
from pathlib import Path
from typing import ClassVar

from evostudy.pipeline.campaigns._agent import Agent
from evostudy.pipeline.campaigns._proposing import Proposer, at_random, by_evolution
from evostudy.pipeline.campaigns._replay import AgentReplay
from evostudy.pipeline.campaigns._stages import INNER_OPTIMIZERS, parse_stages
from evostudy.pipeline.methods import MODEL_LIMITS, Budget, Method, RunRequest
from evostudy.pipeline.problems import Problem
from evostudy.pipeline.problems.structures import StructureProblem
from evostudy.pipeline.results import Outcome
from evostudy.pipeline.scaffolds.models import Ensemble, Memo, Mutator, OpenAIModel
from evostudy.pipeline.settings import Count, Refusal


class Campaign(Method, frozen=True, kw_only=True):
    """Searches a `StructureProblem`. A subclass says who proposes."""

    strategy: ClassVar[str]
    resumable = True
    # Its results also change with those of any optimizer that L0 may use.
    version = 1 + sum(optimizer.version - 1 for optimizer in INNER_OPTIMIZERS.values())

    patience: Count = 50
    """How many proposals in a row may be rejected before the run ends."""

    def proposer(self, request: RunRequest, memo: Memo, stack: ExitStack) -> Proposer:
        raise NotImplementedError

    @property
    def ignored_limits(self) -> set[str]:
        return super().ignored_limits | MODEL_LIMITS

    def check(self, root: Path, budget: Budget) -> None:
        if budget.evaluations is None:
            raise Refusal(f"{self.name} needs 'evaluations' in its budget, for L0")

    def misfit(self, problem: Problem) -> str | None:
        if not isinstance(problem, StructureProblem):
            return f"{self.name} searches a structure problem, not a {problem.kind}"
        parse_stages(problem.l0)
        return None

    def run(self, request: RunRequest) -> Outcome:
        from evostudy.pipeline.campaigns._loop import run_campaign

        return run_campaign(self, request)

    def salvage(self, request: RunRequest) -> Outcome:
        from evostudy.pipeline.campaigns._outcome import salvage

        return salvage(self, request)


class RandomCampaign(Campaign, frozen=True):
    """Independent random structures."""

    name = "structure_random"
    strategy = "random"

    def proposer(self, request: RunRequest, memo: Memo, stack: ExitStack) -> Proposer:
        return at_random


class EvolvingCampaign(Campaign, frozen=True):
    """Mutates the best structure of each niche."""

    name = "structure_evolution"
    strategy = "evolutionary"

    def proposer(self, request: RunRequest, memo: Memo, stack: ExitStack) -> Proposer:
        return by_evolution


class AgentCampaign(Campaign, frozen=True):
    """A language model proposes structures, having seen how earlier ones scored."""

    name = "structure_agent"
    strategy = "agent"

    model: Mutator | OpenAIModel | Ensemble | AgentReplay = Mutator()
    """What proposes structures: a `mutator`, an `openai` server, an `ensemble` or a `replay`."""

    @property
    def is_paid(self) -> bool:
        return any(member.is_paid for member in self.model.members)

    def proposer(self, request: RunRequest, memo: Memo, stack: ExitStack) -> Proposer:
        return Agent(self.model, request, memo, stack)

    @property
    def ignored_limits(self) -> set[str]:
        used = MODEL_LIMITS if self.is_paid else {"model_calls"}
        return super().ignored_limits - used

    def check(self, root: Path, budget: Budget) -> None:
        super().check(root, budget)
        for member in self.model.members:
            member.check(root, needs_prices=budget.dollars is not None)

    def check_ready(self, root: Path) -> None:
        for member in self.model.members:
            member.check_ready()

    def sources(self, root: Path) -> set[Path]:
        return {file for member in self.model.members for file in member.sources(root)}
