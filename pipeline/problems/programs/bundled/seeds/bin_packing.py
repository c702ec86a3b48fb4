"""Chooses a bin for each item as it arrives."""


# EVOLVE-BLOCK-START
def choose_bin(item: int, spaces: list[int]) -> int | None:
    fitting = [index for index, space in enumerate(spaces) if space >= item]
    best = min(fitting, key=lambda index: cost(spaces[index] - item), default=None)
    if best is None or cost(spaces[best] - item) > 40.0:
        return None
    return best


def cost(left: int) -> float:
    """How bad it is to leave this much room in a bin."""
    return 0.5 * abs(left - 12.0) + 0.1 * left


# EVOLVE-BLOCK-END
