"""What a fit may use besides its data: threads, and somewhere to report progress."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import TypeVar

import numpy as np

from app.data.arrays import Array

Task = TypeVar("Task")
Result = TypeVar("Result")


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, thread_name_prefix="fit")


@dataclass(frozen=True)
class FitContext:
    threads: int = 1
    on_progress: Callable[[float, float | None], None] | None = None

    def progress(self, fraction: float, training_rmse: float | None = None) -> None:
        """Report how far the fit is, and for the learning curve its error in rating units."""
        if self.on_progress:
            self.on_progress(fraction, training_rmse)

    def map(self, work: Callable[[Task], Result], tasks: Iterable[Task]) -> list[Result]:
        """Run the tasks on the threads, and return their results in order."""
        return list((map if self.threads == 1 else _pool(self.threads).map)(work, tasks))

    def map_rows(self, work: Callable[[int, int], Result], costs: Array, parts: int = 0) -> list[Result]:
        """Call work(start, stop) on row ranges of about equal cost, which together cover every row."""
        if self.threads == 1 and parts <= 1:
            return [work(0, len(costs))]
        return self.map(lambda span: work(*span), equal_ranges(costs, max(parts, 4 * self.threads)))


def equal_ranges(costs: Array, parts: int) -> list[tuple[int, int]]:
    """Cut the rows into that many consecutive ranges of about equal cost. Some may be empty."""
    running = np.cumsum(costs)
    cuts = running.searchsorted(running[-1] * np.arange(1, parts) / parts)
    return list(pairwise([0, *cuts.tolist(), len(costs)]))
