"""Whom to score: a user unchanged since training is a row of the snapshot, and any other is folded in."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from app.data.dataset import UNKNOWN
from app.errors import Unavailable
from app.ranking.lists import UserContext
from app.ranking.model_set import UserBatch
from app.serving.folding import Visit, batch_of, extended, folded
from app.serving.gathering import Gathering
from app.serving.live_version import LiveVersion
from app.serving.recent import Held, Recent
from app.snapshots.folder import Snapshot
from app.store.feeds import interactions

_CACHE_BYTES, _MIN_CACHE_BYTES = 56 << 20, 16 << 20  # a large catalogue takes the difference
_BYTES_PER_ITEM = 60
_MAX_TOGETHER = 32


class UserContexts:
    def __init__(self, live: LiveVersion) -> None:
        self._live, self._store_cache = live, live.store_cache
        self._recent = Recent()
        self._reading = Gathering(self._read, _MAX_TOGETHER)
        self._visiting = Gathering(_extended, _MAX_TOGETHER)
        live.on_swap.append(lambda: self._recent.trim(0))
        live.store_cache.on_erasure.append(lambda _: self._recent.trim(0))  # any group may hold an earlier history

    def at_hand(self, snapshot: Snapshot, number: int) -> UserContext | None:
        """The user, if the database need not be asked."""
        changed = self._store_cache.directory.changed.item(number)
        if changed <= snapshot.sequence:
            return UserContext.of(snapshot.model_set.trained, number)
        held = self._recent.get(number)
        return held.subject if held and held.changed == changed and snapshot is self._live.snapshot else None

    async def one(self, snapshot: Snapshot, number: int) -> UserContext:
        if subject := self.at_hand(snapshot, number):
            return subject
        subject = await self._reading.ask(snapshot, number)
        return (
            UserContext.of(snapshot.model_set.trained, UNKNOWN)
            if self._store_cache.directory.erased[number]
            else subject
        )

    async def after(self, snapshot: Snapshot, visit: Visit) -> UserContext:
        """For one request: nothing is kept."""
        return await self._visiting.ask(snapshot, visit)

    async def many(self, snapshot: Snapshot, numbers: list[int]) -> UserBatch | None:
        """Those changed users, in ascending order, as one audience; None if the database is down."""
        trained, database = snapshot.model_set.data, self._live.database

        def read() -> UserBatch:
            histories = database.look_up(interactions.histories(database.dialect, numbers, trained.n_items))
            return batch_of(snapshot.model_set, trained.with_users(*histories))

        with suppress(Unavailable):
            if self._store_cache.reachable:
                return await asyncio.to_thread(read)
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
        subjects = dict(zip(numbers, folded(model_set, model_set.data.with_users(*histories)), strict=True))
        if snapshot is self._live.snapshot and not directory.erased.take(numbers).any():
            for number, changed in zip(numbers, changes, strict=True):
                self._recent.put(number, Held(changed, subjects[number]))
            self._recent.trim(max(_CACHE_BYTES - _BYTES_PER_ITEM * self._store_cache.catalogue.size, _MIN_CACHE_BYTES))
        return [subjects[number] for number in asked]

    def _last_known(self, snapshot: Snapshot, number: int) -> UserContext:
        """What serves while the database is down."""
        model_set = snapshot.model_set
        if (held := self._recent.get(number)) and snapshot is self._live.snapshot:
            return held.subject
        return UserContext.of(model_set.trained, number if number < model_set.data.n_users else UNKNOWN)


async def _extended(snapshot: Snapshot, visits: Sequence[Visit]) -> list[UserContext]:
    return extended(snapshot.model_set, visits)
