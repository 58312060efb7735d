"""Keeps the placing of new items in step with the live version and the catalogue."""

import asyncio
from typing import NamedTuple

from app.ranking.cold_start import ColdStart
from app.serving.live_version import LiveVersion
from app.snapshots.folder import Snapshot


class _Placed(NamedTuple):
    snapshot: Snapshot
    revision: int  # of the descriptions
    cold_start: ColdStart


class ColdStarts:
    """An item's place depends on the version and its own description alone, so all workers agree on it."""

    def __init__(self, live: LiveVersion) -> None:
        self._live, self._content = live, live.store_cache.catalogue.content
        self._placed: _Placed | None = None
        self._placing = asyncio.Lock()
        live.on_swap.append(self._clear)

    async def current(self, snapshot: Snapshot) -> ColdStart:
        """Return the version's cold start, once every description that the worker holds has been placed."""
        needed = self._content.revision
        if not (placed := self._held(snapshot, needed)):
            async with self._placing:
                placed = self._held(snapshot, needed) or await self._place(snapshot)
        content, placement, peers, _ = placed.cold_start
        return ColdStart(content, placement, peers, self._live.store_cache.directory.erased)

    def _held(self, snapshot: Snapshot, revision: int) -> _Placed | None:
        placed = self._placed
        return placed if placed and placed.snapshot is snapshot and placed.revision >= revision else None

    async def _place(self, snapshot: Snapshot) -> _Placed:
        revision, former = self._content.revision, self._held(snapshot, 0)
        if former:
            placement = await asyncio.to_thread(former.cold_start.placement.updated, self._content)
            cold_start = former.cold_start._replace(placement=placement)
        else:
            cold_start = await asyncio.to_thread(ColdStart.of, snapshot.model_set, self._content)
        placed = _Placed(snapshot, revision, cold_start)
        if snapshot is self._live.snapshot:
            self._placed = placed
        return placed

    def _clear(self) -> None:
        self._placed = None
