"""Group commit: small writes that arrive together share one transaction, and so one flush to disk."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from app.errors import InvalidInput
from app.store.engine.database import Database
from app.store.engine.transaction import Write

Row = TypeVar("Row")

_MAX_ROWS = 5000


class GroupWriter(Generic[Row]):
    def __init__(self, database: Database, store: Callable[[Write, Sequence[Row]], None]) -> None:
        self._database, self._store = database, store
        self._waiting: list[tuple[Sequence[Row], asyncio.Future[None]]] = []
        self._draining: asyncio.Task[None] | None = None

    async def write(self, rows: Sequence[Row]) -> None:
        """Returns once the rows are durable; raises if none of them was stored."""
        done = asyncio.get_running_loop().create_future()
        self._waiting.append((rows, done))
        if not self._draining or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        await done

    async def _drain(self) -> None:
        while self._waiting:
            count, rows = 0, 0
            while count < len(self._waiting) and rows < _MAX_ROWS:
                rows += len(self._waiting[count][0])
                count += 1
            group, self._waiting = self._waiting[:count], self._waiting[count:]
            await self._commit(group)

    async def _commit(self, group: list[tuple[Sequence[Row], asyncio.Future[None]]]) -> None:
        failure = None
        try:
            await asyncio.to_thread(self._database.write, self._store, [row for rows, _ in group for row in rows])
        except Exception as error:
            failure = error
        if isinstance(failure, InvalidInput) and len(group) > 1:
            for request in group:  # one sender's bad row must not fail the others
                await self._commit([request])
            return
        for _, done in group:
            if done.cancelled():
                continue
            if failure:
                done.set_exception(failure)
            else:
                done.set_result(None)
