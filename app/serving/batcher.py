"""Batching: work that concurrent requests ask for is done in one call for them all."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

from app.snapshots.folder import Snapshot

Input = TypeVar("Input")
Output = TypeVar("Output")

_IDLE_TURNS = 2  # of the event loop: a request that has just arrived takes that many to get here


class Batcher(Generic[Input, Output]):
    """Runs a batch once it is full or no further request joins it, so that nobody waits while the worker idles."""

    def __init__(self, work: Callable[[Snapshot, list[Input]], Awaitable[Sequence[Output]]], max_size: int) -> None:
        self._work, self._max_size = work, max_size
        self._snapshot: Snapshot | None = None  # of the batch that can still be joined
        self._open: list[tuple[Input, asyncio.Future[Output]]] = []
        self._tasks: set[asyncio.Task[None]] = set()

    def submit(self, snapshot: Snapshot, given: Input) -> asyncio.Future[Output]:
        loop = asyncio.get_running_loop()
        if snapshot is not self._snapshot or len(self._open) == self._max_size:
            self._snapshot, self._open = snapshot, []
            task = loop.create_task(self._run(snapshot, self._open))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        future: asyncio.Future[Output] = loop.create_future()
        self._open.append((given, future))
        return future

    async def _run(self, snapshot: Snapshot, batch: list[tuple[Input, asyncio.Future[Output]]]) -> None:
        size = 0
        while batch is self._open and len(batch) > size:
            size = len(batch)
            for _ in range(_IDLE_TURNS):
                await asyncio.sleep(0)
        if batch is self._open:
            self._snapshot, self._open = None, []
        try:
            outputs = await self._work(snapshot, [given for given, _ in batch])
            for (_, future), output in zip(batch, outputs, strict=True):
                if not future.done():
                    future.set_result(output)
        except Exception as error:
            for _, future in batch:
                if not future.done():
                    future.set_exception(error)
