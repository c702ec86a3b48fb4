"""What the caller, the server and the forks say to each other: JSON, one message a line."""

import json
import socket
from dataclasses import dataclass
from typing import Any

SCRATCH = "/scratch"
"""A fork's own folder, as its texts show it."""
PROGRAM_FILE = "program.py"


@dataclass(frozen=True)
class Plan:
    """The server's first message: how to make every fork."""

    mechanisms: list[str]
    """Those that may confine a fork. The first that works here is used."""
    readable: list[str]
    hidden: list[str]
    workdir: str | None
    network: bool
    memory_bytes: int
    file_bytes: int
    processes: int
    preload: list[str]
    groundwork: str
    prelude: str


def encode(message: object) -> bytes:
    """One line of JSON. Arrays and NumPy's scalars become lists and numbers."""
    return json.dumps(message, default=_plain).encode() + b"\n"


def receive(connection: socket.socket, descriptors: list[int] | None = None) -> Any:
    """The next message of a trusted sender, or None once it has gone.

    File descriptors that came with the message are added to `descriptors`.
    """
    line = b""
    while not line.endswith(b"\n"):
        try:
            chunk, passed, _, _ = socket.recv_fds(connection, 1 << 16, 3)
        except ConnectionError:
            return None
        if not chunk:
            return None
        line += chunk
        if descriptors is not None:
            descriptors += passed
    return json.loads(line)


def _plain(value: Any) -> object:
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"a result must be plain data, and this one holds a {type(value).__name__}")
