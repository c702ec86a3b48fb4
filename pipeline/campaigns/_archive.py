"""All that a campaign has recorded, and the append-only journals that hold it."""

from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from evostudy.pipeline.campaigns._records import Candidate, Event, Exchange
from evostudy.pipeline.results import encode_record, numbered_records, verified_payloads

ARCHIVE, PROPOSAL_LOG, AGENT_LOG = "archive.jsonl", "proposal_log.jsonl", "agent_log.jsonl"
_ARCHIVE_VERSION = 2


@dataclass
class Archive:
    folder: Path
    candidates: dict[str, Candidate] = field(default_factory=dict)
    """By structure, in the order of acceptance."""
    events: list[Event] = field(default_factory=list)
    exchanges: list[Exchange] = field(default_factory=list)

    @classmethod
    def open(cls, folder: Path) -> "Archive":
        """What the folder's journals hold. Those that are missing are created."""
        for name in (ARCHIVE, PROPOSAL_LOG, AGENT_LOG):
            (folder / name).touch()
        payloads = verified_payloads((folder / ARCHIVE).read_bytes(), ARCHIVE, [_ARCHIVE_VERSION])
        revisions = (msgspec.json.decode(payload, type=Candidate) for payload in payloads)
        return cls(
            folder,
            {candidate.variant_key: candidate for candidate in revisions},
            read_log(folder / PROPOSAL_LOG, Event),
            read_log(folder / AGENT_LOG, Exchange),
        )

    def keep(self, candidate: Candidate) -> None:
        """Add a candidate, or revise it."""
        self._append(ARCHIVE, encode_record(candidate, _ARCHIVE_VERSION))
        self.candidates[candidate.variant_key] = candidate

    def log_event(self, event: Event) -> None:
        self._append(PROPOSAL_LOG, msgspec.json.encode(event) + b"\n")
        self.events.append(event)

    def log_exchange(self, exchange: Exchange) -> None:
        self._append(AGENT_LOG, msgspec.json.encode(exchange) + b"\n")
        self.exchanges.append(exchange)

    def ranked(self) -> list[Candidate]:
        """Those that have an L0 score, best first."""
        scored = [found for found in self.candidates.values() if found.l0.objective is not None]
        return sorted(scored, key=lambda found: found.l0.objective or 0.0)

    def elites(self) -> list[Candidate]:
        """The best of each niche, best first."""
        by_niche: dict[str | None, Candidate] = {}
        for candidate in self.ranked():
            by_niche.setdefault(candidate.l0.niche, candidate)
        return list(by_niche.values())

    def passed(self) -> list[Candidate]:
        """Those that L1 has shown to be feasible, best first."""
        passed = [found for found in self.candidates.values() if found.l1_score is not None]
        return sorted(passed, key=lambda found: -(found.l1_score or 0.0))

    def _append(self, name: str, line: bytes) -> None:
        with (self.folder / name).open("ab") as journal:
            journal.write(line)


def read_log[T](file: Path, kind: type[T]) -> list[T]:
    """Raises `ResultError`."""
    return [record for _, record in numbered_records(file.read_bytes(), file.name, kind)]
