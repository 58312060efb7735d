"""Everything that one API worker holds."""

import asyncio
import gc
import logging
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import Concatenate

from app.config import Settings
from app.errors import Unavailable
from app.serving.live_version import LiveVersion
from app.serving.predictor import Predictor
from app.serving.recommender import Recommender
from app.serving.tracker import Tracker
from app.serving.user_contexts import UserContexts
from app.serving.warmup import warm_catalogue
from app.serving.writer import GroupWriter
from app.store import events, jobs, ratings
from app.store.engine.database import Arguments, Database, Result
from app.store.engine.transaction import Read, Write

_POLL_SECONDS = 0.25  # bounds how far a replica lags
_COUNT_AT_START_SECONDS = 1
_JOB_POLL_SECONDS = 0.05
_MAX_QUEUED_SECONDS = 4

log = logging.getLogger("nextpick.serving")


class Service:
    def __init__(self, settings: Settings, database: Database) -> None:
        self.settings, self.database = settings, database
        self.tracker = Tracker(database)
        self._answer_from(LiveVersion(settings, database))
        self.ratings = GroupWriter(database, ratings.post)
        self.events = GroupWriter(database, events.post)
        # Calls that wait for the database must not take the threads that scoring needs, nor writes those of reads.
        self._readers, self._writers = ThreadPoolExecutor(4, "reader"), ThreadPoolExecutor(4, "writer")

    def _answer_from(self, live: LiveVersion) -> None:
        """Build everything that holds users' or items' numbers."""
        self.live = live
        self.users = users = UserContexts(live)
        self.predictor = Predictor(live, users)
        self.recommender = Recommender(live, users, self.tracker)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Load the store and the live version, and follow them until the block ends."""
        self.database.dialect.limit_lock_waits()
        await warm_catalogue()
        await self.live.current()
        await self.users.count_backlog(_COUNT_AT_START_SECONDS)
        following = asyncio.create_task(self._follow())
        try:
            async with self.tracker.running():
                yield
        finally:
            following.cancel()
            self.live.store_cache.close()

    async def _follow(self) -> None:
        """Pick up other replicas' writes and new versions, for as long as the worker lives."""
        while True:
            self.live.store_cache.limit_waits()
            await asyncio.sleep(_POLL_SECONDS)
            try:
                await self.live.poll()
                if self.live.store_cache.diverged:
                    await self._reload()
                await self.users.count_backlog(_POLL_SECONDS / 4)
            except Exception:
                log.exception("could not follow the store")

    async def _reload(self) -> None:
        """Load everything afresh. Meanwhile requests are answered from the old memory, as in an outage."""
        unused = fresh = LiveVersion(self.settings, self.database)
        try:
            await fresh.current()
            if fresh.reachable:
                unused = self.live
                self._answer_from(fresh)
                gc.unfreeze()  # the old objects refer to each other, and may have been frozen at start-up
                log.warning("the database has come back from an earlier copy, and everything has been read again")
        finally:
            unused.store_cache.close()

    async def read(
        self, query: Callable[Concatenate[Read, Arguments], Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        return await _in_thread(self._readers, lambda: self.database.read(query, *args, **kwargs))

    async def write(
        self, change: Callable[Concatenate[Write, Arguments], Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        return await _in_thread(self._writers, lambda: self.database.write(change, *args, **kwargs))

    async def job(self, job_id: str, wait: bool = False) -> jobs.StoredJob:
        """Return a job, after it ends if `wait`. Once one is shown as succeeded, every worker serves its version."""
        while not (job := await self.read(jobs.get, job_id)).ended and wait:
            await asyncio.sleep(_JOB_POLL_SECONDS)
        if job.status == "succeeded":
            await self.live.switch_all_workers()
        return job


async def _in_thread(threads: ThreadPoolExecutor, call: Callable[[], Result]) -> Result:
    """Run a database call, or raise `Unavailable` if those ahead of it keep it from starting."""
    running = threads.submit(call)
    timer = asyncio.get_running_loop().call_later(_MAX_QUEUED_SECONDS, running.cancel)  # no effect once it runs
    try:
        return await asyncio.wrap_future(running)
    except asyncio.CancelledError:
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        raise Unavailable("the database is unavailable: earlier requests are still waiting for it") from None
    finally:
        timer.cancel()
