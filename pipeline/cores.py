"""How many processes this machine can run at once."""

import os


def usable_cores() -> int:
    """The cores that this process may use, which a scheduler or container can limit."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
