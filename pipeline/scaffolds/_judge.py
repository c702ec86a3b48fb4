"""Scores programs, lets only valid ones near a policy, and picks the winner."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from evostudy.pipeline.problems.programs import Evaluation, Task
from evostudy.pipeline.results import Winner
from evostudy.pipeline.scaffolds._journal import Journal
from evostudy.pipeline.scaffolds._population import Population, rank_key
from evostudy.pipeline.scaffolds._program import Program
from evostudy.pipeline.scaffolds._receipts import Receipts, Unfinished
from evostudy.pipeline.scaffolds._scheduler import Job
from evostudy.pipeline.scaffolds._spending import BudgetSpent, Claim, Spending


@dataclass
class Judge:
    task: Task
    journal: Journal
    receipts: Receipts
    spending: Spending
    population: Population
    _valid_by_source: dict[str, Program] = field(default_factory=dict)

    def score(self, receipt: str, source: str) -> Evaluation:
        return self.receipts(receipt, Evaluation, partial(self.task.evaluate, source))

    async def evaluate(self, program: Program) -> None:
        """Score a program that came from no model call, such as the seed."""
        claim, receipt = Claim(evaluations=1), f"{program.id}/evaluation"
        try:
            evaluation = await Job(partial(self.score, receipt, program.source), claim)
            self.record(program, evaluation, receipt, claim)
        except Unfinished:
            self.skip(program, "wall_seconds")
        except BudgetSpent:
            self.skip(program, "over_budget")
        finally:
            self.spending.release(claim)

    def record(self, program: Program, evaluation: Evaluation, receipt: str, claim: Claim) -> None:
        program.evaluation = evaluation
        self.journal.record_evaluation(program, evaluation, receipt=receipt)
        self.spending.count_evaluation(claim, evaluation.combined_score)
        if not evaluation.is_valid:
            program.flaw = f"The program was invalid ({evaluation.reason}). {evaluation.feedback}"
        elif program.score > self._valid_by_source.setdefault(program.source, program).score:
            self._valid_by_source[program.source] = program

    def skip(self, program: Program, reason: str, explanation: str = "") -> None:
        program.flaw = explanation or program.flaw or f"The program was not scored: {reason}."
        self.journal.record_evaluation(program, None, reason=reason)

    def settle(
        self, siblings: Sequence[Program], offer: Callable[[Program], None], keep: int | None = None
    ) -> None:
        """Offer the best `keep` valid siblings to the policy, and reject all that it leaves."""
        ranked = sorted((child for child in siblings if child.is_valid), key=rank_key)
        for child in siblings:
            is_kept = child in ranked[:keep]
            if child.batch:
                rank = ranked.index(child) + 1 if child.is_valid else None
                child.batch = child.batch | {"batch_rank": rank, "batch_selected": is_kept}
            judged_by = child.last_event
            if is_kept:
                offer(child)
            if child.last_event == judged_by:
                self.population.reject(child, _verdict(child, is_kept))

    def pick_winner(self, shortlist: int) -> Winner | None:
        """The best on validation data of the best on search data. It costs no search budget."""
        leaders = sorted(self._valid_by_source.values(), key=rank_key)[:shortlist]
        if not leaders:
            return None
        scores: dict[Program, float] = {}
        for program in leaders if self.task.has_validation else ():
            if (score := self._validate(program).combined_score) is not None:
                scores[program] = score
        winner = max(scores, key=scores.__getitem__, default=leaders[0])
        return Winner(
            train=0.0 - winner.score,
            validation=0.0 - scores[winner] if scores else None,
            program=winner.source,
            candidate_id=winner.id,
        )

    def _validate(self, program: Program) -> Evaluation:
        receipt = f"{program.id}/validation"
        evaluation = self.receipts.kept(receipt, Evaluation) or self.task.evaluate(
            program.source, "validation"
        )
        self.journal.record_evaluation(
            program, evaluation, receipt=receipt, stage="validation", split="validation"
        )
        return evaluation


def _verdict(child: Program, was_offered: bool) -> str:
    if child.is_valid:
        return "declined" if was_offered else "not_selected"
    return "invalid" if child.evaluation else "not_evaluated"
