"""Pools spread orders over workers."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Any, Protocol

from evostudy.pipeline.cores import usable_cores
from evostudy.pipeline.execution._site import Order, Site
from evostudy.pipeline.methods import Method

QUEUED_PER_WORKER = 4


class Pool(Protocol):
    @property
    def capacity(self) -> int:
        """How many orders it should have at a time, running or queued."""

    def run(self, order: Order) -> "Future[Any]":
        """Gives what `Site.run` does."""

    def call[T](
        self, sources: dict[str, str], function: Callable[..., T], *arguments: object
    ) -> "Future[T]":
        """Call `function(root, *arguments)` in a worker that has these files under `root`."""

    def close(self) -> None:
        """Stop all work, and wait until each stopped run has its manifest."""


class LocalPool:
    def __init__(self, site: Site, workers: int | None) -> None:
        size = workers or usable_cores()
        self.capacity = QUEUED_PER_WORKER * size
        self._size, self._site = size, site
        self._threads = ThreadPoolExecutor(size, "cell")

    def warm_up(self, methods: Iterable[Method]) -> None:
        """Start a worker for each of the first few, without waiting."""
        for method in islice(methods, self._size):
            self.call({}, _warm_up, method)

    def run(self, order: Order) -> "Future[Any]":
        return self._threads.submit(self._site.run, order)

    def call[T](
        self, sources: dict[str, str], function: Callable[..., T], *arguments: object
    ) -> "Future[T]":
        return self._threads.submit(self._site.call, function, *arguments)

    def close(self) -> None:
        self._site.stop()
        self._threads.shutdown(cancel_futures=True)


def _warm_up(root: Path, method: Method) -> None:
    method.warm_up()
