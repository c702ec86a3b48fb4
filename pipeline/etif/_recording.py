"""What every kind of source is read into."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evostudy.pipeline.etif._model import EventRow


@dataclass(frozen=True)
class Recording:
    folder: Path
    """Where the paths of its artifacts start."""
    rows: Callable[[], Iterator[EventRow]]
    """Reads the source from its start."""
    sections: dict[str, Any] = field(default_factory=dict)
    """Root keys of the document that the source states itself. The others are derived."""
