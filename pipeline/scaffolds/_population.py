"""The programs that a policy keeps, and the events that say so."""

import bisect
import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, overload

from evostudy.pipeline.etif import new_candidate
from evostudy.pipeline.scaffolds._journal import Journal
from evostudy.pipeline.scaffolds._program import Program

Location = Mapping[str, Any]


def rank_key(program: Program) -> tuple[float, int]:
    """Sorts the best first, and the older first among equals."""
    return -program.score, program.number


class Ranking(Sequence[Program]):
    """Valid programs, best first."""

    def __init__(self, programs: Iterable[Program] = ()) -> None:
        self._programs = sorted(programs, key=rank_key)
        self._members = set(self._programs)

    def add(self, program: Program) -> None:
        bisect.insort(self._programs, program, key=rank_key)
        self._members.add(program)

    def discard(self, program: Program) -> None:
        if program in self._members:
            self._members.remove(program)
            del self._programs[bisect.bisect_left(self._programs, rank_key(program), key=rank_key)]

    @property
    def best(self) -> Program:
        return self._programs[0]

    def top(self, count: int, without: Collection[Program] = ()) -> list[Program]:
        return list(islice((p for p in self._programs if p not in without), count))

    @overload
    def __getitem__(self, index: int) -> Program: ...
    @overload
    def __getitem__(self, index: slice) -> list[Program]: ...
    def __getitem__(self, index: int | slice) -> Program | list[Program]:
        return self._programs[index]

    def __len__(self) -> int:
        return len(self._programs)

    def __iter__(self) -> Iterator[Program]:
        return iter(self._programs)

    def __contains__(self, program: object) -> bool:
        return program in self._members


class Population(Ranking):
    """The ranking of all admitted programs. Change it through the methods below, which record."""

    def __init__(self, journal: Journal) -> None:
        super().__init__()
        self.locations: dict[Program, Location | None] = {}
        self._journal = journal
        self._record_score = -math.inf

    def admit(self, program: Program, location: Location | None = None, reason: str = "") -> None:
        """Make a valid program available as a parent."""
        new_best = program.score > self._record_score
        self._record_score = max(self._record_score, program.score)
        if program not in self:
            self.add(program)
        self.locations[program] = location
        self._decide("admit", program, reason, destination_location=location, new_best=new_best)

    def reject(self, program: Program, reason: str, track: str = "solution") -> None:
        verdict = {"status": "rejected", "verdict": reason}
        self._decide("reject", program, reason, track, new_best=False, admission=verdict)

    def evict(self, program: Program, reason: str) -> None:
        self.discard(program)
        self._decide("evict", program, reason, source_location=self.locations.pop(program))

    def copy(self, program: Program, destination: Location, action: str = "migrate") -> Program:
        """A twin with the same score, which the scorer never sees. Admit or reject it next."""
        number, generation = self._journal.next_candidate_number(), program.generation
        twin = Program(number, program.source, (program,), generation, None, program.evaluation)
        moved = self._journal.record(
            "population",
            action,
            caused_by_event_ids=[program.last_event],
            inputs=[program.ref("source")],
            new_candidates=[
                new_candidate(twin.id, twin.source, generation=generation, parent_ids=[program.id])
            ],
            details={
                "source_location": self.locations.get(program) or {},
                "destination_location": destination,
            },
        )
        twin.last_event = moved
        self._journal.record_evaluation(twin, twin.evaluation, "reuse", reason=action)
        return twin

    def _decide(
        self, decision: str, program: Program, reason: str, track: str = "solution", **details: Any
    ) -> None:
        program.last_event = self._journal.record(
            "population",
            decision,
            evolution_track=track,
            caused_by_event_ids=[program.last_event],
            inputs=[program.ref("candidate")],
            details={"decision": decision, "reason": reason or None, **details},
            extensions=program.batch,
        )
