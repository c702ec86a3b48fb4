"""Online bin packing: each item must be placed before the next is known."""

import math
from typing import ClassVar

from evostudy.pipeline.problems.programs._evaluation import Evaluation, invalid, scored
from evostudy.pipeline.problems.programs._task import Split
from evostudy.pipeline.problems.programs.bundled._bundled import BundledProblem, Candidate
from evostudy.pipeline.problems.programs.bundled._datasets import item_streams

CAPACITY = 150
SMALLEST_ITEM, LARGEST_ITEM = 20, 100


class BinPacking(BundledProblem, frozen=True):
    """Evolve a rule that packs a stream of items into few bins."""

    kind: ClassVar[str] = "bin_packing"
    has_splits: ClassVar[bool] = True
    statement: ClassVar[str] = f"""\
Write a heuristic for online bin packing that uses as few bins as possible. Bins hold {CAPACITY}.
Items have whole sizes, uniform from {SMALLEST_ITEM} to {LARGEST_ITEM}, and come one at a time.
`choose_bin(item, spaces)` gets the item's size and the free space of each bin that could still
take the smallest item. It returns the index of a bin in which the item fits, or None for a new bin.
Calls for several separate streams of 120 items alternate, so keep no state between them.
The score is a lower bound on the bins needed, divided by the bins used: at most 1.
The winner is tested on other streams."""

    def score(self, candidate: Candidate, split: Split) -> Evaluation:
        streams = item_streams(split, SMALLEST_ITEM, LARGEST_ITEM)
        open_bins: list[list[int]] = [[] for _ in streams]
        used = 0
        # Each request holds one item of every stream, so no later item is in the program's memory.
        for items in zip(*streams, strict=True):
            questions = list(zip(items, open_bins, strict=True))
            choices = candidate.ask("choose_bin", questions, int | None)
            for (item, spaces), choice in zip(questions, choices, strict=True):
                if choice is None:
                    used += 1
                    spaces.append(CAPACITY - item)
                elif not 0 <= choice < len(spaces) or spaces[choice] < item:
                    return invalid("rejected", f"{item} does not fit bin {choice} of {spaces}.")
                elif spaces[choice] - item < SMALLEST_ITEM:
                    del spaces[choice]
                else:
                    spaces[choice] -= item
        needed = sum(math.ceil(sum(stream) / CAPACITY) for stream in streams)
        return scored(needed / used, {"bins_used": used, "lower_bound": needed})
