"""Whom to score: a user unchanged since training is a row of the snapshot, and any other is folded in."""

import asyncio
from collections import OrderedDict
from contextlib import suppress
from typing import NamedTuple

from app.data.dataset import UNKNOWN
from app.errors import Unavailable
from app.ranking.ensemble import Audience
from app.ranking.lists import Subject
from app.serving.folding import audience_of, folded
from app.serving.live import Live
from app.snapshots.folder import Snapshot
from app.store import interactions
from app.store.interactions import Histories

_CACHE_BYTES, _FEWEST_CACHE_BYTES = 104 << 20, 16 << 20  # a large catalogue takes the difference
_BYTES_EACH, _BYTES_PER_SEEN, _BYTES_PER_ITEM = 6500, 42, 120  # as measured with the default models


class _Cached(NamedTuple):
    changed: int
    history: Histories
    subject: Subject


class Subjects:
    def __init__(self, live: Live) -> None:
        self._live, self._mirror = live, live.mirror
        self._cache: OrderedDict[int, _Cached] = OrderedDict()
        self._bytes = 0
        live.on_swap.append(self._clear)
        live.mirror.on_erasure.append(self._forget)

    def at_hand(self, snapshot: Snapshot, number: int) -> Subject | None:
        """The user, if the database need not be asked."""
        changed = self._mirror.directory.changed.item(number)
        if changed <= snapshot.sequence:
            return Subject.of(snapshot.ensemble.trained, number)
        cached = self._cache.get(number)
        if cached and cached.changed == changed and snapshot is self._live.snapshot:
            self._cache.move_to_end(number)
            return cached.subject
        return None

    async def one(self, snapshot: Snapshot, number: int) -> Subject:
        if subject := self.at_hand(snapshot, number):
            return subject
        ensemble, directory = snapshot.ensemble, self._mirror.directory
        # Noted before the read, so that a write which overtakes the read makes the entry stale.
        changed, history = directory.changed.item(number), None
        with suppress(Unavailable):
            if self._mirror.reachable:
                history = await self._mirror.read(interactions.history, number, ensemble.data.n_items)
        if directory.erased[number]:
            return Subject.of(ensemble.trained, UNKNOWN)
        if history is None:  # the database is down, so the last known history serves
            if cached := self._cache.get(number):
                return folded(ensemble, cached.history)
            return Subject.of(ensemble.trained, number if number < ensemble.data.n_users else UNKNOWN)
        subject = folded(ensemble, history)
        if snapshot is self._live.snapshot:
            self._remember(number, _Cached(changed, history, subject))
        return subject

    async def many(self, snapshot: Snapshot, numbers: list[int]) -> Audience | None:
        """Those changed users, in ascending order, as one audience; None if the database is down."""

        def read() -> Audience:
            return audience_of(snapshot.ensemble, self._live.database.read(interactions.histories, numbers))

        with suppress(Unavailable):
            if self._mirror.reachable:
                return await asyncio.to_thread(read)
        return None

    def _remember(self, number: int, cached: _Cached) -> None:
        self._forget([number])
        self._cache[number] = cached
        self._bytes += _size(cached)
        allowed = max(_CACHE_BYTES - _BYTES_PER_ITEM * self._mirror.catalogue.size, _FEWEST_CACHE_BYTES)
        while self._bytes > allowed:
            self._bytes -= _size(self._cache.popitem(last=False)[1])

    def _clear(self) -> None:
        self._cache.clear()
        self._bytes = 0

    def _forget(self, numbers: list[int]) -> None:
        for number in numbers:
            if former := self._cache.pop(number, None):
                self._bytes -= _size(former)


def _size(cached: _Cached) -> int:
    return _BYTES_EACH + _BYTES_PER_SEEN * len(cached.subject.seen)
