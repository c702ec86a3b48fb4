"""What a study has spent on models over all its reruns, and what it may still spend."""

import threading

import msgspec

from evostudy.pipeline.storage import Store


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
            self.settle(run, dollars)
            if cap is None or self.total() <= cap * (1 + 1e-12):
                return True
            if spent is None:
                self._store.remove(path)
            else:
                self._store.write(path, spent)
            return False

    def settle(self, run: str, dollars: float) -> None:
        self._store.write(f"{self._folder}/{run}", msgspec.json.encode(dollars))
