"""A toy space of structures: words that should be close to "abcd", with one number to tune."""

import itertools
import json
import os
import signal
from pathlib import Path

from evostudy.pipeline.problems.structures import Proxy, Refinement, StructureModel

CALLS = {"l0": 0, "l1": 0}


class Words(StructureModel):
    task = "Find the word."

    def __init__(self, letters="abcd", longest=6, l1="honest"):
        self.letters, self.longest, self.l1 = letters, longest, l1

    def check(self, text):
        word = text.lower()
        if not 1 <= len(word) <= self.longest or set(word) - set(self.letters):
            raise ValueError(f"use 1 to {self.longest} of {self.letters}")
        return word

    def sample(self, rng):
        return "".join(rng.choices(self.letters, k=rng.randint(1, self.longest)))

    def mutate(self, structure, rng):
        at = rng.randint(0, len(structure))
        put = rng.choice(["", *self.letters])
        return structure[:at] + put + structure[at + rng.randint(0, 1) :]

    def family(self, structure):
        return structure.rstrip("d")

    def proxy(self, structure):
        die_if_asked(f"l0 {structure}")

        def objective(x):
            CALLS["l0"] += 1
            return errors(structure) + (x[0] - 0.3) ** 2, -1.0 if structure != "dd" else 2.0

        return Proxy(objective, [0], [1], constraints=1)

    def niche(self, structure, x):
        return f"length {len(structure)}"

    def metrics(self, structure, x):
        return {"letters": len(structure)}

    def refine(self, structure, x, meter):
        die_if_asked(f"l1 {structure}")
        if self.l1 == "uncounted":
            return Refinement(errors(structure), 0.0)
        solve = meter.count(lambda: CALLS.update(l1=CALLS["l1"] + 1))
        for _ in itertools.count() if self.l1 == "endless" else range(3):
            solve()
        if self.l1 == "crash":
            raise ZeroDivisionError("singular")
        violation = {"honest": float("a" not in structure), "never": 1.0, "nan": float("nan")}
        return Refinement(errors(structure) + 0.5, violation[self.l1], [7.0, 8.0])


def errors(word):
    return sum(ours != wanted for ours, wanted in itertools.zip_longest(word, "abcd"))


def final(structure, x):
    return {"value": errors(structure) + x.sum(), "size": len(x)}


def die_if_asked(moment):
    """Once for each moment that the file named by DIE_AT lists."""
    if (plan := Path(os.environ.get("DIE_AT", ""))).is_file():
        moments = json.loads(plan.read_text())
        if moment in moments:
            plan.write_text(json.dumps([other for other in moments if other != moment]))
            os.kill(os.getpid(), signal.SIGKILL)
