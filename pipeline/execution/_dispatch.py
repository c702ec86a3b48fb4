"""Feeds orders to a pool, and tries again those that had to wait."""

import queue
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from typing import Any

from evostudy.pipeline.execution._pools import Pool
from evostudy.pipeline.execution._site import Order, Verdict
from evostudy.pipeline.storage import StorageError

_RETRY_SECONDS = 0.5
_GROWTH_SECONDS = 5.0
"""How soon a pool that has grown gets more orders."""


def dispatch(pool: Pool, orders: list[Order]) -> Iterator[tuple[Order, Verdict]]:
    """Each order with its verdict, as they end."""
    while orders:
        waiting: dict[Verdict, list[Order]] = {"busy": [], "over_cap": []}
        for order, verdict in _run_all(pool, deque(orders)):
            if verdict in waiting:
                waiting[verdict].append(order)
            else:
                yield order, verdict
        # A run that ends under its dollar budget makes room for one that was over the cap.
        if len(waiting["over_cap"]) == len(orders):
            yield from ((order, "over_cap") for order in orders)
            return
        if waiting["busy"]:
            time.sleep(_RETRY_SECONDS)
        orders = waiting["busy"] + waiting["over_cap"]


def _run_all(pool: Pool, waiting: deque[Order]) -> Iterator[tuple[Order, Verdict]]:
    ended: queue.SimpleQueue[tuple[Order, Future[Any]]] = queue.SimpleQueue()
    failure: StorageError | None = None
    running = 0
    submitted: set[Future[Any]] = set()

    def follow(order: Order, future: "Future[Any]") -> None:
        future.add_done_callback(lambda done: ended.put((order, done)))

    while waiting or running:
        while waiting and running < pool.capacity:
            order = waiting.popleft()
            submitted.add(future := pool.run(order))
            follow(order, future)
            running += 1
        try:
            order, future = ended.get(timeout=_GROWTH_SECONDS)
        except queue.Empty:
            continue
        submitted.discard(future)
        try:
            verdict: Verdict | Future[Any] = "stopped" if future.cancelled() else future.result()
        except StorageError as error:
            # Runs in progress may be paid for, so they finish, into the outbox.
            failure = error
            waiting.clear()
            for queued in submitted:
                queued.cancel()
            running -= 1
            continue
        if isinstance(verdict, Future):
            follow(order, verdict)
        else:
            running -= 1
            yield order, verdict
    if failure:
        raise StorageError(f"{failure}. Finished runs are kept; run the study again to go on.")
