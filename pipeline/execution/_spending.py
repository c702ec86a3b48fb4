"""What a study has spent on models over all its reruns, and what it may still spend."""

import threading
from contextlib import suppress
from pathlib import Path

import msgspec

from evostudy.pipeline.results import ResultError, Run, open_run, read_folder
from evostudy.pipeline.scaffolds import RECEIPTS_FILE
from evostudy.pipeline.storage import Store


class _Cost(msgspec.Struct):
    cost_usd: float | None = None


class _Request(msgspec.Struct):
    usage: _Cost
    lost_usage: _Cost = msgspec.field(default_factory=_Cost)


class _Receipt(msgspec.Struct):
    key: str
    value: _Request


class Spending:
    """A run reserves its whole dollar budget before it starts, and settles when it ends."""

    def __init__(self, store: Store, study: str) -> None:
        self._store = store
        self._folder = f"studies/{study}/spending"
        self._amounts: dict[tuple[str, str], float] = {}
        self._reserving = threading.Lock()

    def total(self) -> float:
        """Dollars spent, and reserved by runs that have not ended."""
        entries = self._store.list(self._folder).items()
        for name, mark in entries - self._amounts.keys():
            content = self._store.read_if_present(f"{self._folder}/{name}")
            self._amounts[name, mark] = float(content or 0)
        return sum(self._amounts[entry] for entry in entries)

    def reserve(self, run: str, dollars: float, cap: float | None) -> bool:
        """False if the cap leaves no room. What a resumed run has spent is part of its budget."""
        path = f"{self._folder}/{run}"
        with self._reserving:
            spent = self._store.read_if_present(path)
            # Written first and checked second, so that two launchers cannot both just fit.
            self.settle(run, max(dollars, float(spent or 0)))
            if cap is None or self.total() <= cap * (1 + 1e-12):
                return True
            if spent is None:
                self._store.remove(path)
            else:
                self._store.write(path, spent)
            return False

    def settle(self, run: str, dollars: float) -> None:
        self._store.write(f"{self._folder}/{run}", msgspec.json.encode(dollars))


def billable_dollars(run: Run, killed_attempts: int) -> float | None:
    """All that a provider may bill for a run and the attempts that it continued; None if unknown.

    A manifest's usage leaves out requests that got no answer, and replies that the run never used.
    """
    manifest = run.manifest
    if not manifest.runner.accounting_complete:
        return None
    requests = _requests(run)
    answered = [request.usage.cost_usd or 0.0 for request in requests]
    reported = manifest.usage.dollars if manifest.usage else 0.0
    cut_short = run.fields.get("abandoned_model_calls", 0) + killed_attempts * (
        manifest.workers or 1
    )
    if reported is None or (cut_short and not (reported or any(answered))):
        return None
    lost = sum(request.lost_usage.cost_usd or 0.0 for request in requests)
    return float(max(reported, sum(answered)) + lost + cut_short * max(answered, default=0.0))


def was_killed(folder: Path) -> bool:
    """Whether an attempt ended with no chance to record the requests that were under way."""
    try:
        return not open_run(str(folder), read_folder(folder)).manifest.runner.accounting_complete
    except ResultError:
        return True


def _requests(run: Run) -> list[_Request]:
    requests = []
    with suppress(ResultError):  # It ended before it had a receipt.
        for line in run.read(RECEIPTS_FILE).splitlines():
            with suppress(msgspec.DecodeError):  # A receipt for something else.
                if "/request/" in (receipt := msgspec.json.decode(line, type=_Receipt)).key:
                    requests.append(receipt.value)
    return requests
