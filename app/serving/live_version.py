"""The version that one API worker answers from."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from app.config import Settings
from app.data.arrays import Floats
from app.data.dataset import Dataset
from app.data.sparse import Interactions
from app.errors import SnapshotError, Unavailable
from app.models.baselines.popular import PriorScorer
from app.ranking.model_set import POPULAR, ModelSet
from app.serving.store_cache import StoreCache
from app.serving.warmup import warm_version
from app.snapshots.folder import Snapshot, Snapshots
from app.store import versions
from app.store.engine.database import Database
from app.store.feeds import interactions

_POLL_SECONDS = 0.25  # bounds how far a replica lags
_RETRY_SECONDS = 5  # before a snapshot that would not load is tried again
_RECOUNT_SHARE = 0.05  # of the time, at most, goes to recounting likes while there is no model

log = logging.getLogger("nextpick.serving")


class LiveVersion:
    def __init__(self, settings: Settings, database: Database) -> None:
        self.database = database
        self.store_cache = StoreCache(database)
        self.store_cache.on_erasure.append(self._forget)
        self.snapshot = _untrained(np.zeros(1, np.float32))
        self.on_swap: list[Callable[[], None]] = []
        """Whoever holds anything of a version lets go of it here, so that it leaves memory."""
        self.fault: str | None = None  # why the version that should be live is not
        self._liked_from = settings.liked_from
        self._snapshots = Snapshots(settings)
        self._refused: tuple[str | None, float] = None, 0.0
        self._counted, self._recount_after = 0, 0.0
        self._heard_version = b""
        self._swapping = asyncio.Lock()

    @property
    def reachable(self) -> bool:
        """Whether the database answered when it was last asked."""
        return self.store_cache.reachable

    async def current(self) -> Snapshot:
        """The version to answer from, once every write that this server has acknowledged is in memory."""
        data, version = self.database.change_signal.listen()
        # A ring means that the database has just answered someone, so it is worth asking even in an outage.
        if data != self.store_cache.heard or version != self._heard_version:
            await self.store_cache.sync()
        if version != self._heard_version or self.snapshot.version is None:
            await self._swap()
            self._heard_version = version
        return self.snapshot

    async def settle(self) -> None:
        """Make every worker of this server answer from the version that the store now names."""
        await self.store_cache.sync()
        if self.store_cache.live_version != self.snapshot.version:
            await self._swap()
        self.database.change_signal.notify_version()

    async def follow(self) -> None:
        """Pick up other replicas' writes and new versions, for as long as the worker lives."""
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            try:
                await self.store_cache.sync()
                if self.store_cache.live_version not in (None, self.snapshot.version) and not self._swapping.locked():
                    # Not awaited: a large snapshot loads for seconds, and writes must keep arriving meanwhile.
                    self._loading = asyncio.create_task(self._swap())
            except Exception:
                log.exception("could not follow the store")

    def _forget(self, erased: list[int]) -> None:
        if min(erased) < self.snapshot.model_set.data.n_users:
            self._adopt(self.snapshot)

    def _adopt(self, snapshot: Snapshot) -> None:
        """Serve from that version, less the users erased since it was trained, however old it is."""
        model_set = snapshot.model_set
        erased = np.flatnonzero(self.store_cache.directory.erased[: model_set.data.n_users]).astype(np.int32)
        if len(erased):
            scorers = {name: scorer.without(erased) for name, scorer in model_set.scorers.items()}
            if any(scorers[name] is not model_set.scorers[name] for name in scorers):
                snapshot = snapshot._replace(model_set=replace(model_set, scorers=scorers))
        if snapshot is not self.snapshot:
            self.snapshot = snapshot
            for listener in self.on_swap:
                listener()

    async def _swap(self) -> None:
        async with self._swapping:
            wanted = self.store_cache.live_version
            refused, until = self._refused
            if wanted not in (None, self.snapshot.version) and not (wanted == refused and time.monotonic() < until):
                assert wanted
                await self._load(wanted)
            if self.snapshot.version is None and self._counted != self.store_cache.sequence and self.reachable:
                await self._recount()

    async def _load(self, wanted: str) -> None:
        try:
            self._adopt(await warm_version(self._snapshots, wanted))
            self.fault = None
            log.info("serving model version %s", wanted)
        except SnapshotError as error:
            if self.fault != str(error):
                log.error("%s", error)
            self.fault, self._refused = str(error), (wanted, time.monotonic() + _RETRY_SECONDS)
            if self.snapshot.version is None:
                with suppress(Unavailable):
                    if earlier := await self._last_good(wanted):
                        self._adopt(earlier)

    async def _last_good(self, broken: str) -> Snapshot | None:
        names = [each.version for each in await asyncio.to_thread(self.database.read, versions.history)]
        for name in names[names.index(broken) + 1 :] if broken in names else ():
            with suppress(SnapshotError):
                return await warm_version(self._snapshots, name)
        return None

    async def _recount(self) -> None:
        started, sequence = time.monotonic(), self.store_cache.sequence
        if started >= self._recount_after:
            with suppress(Unavailable):
                likes = await asyncio.to_thread(self.database.read, interactions.like_counts, self._liked_from)
                self._adopt(_untrained(likes))
                self._counted = sequence
            took = time.monotonic() - started
            self._recount_after = started + took / _RECOUNT_SHARE if took > 0.05 else 0


def _untrained(likes: Floats) -> Snapshot:
    """What serves before the first model: popularity, as counted in the store. Every item is newer than it."""
    nobody = Dataset.of(Interactions.from_pairs((1, 1)))
    return Snapshot(None, 0, ModelSet(nobody, {POPULAR: PriorScorer(likes)}, None, POPULAR))
