"""How many processes this machine can run at once."""

import os


def usable_cores() -> int:
    """The cores that this process may use, which a scheduler or container can limit."""
    return os.process_cpu_count() or 1
