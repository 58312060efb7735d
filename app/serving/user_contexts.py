"""Finds the user to score: their row of the snapshot if they have one and are unchanged, or else they are folded in.

A changed user's history is read once, for their own lists and for the live counts that shape everyone's.
"""

import asyncio
import math
import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import compress, islice

import numpy as np

from app.data.dataset import UNKNOWN, Dataset
from app.errors import Unavailable
from app.ranking.activity import ItemActivity
from app.ranking.model_set import UserBatch
from app.ranking.user_context import UserContext
from app.serving.batcher import Batcher
from app.serving.fold_in import Visit, batch_of, contexts_after, contexts_of
from app.serving.live_counts import LiveCounts
from app.serving.live_version import LiveVersion
from app.serving.user_cache import UserCache
from app.snapshots.folder import Snapshot
from app.store.engine.transaction import Lookup
from app.store.feeds import histories
from app.store.feeds.changes import UserChange

_CACHE_BYTES = 56 << 20
_BATCH_SIZE = 32
_MAX_COUNTED_FOR_A_REQUEST = 256  # users
_MAX_UNCOUNTED = 100_000  # about as many as the live counts have room for


class UserContexts:
    def __init__(self, live: LiveVersion) -> None:
        self._live, self._store_cache = live, live.store_cache
        self._cache = UserCache()
        self._reads = Batcher(self._read, _BATCH_SIZE)
        self._visits = Batcher(self._extend, _BATCH_SIZE)
        self._counting, self._rounds = asyncio.Lock(), 0
        self._start_version()
        live.on_swap.append(self._start_version)
        live.store_cache.on_erasure.append(self._cache.forget)
        live.store_cache.on_users_changed.append(self._note_changes)

    def _start_version(self) -> None:
        snapshot = self._live.snapshot
        self._cache.trim(0)
        self._counts = LiveCounts(snapshot.model_set)
        changed = np.flatnonzero(self._store_cache.directory.changed > snapshot.sequence)
        self._uncounted = set(changed[-_MAX_UNCOUNTED:].tolist())

    def _note_changes(self, changes: list[UserChange]) -> None:
        if len(self._uncounted) < _MAX_UNCOUNTED:
            trained_to = self._live.snapshot.sequence
            self._uncounted.update(number for changed, number, _ in changes if changed > trained_to)

    def activity(self, snapshot: Snapshot) -> ItemActivity:
        is_live = snapshot is self._live.snapshot
        return self._counts.activity if is_live else ItemActivity(snapshot.model_set.trained_counts)

    async def count_recent_changes(self) -> None:
        """Count the users who have changed, unless they are so many that a request should not wait for it."""
        if (self._uncounted or self._counting.locked()) and len(self._uncounted) <= _MAX_COUNTED_FOR_A_REQUEST:
            arrived = self._rounds
            async with self._counting:
                if self._rounds <= arrived:  # or a round that began after this request arrived has done it
                    self._rounds += 1
                    users = sorted(self._uncounted)
                    for first in range(0, len(users), _BATCH_SIZE):
                        await self._read(self._live.snapshot, users[first : first + _BATCH_SIZE])

    async def count_backlog(self, seconds: float = math.inf) -> None:
        """Count changed users for at most that long, letting requests in between."""
        deadline = time.monotonic() + seconds
        while self._uncounted and self._store_cache.reachable and time.monotonic() < deadline:
            async with self._counting:
                users = sorted(islice(self._uncounted, 2 * _BATCH_SIZE))
                if users and await self._histories(self._live.snapshot, users) is None:
                    return
            await asyncio.sleep(0)

    def cached(self, snapshot: Snapshot, number: int) -> UserContext | None:
        """Return the user if the database need not be asked."""
        changed = self._store_cache.directory.changed.item(number)
        if (row := snapshot.trained_row(number, changed)) is not None:
            return UserContext.of(snapshot.model_set.trained, row)
        return self._cache.get(number, changed) if snapshot is self._live.snapshot else None

    async def one(self, snapshot: Snapshot, number: int) -> UserContext:
        if context := self.cached(snapshot, number):
            return context
        context = await self._reads.submit(snapshot, number)
        erased_meanwhile = self._store_cache.directory.erased[number]
        return UserContext.of(snapshot.model_set.trained, UNKNOWN) if erased_meanwhile else context

    async def after(self, snapshot: Snapshot, visit: Visit) -> UserContext:
        """Return the user with a visit added to their history. Nothing is cached."""
        return await self._visits.submit(snapshot, visit)

    async def many(self, snapshot: Snapshot, numbers: list[int]) -> UserBatch | None:
        """Read changed users, given in ascending order, as one batch. None if the database is down."""
        with suppress(Unavailable):
            if self._store_cache.reachable:
                statement, parameters, unpack = self._lookup(snapshot, numbers)
                rows = await self._store_cache.read(Lookup(statement, parameters, list), len(numbers) / 200)
                return await asyncio.to_thread(lambda: batch_of(snapshot.model_set, unpack(rows).data))
        return None

    async def _read(self, snapshot: Snapshot, asked: list[int]) -> list[UserContext]:
        directory, numbers = self._store_cache.directory, sorted(set(asked))
        # Noted before the read, so that a write which overtakes the read makes the entry stale.
        changes = directory.changed.take(numbers).tolist()
        if (data := await self._histories(snapshot, numbers)) is None:
            return [self._last_known(snapshot, number) for number in asked]
        contexts = dict(zip(numbers, contexts_of(snapshot.model_set, data), strict=True))
        if snapshot is self._live.snapshot and not directory.erased.take(numbers).any():
            self._cache.put(contexts, changes)
            self._cache.trim(_CACHE_BYTES)
        return [contexts[number] for number in asked]

    async def _histories(self, snapshot: Snapshot, numbers: list[int]) -> Dataset | None:
        """Read users, given in ascending order, and count them if they have changed. None if the database is down."""
        directory = self._store_cache.directory
        before = directory.changed.take(numbers)
        if not self._store_cache.reachable:
            return None
        try:
            found = await self._store_cache.read(self._lookup(snapshot, numbers))
        except Unavailable:
            return None
        if snapshot is self._live.snapshot and not self._uncounted.isdisjoint(numbers):
            self._counts.update(numbers, *found)
            self._uncounted.difference_update(numbers)
            self._uncounted.update(compress(numbers, directory.changed.take(numbers) != before))  # written meanwhile
        return found.data

    def _lookup(self, snapshot: Snapshot, numbers: list[int]) -> Lookup[histories.Histories]:
        return histories.histories(self._live.database.dialect, numbers, snapshot.model_set.data, snapshot.sequence)

    async def _extend(self, snapshot: Snapshot, visits: Sequence[Visit]) -> list[UserContext]:
        return contexts_after(snapshot.model_set, visits, self.activity(snapshot).now)

    def _last_known(self, snapshot: Snapshot, number: int) -> UserContext:
        """Return what serves while the database is down: the cached user, or else the trained one."""
        model_set = snapshot.model_set
        if snapshot is self._live.snapshot and (context := self._cache.get(number)):
            return context
        return UserContext.of(model_set.trained, model_set.data.row_of(number))
