"""Keeps a run inside its budget, however many calls are under way."""

from dataclasses import dataclass

from evostudy.pipeline.etif import Usage
from evostudy.pipeline.methods import Budget


class BudgetSpent(Exception):
    """Ends a step whose next call the budget does not allow."""


@dataclass(frozen=True)
class Cost:
    tokens: int = 0
    dollars: float = 0.0

    @classmethod
    def of(cls, usage: Usage) -> "Cost":
        return cls(usage.total_tokens or 0, usage.cost_usd or 0.0)

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.tokens + other.tokens, self.dollars + other.dollars)

    def at_least(self, other: "Cost") -> "Cost":
        return Cost(max(self.tokens, other.tokens), max(self.dollars, other.dollars))


@dataclass(eq=False)
class Claim:
    """What one job needs. Near the end of the budget it is granted fewer `evaluations`."""

    evaluations: int = 0
    model: int | None = None
    """The member of the ensemble that it calls, if any."""
    ceiling: Cost = Cost()


class Spending:
    """Every decision depends on committed results alone, never on which reply came first."""

    def __init__(self, budget: Budget, patience: int) -> None:
        self.budget = budget
        self.evaluations = 0
        self.model_calls = 0
        self.ending: str | None = None
        """Why no further job starts, once that is so."""
        self._cost = Cost()
        self._patience = patience
        self._calls_since_evaluation = 0
        self._held_evaluations: dict[Claim, int] = {}
        self._open_calls: dict[Claim, int] = {}
        self._largest_call: dict[int, Cost] = {}

    def end(self, reason: str) -> None:
        self.ending = self.ending or reason

    def full_limit(self, waiting: int = 0) -> str | None:
        """The limit that leaves no room for another step, with `waiting` claims ahead of it."""
        if self.ending:
            return self.ending
        if self._free_evaluations() <= waiting:
            return "evaluations"
        return self._limit_on_count(waiting)

    def grant(self, claim: Claim) -> str | None:
        """Reserve what a job needs, or name the limit that is in its way."""
        if self.ending:
            return self.ending
        if claim.evaluations and self._free_evaluations() < 1:
            return "evaluations"
        if claim.model is not None:
            if limit := self._limit_on_call(claim.model):
                return limit
            self._open_calls[claim] = claim.model
        if claim.evaluations:
            claim.evaluations = int(min(claim.evaluations, self._free_evaluations()))
            self._held_evaluations[claim] = claim.evaluations
        return None

    def count_call(self, claim: Claim, cost: Cost) -> None:
        model = self._open_calls.pop(claim)
        self._largest_call[model] = cost.at_least(self._largest_call.get(model, cost))
        self._cost += cost
        self.model_calls += 1
        self._calls_since_evaluation += 1

    def count_evaluation(self, claim: Claim, score: float | None) -> None:
        self._held_evaluations[claim] -= 1
        self.evaluations += 1
        self._calls_since_evaluation = 0
        if score is not None and self.budget.target is not None and score >= self.budget.target:
            self.end("target")

    def release(self, claim: Claim) -> None:
        self._held_evaluations.pop(claim, None)
        self._open_calls.pop(claim, None)

    def _free_evaluations(self) -> float:
        used = self.evaluations + sum(self._held_evaluations.values())
        return (self.budget.evaluations or float("inf")) - used

    def _limit_on_count(self, waiting: int) -> str | None:
        if (allowed := self.budget.model_calls) is not None:
            is_full = self.model_calls + len(self._open_calls) + waiting >= allowed
            return "model_calls" if is_full else None
        # A call that gives nothing to score uses up no evaluation, and could go on for ever.
        return "no_usable_edits" if self._calls_since_evaluation >= self._patience else None

    def _limit_on_call(self, model: int) -> str | None:
        if limit := self._limit_on_count(0):
            return limit
        tokens, dollars = self.budget.tokens, self.budget.dollars
        if tokens is None and dollars is None:
            return None
        # A call's cost is known only afterwards. Expect the next to match the largest so far,
        # and those under way to reach their ceilings. A model's first call goes alone.
        if any(other not in self._largest_call for other in self._open_calls.values()):
            return "dollars" if tokens is None else "tokens"
        expected = self._cost + self._largest_call.get(model, Cost(1, 1e-12))
        for claim, other in self._open_calls.items():
            expected += claim.ceiling.at_least(self._largest_call[other])
        if tokens is not None and expected.tokens > tokens:
            return "tokens"
        return "dollars" if dollars is not None and expected.dollars > dollars else None
