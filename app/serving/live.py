"""Keeps one API worker's memory in step with the store: users, catalogue and the live version."""

import asyncio
import logging
import time
from contextlib import suppress

import numpy as np

from app.config import Settings
from app.data.arrays import Floats
from app.data.dataset import Dataset
from app.data.sparse import Interactions
from app.errors import SnapshotError, Unavailable
from app.models.popular import PriorScorer
from app.ranking.ensemble import POPULAR, Ensemble
from app.ranking.rehearsal import rehearse
from app.serving.catalogue import Catalogue
from app.serving.directory import Directory
from app.snapshots.folder import Snapshot, Snapshots
from app.store import changes, interactions, versions
from app.store.database import Database

_POLL_SECONDS = 0.25  # bounds how far a replica lags
_RETRY_SECONDS = 5  # before a snapshot that would not load is tried again
_RECOUNT_SHARE = 0.05  # of the time, at most, goes to recounting likes while there is no model

log = logging.getLogger("nextpick.serving")


class Live:
    """Changed only on the event loop, so a request sees one consistent state between two awaits."""

    def __init__(self, settings: Settings, database: Database) -> None:
        self.database = database
        self.directory = Directory()
        self.catalogue = Catalogue()
        self.snapshot = _untrained(np.zeros(1, np.float32))
        self.reachable = True
        self.fault: str | None = None  # why the version that should be live is not
        self._liked_from = settings.liked_from
        self._snapshots = Snapshots(settings)
        self._sequence = 0
        self._wanted: str | None = None
        self._refused: tuple[str | None, float] = None, 0.0
        self._counted, self._recount_after = 0, 0.0
        self._heard_data = self._heard_version = b""
        self._synced_from = 0.0
        self._syncing, self._swapping = asyncio.Lock(), asyncio.Lock()

    async def current(self) -> Snapshot:
        """The version to answer from, once every write that this server has acknowledged is in memory."""
        data, version = self.database.bell.listen()
        if data != self._heard_data and self.reachable:
            await self._sync(unless_heard=data)
        if version != self._heard_version or self.snapshot.version is None:
            if version != self._heard_version and self.reachable:
                await self._sync()
            await self._swap()
            self._heard_version = version
        return self.snapshot

    async def settle(self) -> None:
        """Make every worker of this server answer from the version that the store now names."""
        await self._sync()
        if self._wanted != self.snapshot.version:
            await self._swap()
        self.database.bell.ring_for_version()

    async def follow(self) -> None:
        """Pick up other replicas' writes and new versions, for as long as the worker lives."""
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            try:
                await self._sync()
                if self._wanted not in (None, self.snapshot.version) and not self._swapping.locked():
                    # Not awaited: a large snapshot loads for seconds, and writes must keep arriving meanwhile.
                    self._loading = asyncio.create_task(self._swap())
            except Exception:
                log.exception("could not follow the store")

    async def _sync(self, unless_heard: bytes | None = None) -> None:
        started = time.monotonic()
        async with self._syncing:
            if unless_heard and (self._synced_from > started or unless_heard == self._heard_data):
                return  # a sync that began after this request did has done its work
            began, (data, _) = time.monotonic(), self.database.bell.listen()
            try:
                found = await asyncio.to_thread(self.database.read, changes.since, self._sequence)
            except Unavailable as error:
                if self.reachable:
                    log.warning("%s; answering from memory", error)
                self.reachable, self._synced_from = False, time.monotonic()
                return
            if not self.reachable:
                log.info("the database is back")
            self.directory.apply(found.users)
            self.catalogue.apply(found.items)
            self._sequence, self._wanted = found.state.sequence, found.state.live_version
            self.reachable, self._heard_data, self._synced_from = True, data, began

    async def _swap(self) -> None:
        async with self._swapping:
            wanted = self._wanted
            refused, until = self._refused
            if wanted not in (None, self.snapshot.version) and not (wanted == refused and time.monotonic() < until):
                assert wanted
                await self._load(wanted)
            if self.snapshot.version is None and self._counted != self._sequence and self.reachable:
                await self._recount()

    async def _load(self, wanted: str) -> None:
        try:
            self.snapshot, self.fault = await asyncio.to_thread(self._rehearsed, wanted), None
            log.info("serving model version %s", wanted)
        except SnapshotError as error:
            if self.fault != str(error):
                log.error("%s", error)
            self.fault, self._refused = str(error), (wanted, time.monotonic() + _RETRY_SECONDS)
            if self.snapshot.version is None:
                with suppress(Unavailable):
                    if earlier := await asyncio.to_thread(self._last_good, wanted):
                        self.snapshot = earlier

    def _rehearsed(self, version: str) -> Snapshot:
        snapshot = self._snapshots.load(version)
        rehearse(snapshot.ensemble)
        return snapshot

    def _last_good(self, broken: str) -> Snapshot | None:
        names = [each.version for each in self.database.read(versions.history)]
        for name in names[names.index(broken) + 1 :] if broken in names else ():
            with suppress(SnapshotError):
                return self._rehearsed(name)
        return None

    async def _recount(self) -> None:
        started, sequence = time.monotonic(), self._sequence
        if started >= self._recount_after:
            with suppress(Unavailable):
                likes = await asyncio.to_thread(self.database.read, interactions.like_counts, self._liked_from)
                self.snapshot, self._counted = _untrained(likes), sequence
            took = time.monotonic() - started
            self._recount_after = started + took / _RECOUNT_SHARE if took > 0.05 else 0


def _untrained(likes: Floats) -> Snapshot:
    """What serves before the first model: popularity, as counted in the store."""
    nobody = Dataset.of(Interactions.from_pairs((1, len(likes))))
    return Snapshot(None, 0, Ensemble(nobody, {POPULAR: PriorScorer(likes)}, None, POPULAR))
