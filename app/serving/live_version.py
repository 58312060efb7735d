"""The version that one API worker answers from."""

import asyncio
import logging
import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from app.config import Scale, Settings
from app.data.dataset import UNKNOWN, Dataset
from app.data.sparse import Interactions
from app.errors import SnapshotError, Unavailable
from app.models.baselines.popular import PriorScorer
from app.ranking.model_set import POPULAR, ModelSet
from app.serving.store_cache import StoreCache
from app.serving.warmup import warm_version
from app.snapshots.folder import Snapshot, Snapshots
from app.store import versions
from app.store.engine.database import Database

_RETRY_SECONDS = 5  # before a snapshot that would not load is tried again

log = logging.getLogger("nextpick.serving")


class LiveVersion:
    def __init__(self, settings: Settings, database: Database) -> None:
        self.database = database
        self.store_cache = StoreCache(database)
        self.store_cache.on_erasure.append(self._drop_erased)
        self.snapshot = _untrained(self.store_cache.scale, settings.liked_from)
        self.on_swap: list[Callable[[], None]] = []
        """Called when the snapshot is replaced. Listeners drop what they hold of the old one, so that it is freed."""
        self.fault: str | None = None  # why the version that should be live is not
        self._liked_from = settings.liked_from
        self._snapshots = Snapshots(settings)
        self._failed: tuple[str | None, float] = None, 0.0
        self._version_token = b""
        self._swapping = asyncio.Lock()

    @property
    def reachable(self) -> bool:
        """Whether the database answered when it was last asked."""
        return self.store_cache.reachable

    async def current(self) -> Snapshot:
        """The version to answer from, once every write that this server has acknowledged is in memory."""
        data, version = self.database.change_signal.tokens()
        # Sync even during an outage if another process has signalled a commit: the database must be back.
        if data != self.store_cache.synced_token or version != self._version_token:
            await self.store_cache.sync(data if version == self._version_token else None)
        if version != self._version_token or self.snapshot.version is None:
            await self._swap()
            self._version_token = version
        return self.snapshot

    async def switch_all_workers(self) -> None:
        """Make every worker of this server answer from the version that the store now names."""
        await self.store_cache.sync()
        if self.store_cache.live_version != self.snapshot.version:
            await self._swap()
        self.database.change_signal.notify_version()

    async def poll(self) -> None:
        """Take in other replicas' writes, and start to load a new live version."""
        await self.store_cache.sync()
        if self.store_cache.live_version not in (None, self.snapshot.version) and not self._swapping.locked():
            # Not awaited: a large snapshot loads for seconds, and writes must keep arriving meanwhile.
            self._loading = asyncio.create_task(self._swap())

    def _drop_erased(self, erased: list[int]) -> None:
        if self.snapshot.model_set.data.rows_of(np.array(erased)).any():
            self._serve(self.snapshot)

    def _serve(self, snapshot: Snapshot) -> None:
        """Serve from that version, less the users erased since it was trained, however old it is."""
        model_set = snapshot.model_set
        erased = model_set.data.rows_of(np.flatnonzero(self.store_cache.directory.erased))
        erased = erased[erased != UNKNOWN]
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
            failed, until = self._failed
            if wanted not in (None, self.snapshot.version) and not (wanted == failed and time.monotonic() < until):
                assert wanted
                await self._load(wanted)
            if self.snapshot.version is None and self.snapshot.model_set.data.scale != self.store_cache.scale:
                self._serve(_untrained(self.store_cache.scale, self._liked_from))

    async def _load(self, wanted: str) -> None:
        try:
            self._serve(await warm_version(self._snapshots, wanted))
            self.fault = None
            log.info("serving model version %s", wanted)
            if outdated := self.snapshot.outdated:
                log.warning("until the next retrain it lacks %s, which another release wrote", ", ".join(outdated))
        except SnapshotError as error:
            if self.fault != str(error):
                log.error("%s", error)
            self.fault, self._failed = str(error), (wanted, time.monotonic() + _RETRY_SECONDS)
            if self.snapshot.version is None:
                with suppress(Unavailable):
                    if earlier := await self._last_good(wanted):
                        self._serve(earlier)

    async def _last_good(self, broken: str) -> Snapshot | None:
        names = [each.version for each in await asyncio.to_thread(self.database.read, versions.history)]
        for name in names[names.index(broken) + 1 :] if broken in names else ():
            with suppress(SnapshotError):
                return await warm_version(self._snapshots, name)
        return None


def _untrained(scale: Scale, liked_from: float | None) -> Snapshot:
    """Return what serves before the first model: it knows nobody, so its popularity is that of the live counts."""
    nobody = Dataset.of(Interactions.from_pairs((1, 1)), scale=scale, liked_from=liked_from)
    popular = PriorScorer(np.zeros(1, np.float32))
    return Snapshot(None, 0, ModelSet(replace(nobody, max_user_items=math.inf), {POPULAR: popular}, None, POPULAR))
