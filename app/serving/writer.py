"""Group commit: small writes that arrive together share one transaction, and so one flush to disk."""

import asyncio
from collections.abc import Callable, Sequence
from time import monotonic
from typing import Generic, TypeVar

from app.errors import InvalidInput, Unavailable
from app.store.engine.database import Database
from app.store.engine.transaction import Write

Row = TypeVar("Row")

_MAX_ROWS = 5000
_MAX_DELAY = 0.01  # seconds for which a busy worker lets further writes join a group
_IDLE_TURNS, _IDLE_SLACK = 3, 25e-6  # turns of the event loop in a row, and seconds: see `_until_idle`


class _RowsDropped(Exception):
    """Some rows of a group were not stored, and the total does not say whose."""


class GroupWriter(Generic[Row]):
    """`store` takes the rows of one or more requests, and returns how many it stored."""

    def __init__(self, database: Database, store: Callable[[Write, Sequence[Sequence[Row]]], int]) -> None:
        self._database, self._store = database, store
        self._waiting: list[tuple[Sequence[Row], asyncio.Future[int]]] = []
        self._draining: asyncio.Task[None] | None = None
        self._quickest_turn = _MAX_DELAY

    async def write(self, rows: Sequence[Row]) -> int:
        """Store the rows durably, or none of them, and return how many were not repeats or out of date."""
        done: asyncio.Future[int] = asyncio.get_running_loop().create_future()
        self._waiting.append((rows, done))
        if not self._draining or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        return await done

    async def _drain(self) -> None:
        while self._waiting:
            if sum(len(rows) for rows, _ in self._waiting) < _MAX_ROWS:
                await self._until_idle()
            count, rows = 0, 0
            while count < len(self._waiting) and rows < _MAX_ROWS:
                rows += len(self._waiting[count][0])
                count += 1
            group, self._waiting = self._waiting[:count], self._waiting[count:]
            await self._commit(group)

    async def _until_idle(self) -> None:
        """Wait while the event loop has other work: until its turns are nearly as quick as they have ever been.

        Each commit also makes every worker read and fold in its users, which costs little more for many than for one.
        """
        now, idle = monotonic(), 0
        deadline = now + _MAX_DELAY
        while idle < _IDLE_TURNS and now < deadline:
            await asyncio.sleep(0)
            before, now = now, monotonic()
            self._quickest_turn = min(self._quickest_turn, now - before)
            idle = idle + 1 if now - before < 2 * self._quickest_turn + _IDLE_SLACK else 0

    async def _commit(self, group: list[tuple[Sequence[Row], asyncio.Future[int]]]) -> None:
        try:
            counts = await asyncio.to_thread(self._store_all, [rows for rows, _ in group])
        except Exception as error:
            if isinstance(error, InvalidInput) and len(group) > 1:
                for request in group:  # one sender's bad row must not fail the others
                    await self._commit([request])
            else:
                if isinstance(error, Unavailable):  # those who queued behind it must not each wait as long again
                    group, self._waiting = group + self._waiting, []
                for _, done in group:
                    if not done.cancelled():
                        done.set_exception(error)
            return
        for (_, done), count in zip(group, counts, strict=True):
            if not done.cancelled():
                done.set_result(count)

    def _store_all(self, requests: list[Sequence[Row]]) -> list[int]:
        """Return each request's count. Usually every row is stored, and one statement does for them all."""
        sizes = list(map(len, requests))
        try:
            with self._database.writing() as transaction:
                stored = self._store(transaction, requests)
                if len(requests) > 1 and 0 < stored < sum(sizes):
                    raise _RowsDropped
            return sizes if stored == sum(sizes) else [stored] * len(requests)
        except _RowsDropped:
            with self._database.writing() as transaction:
                return [self._store(transaction, [rows]) for rows in requests]
