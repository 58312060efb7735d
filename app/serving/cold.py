"""Keeps the placing of unlearnt items in step with the live version and the catalogue."""

import asyncio
from typing import NamedTuple

from app.ranking.cold_start import ColdStart
from app.ranking.peers import Peers
from app.ranking.placement import Placement
from app.serving.live_version import LiveVersion
from app.snapshots.folder import Snapshot


class _Placed(NamedTuple):
    snapshot: Snapshot
    revision: int  # of the descriptions
    placement: Placement
    peers: Peers


class ColdStarts:
    """A placing depends on the version and the descriptions alone, so all workers agree on it."""

    def __init__(self, live: LiveVersion) -> None:
        self._live, self._content = live, live.store_cache.catalogue.content
        self._placed: _Placed | None = None
        self._placing = asyncio.Lock()
        live.on_swap.append(self._clear)

    async def current(self, snapshot: Snapshot) -> ColdStart:
        needed = self._content.revision
        if not (placed := self._held(snapshot, needed)):
            async with self._placing:
                placed = self._held(snapshot, needed) or await self._place(snapshot)
        return ColdStart(self._content, placed.placement, placed.peers, self._live.store_cache.directory.erased)

    def _held(self, snapshot: Snapshot, revision: int) -> _Placed | None:
        placed = self._placed
        return placed if placed and placed.snapshot is snapshot and placed.revision >= revision else None

    async def _place(self, snapshot: Snapshot) -> _Placed:
        data, revision, former = snapshot.model_set.data, self._content.revision, self._held(snapshot, 0)
        if snapshot.version and self._content.terms.filled:
            placement = await asyncio.to_thread(Placement.of, data, self._content)
        else:
            placement = Placement.of(data)
        placed = _Placed(snapshot, revision, placement, former.peers if former else Peers(data))
        if snapshot is self._live.snapshot:
            self._placed = placed
        return placed

    def _clear(self) -> None:
        self._placed = None
