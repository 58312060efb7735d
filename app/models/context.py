"""What a fit may use besides its data: threads, other machines, and somewhere to report progress."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from app.data.arrays import Array, Offsets

Task = TypeVar("Task")
Result = TypeVar("Result")

_ROWS_AT_ONCE = 20_000  # in a part, on average: this bounds its working memory


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, thread_name_prefix="fit")


def _drawn_from(shared: deque[Task]) -> Iterator[Task]:
    with suppress(IndexError):
        while True:
            yield shared.popleft()


class Shard(NamedTuple):
    """Consecutive rows of a sparse matrix, beginning with row `first`."""

    indptr: Offsets
    entries: tuple[Array, ...]  # each holds one value per entry
    per_row: tuple[Array, ...] = ()  # each holds one element per row, or is empty
    first: int = 0

    @property
    def n_rows(self) -> int:
        return len(self.indptr) - 1

    @property
    def arrays(self) -> tuple[Array, ...]:
        """The form that kernels take."""
        return self.indptr, *self.entries

    def part(self, start: int, stop: int) -> "Shard":
        begin, end = self.indptr[start], self.indptr[stop]
        entries = tuple(each[begin:end] for each in self.entries)
        per_row = tuple(each[start:stop] for each in self.per_row)
        return Shard(self.indptr[start : stop + 1] - begin, entries, per_row, self.first + start)


class Cluster(Protocol):
    def map_shards(
        self, work: Callable[..., Result], rows: Shard, costs: Array, *shared: object
    ) -> list[Result] | None:
        """As `FitContext.map_shards`. None once every machine has been lost."""


@dataclass(frozen=True)
class FitContext:
    threads: int = 1
    on_progress: Callable[[float, float | None], None] | None = None
    cluster: Cluster | None = None

    def progress(self, fraction: float, training_rmse: float | None = None) -> None:
        """Report how far the fit is, and for the learning curve its error in rating units."""
        if self.on_progress:
            self.on_progress(fraction, training_rmse)

    def map(self, work: Callable[[Task], Result], tasks: Iterable[Task]) -> list[Result]:
        """Run the tasks on the threads, and return their results in order."""
        waiting, results = deque(enumerate(tasks)), {}

        def take_tasks() -> None:
            try:
                for place, task in _drawn_from(waiting):
                    results[place] = work(task)
            finally:
                waiting.clear()  # after a failure, the others stop too

        # The caller works as well, since waking a thread takes about as long as a small task.
        helpers = [_pool(self.threads - 1).submit(take_tasks) for _ in range(min(self.threads, len(waiting)) - 1)]
        try:
            take_tasks()
        finally:
            working = wait([helper for helper in helpers if not helper.cancel()]).done
        for helper in working:
            helper.result()
        return [results[place] for place in range(len(results))]

    def map_rows(self, work: Callable[[int, int], Result], costs: Array, parts: int = 0) -> list[Result]:
        """Call work(start, stop) on row ranges of about equal cost, which together cover every row."""
        if self.threads == 1 and parts <= 1:
            return [work(0, len(costs))]
        return self.map(lambda span: work(*span), equal_ranges(costs, max(parts, 4 * self.threads)))

    def map_shards(self, work: Callable[..., Result], rows: Shard, costs: Array, *shared: object) -> list[Result]:
        """Call work(shard, context, *shared) once on each machine, and return the results in row order.

        `work` is a module's function. It may be run again after a machine is lost, and no shard is empty.
        """
        return (self.cluster and self.cluster.map_shards(work, rows, costs, *shared)) or [work(rows, self, *shared)]

    def map_parts(self, work: Callable[..., Result], rows: Shard, costs: Array, *shared: object) -> list[Result]:
        """Call work(part, *shared) on parts of the rows, over all machines and threads. Results are in row order."""
        with_costs = rows._replace(per_row=(*rows.per_row, costs))
        return [result for each in self.map_shards(_in_parts, with_costs, costs, work, *shared) for result in each]


def _in_parts(shard: Shard, context: FitContext, work: Callable[..., Result], *shared: object) -> list[Result]:
    rows, costs = shard._replace(per_row=shard.per_row[:-1]), shard.per_row[-1]
    parts = 1 + len(costs) // _ROWS_AT_ONCE
    return context.map_rows(lambda start, stop: work(rows.part(start, stop), *shared), costs, parts)


def equal_ranges(costs: Array, parts: int) -> list[tuple[int, int]]:
    """Cut the rows into that many consecutive ranges of about equal cost. Some may be empty."""
    running = np.cumsum(costs)
    cuts = running.searchsorted(running[-1] * np.arange(1, parts) / parts)
    return list(pairwise([0, *cuts.tolist(), len(costs)]))
