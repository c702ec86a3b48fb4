"""The final test: opened once for a frozen plan, and looked up ever after."""

import time
from dataclasses import dataclass, field

from evostudy.pipeline.etif import STREAM_FILE, encode_final_evaluation
from evostudy.pipeline.evidence._ledger import Ledger
from evostudy.pipeline.evidence._plan import (
    Draft,
    draft_plan,
    freeze_plan,
    is_settled,
    read_plan,
    unfinished_cells,
)
from evostudy.pipeline.evidence._record import FinalRecord, FinalState
from evostudy.pipeline.evidence._scoring import Scores, changed_input, score_winners, stored_scores
from evostudy.pipeline.execution import Launch
from evostudy.pipeline.settings import Refusal
from evostudy.pipeline.study import Study, digest_of

_REOPEN = "To open it again, on the record: evostudy finalize STUDY --reopen REASON"


@dataclass(frozen=True)
class FinalTest:
    """Where the final test stands for the runs that are stored now."""

    draft: Draft
    record: FinalRecord
    tickets: dict[str, str] = field(default_factory=dict)
    scores: dict[str, Scores] = field(default_factory=dict)
    """By problem; empty unless the test is done."""
    outdated: set[str] = field(default_factory=set)
    """The problems whose scores rest on a file that has changed."""

    @property
    def breakdowns(self) -> list[str]:
        """Why the scoring raised or died, once for each winner that it did for."""
        stored = (score for scores in self.scores.values() for score in scores.values())
        return [score.score.error or "" for score in stored if score.broke_down]

    def explanation_for(self, study: Study) -> str:
        """The state in words, with commands that can be pasted."""
        return self.record.explanation.replace("evostudy finalize STUDY", study.command("finalize"))


def look_up_final_test(launch: Launch) -> FinalTest:
    """Reads the ledger and the stored scores, and never the final data."""
    draft = draft_plan(launch)
    ledger = Ledger(launch.store, draft)
    openings = ledger.openings()

    def without_scores(
        state: FinalState, explanation: str, outdated: set[str] | None = None
    ) -> FinalTest:
        record = FinalRecord(state, explanation, openings)
        return FinalTest(draft, record, outdated=outdated or set())

    if not ledger.has_final_data:
        return without_scores("no_final_data", "No problem of this study has final data.")
    if not ledger.problem_digests and not unfinished_cells(launch):
        return without_scores("unopened", "No run has a winner to score on the final data.")
    if conflict := ledger.conflict():
        return without_scores(
            "withheld",
            f"The final data of {', '.join(conflict.problems)} was opened on "
            f"{conflict.opened_at[:10]} by the study '{conflict.study}', for another plan: the "
            f"winners or the code that scores them have changed since. {_REOPEN}",
        )
    tickets = {name: ticket for name in ledger.problem_digests if (ticket := ledger.ticket(name))}
    if not tickets or len(tickets) < len(ledger.problem_digests) or unfinished_cells(launch):
        return without_scores(
            "unopened", "The final test has not been run for this plan: evostudy finalize STUDY"
        )
    found = {name: stored_scores(launch, ticket) for name, ticket in tickets.items()}
    scores = {name: stored for name, stored in found.items() if stored is not None}
    changed = {name: path for name in scores if (path := changed_input(launch, scores[name]))}
    if changed:
        explanation = f"{min(changed.values())} has changed since the final test read it. {_REOPEN}"
        return without_scores("withheld", explanation, set(changed))
    if len(scores) < len(tickets):
        return without_scores(
            "unopened", "The final test was interrupted. To finish it: evostudy finalize STUDY"
        )
    explanation = "Each frozen winner was scored on the final data."
    if not ledger.was_opened_under(draft.plan.protocol_digest):
        explanation += (
            " The study's arms, problems or analysis have been renamed or changed since, so its"
            " comparisons on that data are exploratory."
        )
    return FinalTest(draft, FinalRecord("done", explanation, openings), tickets, scores)


def finalize(launch: Launch, reopen: str | None = None) -> FinalTest:
    """Freeze the plan and score its winners. Refuses a changed plan, unless given a reason."""
    if reopen is not None and not reopen.strip():
        raise Refusal("--reopen needs a reason; every later bundle will show it")
    draft = freeze_plan(launch)
    known = look_up_final_test(launch)
    _check_earlier_plans(launch, known)
    if known.record.state == "withheld" and reopen is None:
        raise Refusal(known.explanation_for(launch.study))
    if known.record.state == "no_final_data" or (known.scores and not known.breakdowns):
        return _with_evaluations_attached(launch, known)
    launch.store.check_create_only()
    ledger = Ledger(launch.store, draft)
    reason = reopen if known.record.state == "withheld" else None
    if (reason is None and ledger.conflict()) or not ledger.claim(reason, known.outdated):
        raise Refusal(look_up_final_test(launch).explanation_for(launch.study))
    for problem in ledger.problem_digests:
        ticket = ledger.ticket(problem)
        assert ticket is not None
        _score_exclusively(launch, draft, problem, ticket)
    return _with_evaluations_attached(launch, look_up_final_test(launch))


def finalize_if_due(launch: Launch) -> FinalTest:
    """What `final_test: auto` does: open the test once no cell is left to run, and never again."""
    known = look_up_final_test(launch)
    if known.record.state != "unopened" or not is_settled(launch):
        return known
    try:
        return finalize(launch)
    except Refusal:
        if (known := look_up_final_test(launch)).record.state == "withheld":
            return known  # Another study was first.
        raise


def final_evaluation_files(launch: Launch, test: FinalTest) -> dict[str, dict[str, bytes]]:
    """By scaffold run: the files that put its final scores into exported trajectories."""
    files: dict[str, dict[str, bytes]] = {}
    for state in launch.states():
        cell, run = state.cell, state.run
        stored = None if cell.arm.excluded else test.scores.get(cell.problem.name, {}).get(cell.id)
        if run and stored and not stored.broke_down and STREAM_FILE in run.files:
            launch.fetch([run])
            winner, score = launch.open(run).manifest.winner, stored.score
            assert winner is not None
            assert winner.candidate_id is not None
            name, content = encode_final_evaluation(
                winner.candidate_id,
                None if score.value is None else -score.value,
                score.metrics,
                score.error,
                test.tickets[cell.problem.name],
                stored.scored_at,
            )
            files.setdefault(run.path, {})[name] = content
    return files


def _with_evaluations_attached(launch: Launch, test: FinalTest) -> FinalTest:
    files = final_evaluation_files(launch, test)
    for run in (state.run for state in launch.states() if state.run):
        for name, content in files.get(run.path, {}).items():
            launch.attach(run, name, content)
    return test


def _score_exclusively(launch: Launch, draft: Draft, problem: str, ticket: str) -> None:
    """Of two finalizers with the same plan, the second waits and finds the scores."""
    while True:
        with launch.leases.hold(digest_of(["final", ticket])) as ours:
            if ours:
                score_winners(launch, draft, problem, ticket)
                return
        time.sleep(0.5)


def _check_earlier_plans(launch: Launch, known: FinalTest) -> None:
    current = {winner.source_run: winner for winner in known.draft.plan.arms}
    for path in {known.draft.path, *(opening.plan for opening in known.record.openings)}:
        for winner in read_plan(launch, path).arms:
            now = current.get(winner.source_run, winner)
            if now.source_manifest_sha256 != winner.source_manifest_sha256:
                where = launch.store.location(winner.source_run)
                raise Refusal(f"the run {where} was changed after it was frozen; restore it")
