"""Evolutionary scaffolds: one loop that breeds programs, and small policies that steer it.

    class Tournament(Policy):
        size: int = 3

        def select(self):
            entrants = self.rng.choices(self.population, k=self.size)
            return Selection(max(entrants, key=lambda program: program.score))

A `Policy` chooses parents and keeps children. `Search` does the rest: it prompts a model from
`models`, applies the edit, has the child scored and records each step as an ETIF event.

The scheduler hands results back in a fixed order, so a run depends only on its seed, its settings
and the results themselves. Each result is kept as a receipt when it arrives. A killed run resumes
by repeating its steps against those receipts, so a policy never saves or loads its state.
"""

from evostudy.pipeline.scaffolds._policy import Policy
from evostudy.pipeline.scaffolds._program import Program, Selection
from evostudy.pipeline.scaffolds._receipts import RECEIPTS_FILE, Receipts
from evostudy.pipeline.scaffolds._scaffold import Scaffold
from evostudy.pipeline.scaffolds._spending import Claim, Cost, Spending
from evostudy.pipeline.scaffolds._user_policy import is_policy, parse_user_policy
from evostudy.pipeline.scaffolds.policies import SCAFFOLDS

__all__ = [
    "RECEIPTS_FILE",
    "SCAFFOLDS",
    "Claim",
    "Cost",
    "Policy",
    "Program",
    "Receipts",
    "Scaffold",
    "Selection",
    "Spending",
    "is_policy",
    "parse_user_policy",
]
