"""Keeps the placing of unlearnt items in step with the live version and the catalogue."""

import asyncio

from app.data.dataset import Dataset
from app.ranking.peers import Peers
from app.ranking.placement import Placement
from app.ranking.tiers import ColdStart
from app.serving.mirror import Mirror
from app.snapshots.folder import Snapshot


class ColdStarts:
    """A placing depends on the version and the descriptions alone, so all workers agree on it."""

    def __init__(self, mirror: Mirror) -> None:
        self._mirror = mirror
        self._data: Dataset | None = None
        self._revision = -1
        self._placement: Placement
        self._peers: Peers
        self._placing = asyncio.Lock()

    async def current(self, snapshot: Snapshot) -> ColdStart:
        data, content = snapshot.ensemble.data, self._mirror.catalogue.content
        if data is not self._data or content.revision > self._revision:
            await self._place(snapshot, content.revision)
        return ColdStart(content, self._placement, self._peers, self._mirror.directory.erased)

    async def _place(self, snapshot: Snapshot, needed: int) -> None:
        data, content = snapshot.ensemble.data, self._mirror.catalogue.content
        async with self._placing:
            if data is self._data and needed <= self._revision:
                return
            revision = content.revision
            if snapshot.version and content.terms.filled:
                self._placement = await asyncio.to_thread(Placement.of, data, content)
            else:
                self._placement = Placement.of(data)
            if data is not self._data:
                self._peers = Peers(data)
            self._data, self._revision = data, revision
