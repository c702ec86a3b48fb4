"""Draws many charts on several cores. Each comes out the same in any process."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from typing import Self

from evostudy.pipeline.cores import usable_cores
from evostudy.pipeline.evidence.report.drawing._charts import Chart
from evostudy.pipeline.evidence.report.drawing._figures import draw_charts
from evostudy.pipeline.execution import Worker

_CHARTS_WORTH_A_PROCESS = 40
_MOST_WORKERS = 3


class Studio(ExitStack):
    """Enter it early: its workers import Matplotlib while the caller prepares the charts."""

    def __init__(self, expected_charts: int) -> None:
        super().__init__()
        worthwhile = expected_charts // _CHARTS_WORTH_A_PROCESS
        self._size = min(worthwhile, usable_cores() - 1, _MOST_WORKERS)

    def __enter__(self) -> Self:
        self._workers = [self.enter_context(closing(Worker())) for _ in range(self._size)]
        self._threads = self.enter_context(ThreadPoolExecutor(self._size or 1))
        for worker in self._workers:
            self.callback(worker.kill)  # First, so that no thread is left waiting for one.
        self._starts = [self._threads.submit(w.call, draw_charts, [], []) for w in self._workers]
        return self

    def draw(self, charts: list[Chart], arms: list[str]) -> dict[str, bytes]:
        """As `draw_charts`."""
        for start in self._starts:
            start.result()
        step = self._size + 1
        shares = [
            self._threads.submit(worker.call, draw_charts, charts[first::step], arms)
            for first, worker in enumerate(self._workers, 1)
        ]
        drawn = draw_charts(charts[::step], arms)
        for share in shares:
            drawn |= share.result()
        return drawn
