"""The ledger of final data: who opened it, when, and for which winners.

It is keyed by the data, not by the study, and its entries are create-only.
"""

from collections import defaultdict
from datetime import UTC, datetime

import msgspec

from evostudy.pipeline.evidence._plan import Draft
from evostudy.pipeline.evidence._record import Opening
from evostudy.pipeline.storage import Store
from evostudy.pipeline.study import digest_of


class Ledger:
    """The ledger as it concerns one plan."""

    def __init__(self, store: Store, draft: Draft) -> None:
        self._store = store
        self._draft = draft
        plan = draft.plan
        winners = defaultdict(set)
        for winner in plan.arms:
            winners[winner.problem].add((winner.cell_id, winner.winner_sha256))
        self.problem_digests = {
            name: digest_of([hashes, sorted(winners[name])])
            for name, hashes in plan.data_hashes.items()
            if hashes.final and winners[name]
        }
        """For each problem with final data and winners: what would be scored, and by what code."""
        self._aliases = {key for data in plan.data_hashes.values() for key in data.final_aliases}
        keys = {key for data in plan.data_hashes.values() for key in data.final}
        self._aliases -= keys
        self._problems_of: dict[str, list[str]] = defaultdict(list)
        for name in self.problem_digests:
            for key in (*plan.data_hashes[name].final, *plan.data_hashes[name].final_aliases):
                self._problems_of[key].append(name)
        self._entries = {key: self._read(key) for key in sorted(keys | self._aliases)}

    @property
    def has_final_data(self) -> bool:
        return bool(self._entries)

    def openings(self) -> list[Opening]:
        """Every occasion on which any of the plan's final data was opened, oldest first."""
        occasions: dict[tuple[str, str], Opening] = {}
        for entry in (entry for key in self._entries for entry in self._concerning(key)):
            first = occasions.setdefault((entry.opened_at, entry.plan), entry)
            occasions[entry.opened_at, entry.plan] = msgspec.structs.replace(
                first,
                number=max(first.number, entry.number),
                problems=sorted({*first.problems, *entry.problems}),
            )
        return [occasions[occasion] for occasion in sorted(occasions)]

    def conflict(self) -> Opening | None:
        """An opening of some of this data for other winners, if ours have none."""
        unclaimed = (key for key in sorted(self._problems_of) if self._claim(key) is None)
        return next((found[-1] for key in unclaimed if (found := self._concerning(key))), None)

    def was_opened_under(self, protocol_digest: str) -> bool:
        claims = map(self._claim, self._problems_of)
        return all(claim.protocol_digest == protocol_digest for claim in claims if claim)

    def ticket(self, problem: str) -> str | None:
        """Names the opening under which a problem's winners are scored; None before it."""
        claims = [self._claim(key) for key in self._draft.plan.data_hashes[problem].final]
        numbers = [claim.number for claim in claims if claim]
        if len(numbers) < len(claims):
            return None
        return digest_of([self.problem_digests[problem], numbers])[:32]

    def claim(self, reason: str | None, renew: set[str]) -> bool:
        """Claim what is unclaimed, and the data of the problems in `renew` again.

        False if another finalizer was first. All claim in the same order, so one of them wins.
        """
        now = datetime.now(UTC).isoformat(timespec="milliseconds")
        for key, problems in sorted(self._problems_of.items()):
            if self._claim(key) and renew.isdisjoint(problems):
                continue
            entries = self._entries[key]
            opening = Opening(
                data=key,
                number=len(entries) + 1,
                opened_at=now,
                study=self._draft.plan.study,
                problems=problems,
                winners_digest=self._winners_digest(key),
                protocol_digest=self._draft.plan.protocol_digest,
                plan=self._draft.path,
                reason=reason,
                is_alias=key in self._aliases,
            )
            path = f"final/ledger/{key}/{opening.number:06}.json"
            created = self._store.create(path, msgspec.json.encode(opening))
            self._entries[key] = self._read(key)
            if not created and not self._claim(key) and self._concerning(key):
                return False
        return True

    def _concerning(self, key: str) -> list[Opening]:
        """One function may read different declared files, so two aliases say nothing."""
        return [e for e in self._entries[key] if not (e.is_alias and key in self._aliases)]

    def _winners_digest(self, key: str) -> str:
        return digest_of(sorted({self.problem_digests[name] for name in self._problems_of[key]}))

    def _claim(self, key: str) -> Opening | None:
        ours = self._winners_digest(key)
        return next((e for e in reversed(self._entries[key]) if e.winners_digest == ours), None)

    def _read(self, key: str) -> list[Opening]:
        folder = f"final/ledger/{key}"
        paths = [f"{folder}/{name}" for name in sorted(self._store.list(folder))]
        return list(self._store.read_records(paths, Opening).values())
