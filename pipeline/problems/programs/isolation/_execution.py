"""What untrusted code may use and reach, and what came of running it."""

from pathlib import Path
from typing import Any, Literal

import msgspec

Failure = Literal[
    "exception", "timeout", "memory", "output", "processes", "exit", "crash", "sandbox"
]
"""The code raised; passed one of four limits; exited; or died of a signal. With `sandbox`, the
fault is not the code's: no process could be made ready for it."""


class Limits(msgspec.Struct, frozen=True, kw_only=True):
    """What one fork and all its descendants may use together."""

    seconds: float = 30.0
    memory_mb: int = 1024
    """Beyond what the preloaded libraries take."""
    output_mb: int = 8
    """For standard output and error together, and again for each returned value."""
    file_mb: int = 512
    processes: int = 64


class Access(msgspec.Struct, frozen=True, kw_only=True):
    """What a fork may reach besides its scratch folder and the installed software."""

    readable: tuple[Path, ...] = ()
    hidden: tuple[Path, ...] = ()
    """Exceptions inside what is readable."""
    workdir: Path | None = None
    """The default is the scratch folder."""
    network: bool = False
    environment: dict[str, str] = {}
    mechanisms: tuple[Literal["namespaces", "landlock"], ...] = ("namespaces", "landlock")
    """The first that works on this machine enforces the above. With none, only limits apply."""


class Execution(msgspec.Struct, frozen=True, kw_only=True):
    """The result of one call. Its texts hold no scratch path, process id or address."""

    value: Any = None
    """What the function returned, as JSON data; tuples and arrays become lists. The code chose
    it, so check its shape. Floats may be NaN or infinite."""
    failure: Failure | None = None
    error: str = ""
    """The traceback, or a sentence on the failure."""
    output: str = ""
    """Standard output and error; if long, only their start and end."""
