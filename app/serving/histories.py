"""Whom to score: a user unchanged since training is a row of the snapshot, and any other is folded in."""

import asyncio
from collections import OrderedDict
from typing import NamedTuple

import numpy as np

from app.data.arrays import Numbers
from app.data.dataset import UNKNOWN
from app.data.sparse import Interactions
from app.errors import Unavailable
from app.ranking.ensemble import Audience, Ensemble
from app.serving.live import Live
from app.snapshots.folder import Snapshot
from app.store import interactions
from app.store.interactions import Histories

_CACHE_BYTES = 64 << 20
_BYTES_EACH, _BYTES_PER_ITEM = 8000, 48


class Subject(NamedTuple):
    audience: Audience
    row: int
    seen: Numbers  # every item rated or with an event, those newer than the models included


class _Cached(NamedTuple):
    changed: int
    history: Histories
    subject: Subject


class Subjects:
    def __init__(self, live: Live) -> None:
        self._live = live
        self._cache: OrderedDict[int, _Cached] = OrderedDict()
        self._bytes = 0
        self._version: str | None = None

    def is_fresh(self, snapshot: Snapshot, number: int) -> bool:
        return self._live.directory.changed[number] > snapshot.sequence

    async def one(self, snapshot: Snapshot, number: int) -> Subject:
        ensemble = snapshot.ensemble
        if self._version != snapshot.version:  # entries would keep the former version in memory
            self._cache.clear()
            self._version, self._bytes = snapshot.version, 0
        if not self.is_fresh(snapshot, number):
            return _trained(ensemble, number)
        changed, cached = self._live.directory.changed[number], self._cache.get(number)
        history = cached.history if cached else None
        if not cached or cached.changed < changed:
            if read := await self._read([number]):
                history = read
            elif cached:
                changed = cached.changed
        if history is None:  # the database is down, and training's history is the last known
            return _trained(ensemble, number if number < ensemble.data.n_users else UNKNOWN)
        if not cached or cached.history is not history or cached.subject.audience.ensemble is not ensemble:
            seen = np.concatenate([history.ratings.columns, history.events.columns])
            cached = _Cached(changed, history, Subject(folded(ensemble, history), 0, seen))
        self._remember(number, cached)
        return cached.subject

    async def many(self, snapshot: Snapshot, numbers: list[int]) -> Audience | None:
        """Those changed users, in ascending order, as one audience; None if the database is down."""
        history = await self._read(numbers)
        return folded(snapshot.ensemble, history) if history else None

    async def _read(self, numbers: list[int]) -> Histories | None:
        try:
            if self._live.reachable:
                return await asyncio.to_thread(self._live.database.read, interactions.histories, numbers)
        except Unavailable:
            pass
        return None

    def _remember(self, number: int, cached: _Cached) -> None:
        if former := self._cache.pop(number, None):
            self._bytes -= _size(former)
        self._cache[number] = cached
        self._bytes += _size(cached)
        while self._bytes > _CACHE_BYTES:
            self._bytes -= _size(self._cache.popitem(last=False)[1])


def folded(ensemble: Ensemble, history: Histories) -> Audience:
    size = ensemble.data.n_items
    ratings, events = _within(history.ratings, size), _within(history.events, size)
    return Audience(ensemble, ensemble.data.with_users(ratings, events, history.attributes))


def _within(matrix: Interactions, size: int) -> Interactions:
    """Without the items that are newer than the models."""
    if matrix.n_columns > size:
        matrix = matrix.select(matrix.columns < size)
    return Interactions(matrix.indptr, matrix.columns, matrix.values, size, matrix.weights, matrix.times)


def _trained(ensemble: Ensemble, number: int) -> Subject:
    ratings, events = ensemble.data.ratings, ensemble.data.events
    seen = ratings.columns[ratings.span(number)]
    if len(events):
        seen = np.concatenate([seen, events.columns[events.span(number)]])
    return Subject(ensemble.trained, number, seen)


def _size(cached: _Cached) -> int:
    return _BYTES_EACH + _BYTES_PER_ITEM * len(cached.subject.seen)
