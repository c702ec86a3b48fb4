"""Chooses the kind of store for a URL."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from evostudy.pipeline.storage._local import LocalStore
from evostudy.pipeline.storage._store import Store


def open_store(url: str, options: Mapping[str, Any] | None = None) -> Store:
    """The store at a path or an fsspec URL; `options` go to the file system."""
    path = url.removeprefix("file://")
    if "://" not in path:
        return LocalStore(Path(path))
    from evostudy.pipeline.storage._remote import RemoteStore

    return RemoteStore(url, options or {})
