"""The guidance track: when records dry up, the model is asked for new approaches."""

from collections import deque
from typing import Any

import msgspec

from evostudy.pipeline.scaffolds._program import Program
from evostudy.pipeline.scaffolds._prompts import sections, show
from evostudy.pipeline.scaffolds._search import Search
from evostudy.pipeline.scaffolds._source import fenced

_TRACK = "guidance"
_LOWEST_RECORD_RATE = 0.12
_USEFUL_GAIN = 0.001


class Guide:
    def __init__(self, search: Search, window: int, ideas: int, uses: int) -> None:
        self._search = search
        self._ideas_per_call = ideas
        self._uses_per_idea = uses
        self._records: deque[bool] = deque(maxlen=window)
        self._turns: deque[Program] = deque()
        self._batch: list[Program] = []
        self._best_before_batch = 0.0
        self._tried: deque[str] = deque(maxlen=10)
        self._is_asking = False

    def observe(self, *, is_record: bool) -> None:
        self._records.append(is_record)

    async def ask_if_stuck(self) -> None:
        can_ask = self._ideas_per_call and self._search.reads_prompts and not self._is_asking
        if not can_ask or self._turns or len(self._records) != self._records.maxlen:
            return
        if sum(self._records) / len(self._records) < _LOWEST_RECORD_RATE:
            self._is_asking = True
            try:
                await self._ask()
            finally:
                self._is_asking = False

    def next_idea(self) -> tuple[str, str] | None:
        """The next idea in rotation, and the event that activates it."""
        if not self._turns:
            return None
        idea = self._turns.popleft()
        activation = self._search.journal.record_adaptation(
            "activate", "guidance", "rotation", track=_TRACK, subject=idea
        )
        return idea.source, activation

    async def _ask(self) -> None:
        search, best = self._search, self._search.population.best
        helped = best.score - self._best_before_batch > _USEFUL_GAIN
        self._tried += [f"- {'helped' if helped else 'failed'}: {i.source}" for i in self._batch]
        self._best_before_batch = best.score
        trigger = search.journal.record_adaptation(
            "trigger", "guidance", "stagnation", track=_TRACK
        )
        question = [
            f"## The evaluator\n{fenced(search.task.evaluator_source[:20_000])}",
            show(best, "The best program", search.task),
            "\n".join(["## Earlier ideas", *self._tried]) if self._tried else "",
            f"The search is stuck. Suggest {self._ideas_per_call} different ideas for a "
            "breakthrough. Reply with a JSON list of strings, and nothing else.",
        ]
        answer = await search.ask("guidance", sections(question), track=_TRACK, causes=[trigger])
        self._batch = [
            search.journal.record_proposal(
                "generate",
                text[:2000],
                candidate_type="guidance",
                evolution_track=_TRACK,
                caused_by_event_ids=[answer.event_id],
                details={"operator": "generate"},
            )
            for text in _read_ideas(answer.text)[: self._ideas_per_call]
        ]
        self._turns += self._batch * self._uses_per_idea
        if not self._batch:
            self._records.clear()  # Otherwise every step would pay for the same question.


def _read_ideas(text: str) -> list[str]:
    try:
        ideas = msgspec.json.decode(text[text.find("[") : text.rfind("]") + 1], type=list[Any])
    except (msgspec.DecodeError, RecursionError):
        return []
    texts = ("; ".join(map(str, i.values())) if isinstance(i, dict) else i for i in ideas)
    return [text for text in texts if isinstance(text, str) and text.strip()]
