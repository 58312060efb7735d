"""Finds the user to score: one unchanged since training is a row of the snapshot, and any other is folded in."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from app.data.dataset import UNKNOWN
from app.errors import Unavailable
from app.ranking.model_set import UserBatch
from app.ranking.user_context import UserContext
from app.serving.batcher import Batcher
from app.serving.fold_in import Visit, batch_of, contexts_after, contexts_of
from app.serving.live_version import LiveVersion
from app.serving.user_cache import UserCache
from app.snapshots.folder import Snapshot
from app.store.feeds import interactions

_CACHE_BYTES = 56 << 20
_BATCH_SIZE = 32


class UserContexts:
    def __init__(self, live: LiveVersion) -> None:
        self._live, self._store_cache = live, live.store_cache
        self._cache = UserCache()
        self._reads = Batcher(self._read, _BATCH_SIZE)
        self._visits = Batcher(_extend, _BATCH_SIZE)
        live.on_swap.append(lambda: self._cache.trim(0))
        live.store_cache.on_erasure.append(self._cache.forget)

    def cached(self, snapshot: Snapshot, number: int) -> UserContext | None:
        """Return the user if the database need not be asked."""
        changed = self._store_cache.directory.changed.item(number)
        if changed <= snapshot.sequence:
            return UserContext.of(snapshot.model_set.trained, number)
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
        trained, database = snapshot.model_set.data, self._live.database

        def fold_in(histories: interactions.Histories) -> UserBatch:
            return batch_of(snapshot.model_set, trained.with_users(*histories))

        with suppress(Unavailable):
            if self._store_cache.reachable:
                lookup = interactions.histories(database.dialect, numbers, trained.n_items)
                return await asyncio.to_thread(fold_in, await self._store_cache.read(lookup, len(numbers) / 200))
        return None

    async def _read(self, snapshot: Snapshot, asked: list[int]) -> list[UserContext]:
        model_set, directory, numbers = snapshot.model_set, self._store_cache.directory, sorted(set(asked))
        # Noted before the read, so that a write which overtakes the read makes the entry stale.
        changes, histories = directory.changed.take(numbers).tolist(), None
        with suppress(Unavailable):
            if self._store_cache.reachable:
                lookup = interactions.histories(self._live.database.dialect, numbers, model_set.data.n_items)
                histories = await self._store_cache.read(lookup)
        if histories is None:
            return [self._last_known(snapshot, number) for number in asked]
        contexts = dict(zip(numbers, contexts_of(model_set, model_set.data.with_users(*histories)), strict=True))
        if snapshot is self._live.snapshot and not directory.erased.take(numbers).any():
            self._cache.put(contexts, changes)
            self._cache.trim(_CACHE_BYTES)
        return [contexts[number] for number in asked]

    def _last_known(self, snapshot: Snapshot, number: int) -> UserContext:
        """Return what serves while the database is down: the cached user, or else the trained one."""
        model_set = snapshot.model_set
        if snapshot is self._live.snapshot and (context := self._cache.get(number)):
            return context
        return UserContext.of(model_set.trained, number if number < model_set.data.n_users else UNKNOWN)


async def _extend(snapshot: Snapshot, visits: Sequence[Visit]) -> list[UserContext]:
    return contexts_after(snapshot.model_set, visits)
